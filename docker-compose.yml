# The service, Redis and the retrain worker. docs/operations.md explains the variables.
# It needs Compose 2.24 or later.
name: kgbrain

x-kgbrain: &kgbrain
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["data:/data"]
  networks: [default, store]
  env_file:
    - { path: .env, required: false }
  depends_on:
    redis: { condition: service_healthy }

x-store: &store
  KGBRAIN_DATA_DIR: /data
  KGBRAIN_REDIS_URL: redis://redis:6379/0

services:
  kgbrain:
    <<: *kgbrain
    build: { context: ., dockerfile: deploy/Dockerfile, target: service }
    command: [serve, --host, 0.0.0.0, --port, "8000", --no-retrain]
    # Widen this through KGBRAIN_PUBLISHED_ON, so that the service knows to demand a key.
    ports: ["${KGBRAIN_PUBLISHED_ON:-127.0.0.1}:${KGBRAIN_PORT:-8000}:8000"]
    environment:
      <<: *store
      KGBRAIN_PUBLISHED_ON: ${KGBRAIN_PUBLISHED_ON:-127.0.0.1}
      KGBRAIN_API_KEY: "${KGBRAIN_API_KEY:-}"
      KGBRAIN_TEXT_MODEL: "${KGBRAIN_TEXT_MODEL:-}"
      KGBRAIN_READ_API_KEY: "${KGBRAIN_READ_API_KEY:-}"
      # Sibling containers call it by this name.
      KGBRAIN_ALLOWED_HOSTS: kgbrain,${KGBRAIN_ALLOWED_HOSTS:-}
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from http.client import HTTPConnection as C; c = C('127.0.0.1:8000'); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)
      interval: 10s
      timeout: 5s
      start_period: 120s

  worker:
    <<: *kgbrain
    build: { context: ., dockerfile: deploy/Dockerfile, target: worker }
    command: [retrain, --watch]
    environment: *store
    networks: [store]
    cpu_shares: 128 # gives way to the service
    healthcheck:
      test: [CMD, kgbrain, retrain, --health]
      interval: 30s
      timeout: 20s
      start_period: 60s

  redis:
    image: redis:7.4-alpine
    command:
      [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction]
    user: redis
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    volumes: ["redis:/data"]
    networks: [store]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      timeout: 3s
      start_period: 60s

networks:
  # Containers that join `default` reach the service, but not Redis.
  store: { internal: true }

volumes:
  data:
  redis:
