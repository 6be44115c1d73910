# A server on one NVIDIA GPU: docker compose -f deploy/compose.yaml up
services:
  gradport:
    build: ..
    image: gradport
    environment:
      GRADPORT_DEVICE: gpu
      GRADPORT_ALLOW_UNAUTHENTICATED: "1"  # Only this host can reach the port.
    ports: ["127.0.0.1:50051:50051"]
    restart: unless-stopped
    stop_grace_period: 30s  # More than --drain-timeout.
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
