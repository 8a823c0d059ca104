# Copy .env.example to .env, fill it in, then: docker compose up --build
x-leadline: &leadline
  build: .
  init: true
  restart: unless-stopped
  # A running job is finished first.
  stop_grace_period: 2m
  env_file:
    - path: .env
      required: false
  environment:
    LEADLINE_REPOSITORIES: ${LEADLINE_REPOSITORIES:?List the repositories to serve in .env, such as acme/gitops}
    LEADLINE_REDIS_URL: redis://valkey:6379
  volumes:
    - cache:/var/cache/leadline
  networks: [default, queue]
  depends_on:
    valkey:
      condition: service_healthy

services:
  server:
    <<: *leadline
    command: [serve]
    ports:
      - "3000:3000"
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:3000/healthz').then((answer) => process.exit(answer.ok ? 0 : 1))"]
      interval: 15s

  worker:
    <<: *leadline
    command: [worker]

  valkey:
    image: valkey/valkey:9-alpine
    command: [valkey-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    restart: unless-stopped
    volumes:
      - queue:/data
    # Whoever can write to the queue can act as any user, so only leadline's containers reach it.
    networks: [queue]
    healthcheck:
      test: [CMD, valkey-cli, ping]
      interval: 5s

networks:
  queue:
    internal: true

volumes:
  cache:
  queue:
