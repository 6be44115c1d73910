# A server on one NVIDIA GPU: docker compose -f deploy/compose.yaml up
services:
  gradport:
    build: ..
    image: gradport
    command: ["--device", "gpu"]
    # The server has no authentication, so only this host may reach it.
    ports: ["127.0.0.1:50051:50051"]
    restart: unless-stopped
    volumes: ["kernels:/home/gradport"]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu, compute, utility]

volumes:
  kernels:
