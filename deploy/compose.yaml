# A server on one NVIDIA GPU: docker compose -f deploy/compose.yaml up
services:
  gradport:
    build: ..
    image: gradport
    environment:
      GRADPORT_DEVICE: gpu
    # The server has no authentication, so only this host may reach it.
    ports: ["127.0.0.1:50051:50051"]
    restart: unless-stopped
    volumes: ["state:/var/lib/gradport"]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu, compute, utility]

volumes:
  state:
