# Runs vLLM on an NVIDIA GPU:
#   docker compose -f deploy/compose.yaml -f deploy/compose.gpu.yaml up --build --wait
services:
  pattern:
    image: tvnn-pattern:0.1.0-gpu
    build:
      args:
        VLLM_IMAGE: docker.io/vllm/vllm-openai:v0.32.0
  vllm:
    image: tvnn-pattern:0.1.0-gpu
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
