# Copy .env.example to .env, fill it in, then: docker compose up --build
x-leadline: &leadline
  build: .
  restart: unless-stopped
  # Longer than LEADLINE_SHUTDOWN_TIMEOUT, so that a running job is finished or handed back.
  stop_grace_period: 150s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: .env
      required: false
  environment:
    LEADLINE_REPOSITORIES: ${LEADLINE_REPOSITORIES:?List the repositories to serve in .env, such as acme/gitops}
    LEADLINE_REDIS_URL: redis://valkey:6379
    LEADLINE_METRICS_PORT: 9090
    LEADLINE_SHUTDOWN_TIMEOUT: 120
  volumes:
    - cache:/var/cache/leadline
    - /tmp
  networks: [default, queue]
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:9090/readyz').then((answer) => process.exit(answer.ok ? 0 : 1))"]
    interval: 15s
  depends_on:
    valkey:
      condition: service_healthy

services:
  server:
    <<: *leadline
    command: [serve]
    ports:
      - "127.0.0.1:3000:3000"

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
