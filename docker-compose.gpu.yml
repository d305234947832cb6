# Gives an NVIDIA GPU to training and scoring:
#   docker compose -f docker-compose.yml -f docker-compose.gpu.yml up --build
x-gpu: &gpu
  resources:
    reservations:
      devices:
        - { driver: nvidia, count: 1, capabilities: [gpu] }

services:
  kgbrain:
    build:
      args:
        EXTRA_PACKAGES: onnxruntime-gpu[cuda,cudnn]
    deploy: *gpu

  worker:
    deploy: *gpu
