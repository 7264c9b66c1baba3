# The page, both services and vLLM on one machine:
#   docker compose -f deploy/compose.yaml up --build --wait
# Ports open on this machine's loopback alone. To serve other people, set TVNN_API_KEYS, and put a
# reverse proxy with TLS in front.
name: tvnn

x-service: &service
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: ["/tmp:mode=1777"]
  # Never ask a public registry for an image of this name.
  pull_policy: never
  restart: unless-stopped
  stop_grace_period: 30s

services:
  forecast:
    <<: *service
    image: tvnn-train:0.1.0
    build: {context: .., dockerfile: Dockerfile.forecast, target: train}
    command: [serve, forecast, --host, 0.0.0.0, --port, "8000", --pattern-url, "http://pattern:8001"]
    environment:
      TVNN_API_KEYS: ${TVNN_API_KEYS:-}
      TVNN_ALLOW_NO_KEYS: "true"
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["store:/store"]

  pattern:
    <<: *service
    image: &pattern-image tvnn-pattern:0.1.0-cpu
    build: {context: .., dockerfile: Dockerfile.pattern}
    command: [serve, pattern, --host, 0.0.0.0, --port, "8001", --vllm-url, "http://vllm:8002"]
    environment:
      TVNN_API_KEYS: ${TVNN_API_KEYS:-}
      TVNN_ALLOW_NO_KEYS: "true"
      # Without keys, only loopback names and this service's own; with keys, a proxy's too.
      TVNN_ALLOWED_HOSTS: pattern${TVNN_API_KEYS:+,*}
      # On two cores, a pretrained base takes seconds over a long prompt.
      TVNN_VLLM_TIMEOUT: "15"
    ports: ["127.0.0.1:8001:8001"]
    networks: [default, private]
    volumes: ["store:/store:ro"]
    healthcheck:
      test: [CMD, tvnn-probe, "8001", /readyz]
      interval: 5s
      timeout: 5s
      start_period: 60s
    depends_on:
      vllm: {condition: service_healthy}

  vllm:
    <<: *service
    image: *pattern-image
    command: [vllm, --host, 0.0.0.0, --port, "8002", --model, "${TVNN_CLASSIFIER:-tvnn/patterns}"]
    environment:
      VLLM_CPU_OMP_THREADS_BIND: nobind
      OMP_NUM_THREADS: ${TVNN_VLLM_THREADS:-2}
    networks: [private]
    volumes: ["store:/store:ro"]
    # vLLM loads kernels that it compiles into /tmp, and Docker mounts tmpfs noexec by default.
    tmpfs: ["/tmp:mode=1777,exec"]
    shm_size: 1gb
    healthcheck:
      test: [CMD, tvnn-probe, "8002", /health]
      interval: 5s
      timeout: 5s
      start_period: 600s

networks:
  # vLLM checks no key, so only the gateway shares a network with it.
  private:
    internal: true

volumes:
  store:
