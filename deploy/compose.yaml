# docs/server-production.md says how to use this.
services:
  payonce:
    build: {context: .., dockerfile: deploy/Dockerfile}
    restart: unless-stopped
    depends_on: [postgres, redis]
    environment:
      DATABASE_URL: postgres://payonce@postgres/payonce
      PGPASSWORD: &password ${POSTGRES_PASSWORD:?set it in deploy/.env}
      REDIS_URL: redis://redis:6379
      # The host's proxy connects from the network's gateway.
      TRUSTED_PROXY: 172.29.80.1
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["/etc/payonce:/etc/payonce:ro"]
    cap_drop: [ALL]
    # Requests have 15 s to finish.
    stop_grace_period: 30s

  postgres:
    image: &postgres postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: payonce
      POSTGRES_PASSWORD: *password
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256mb
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, payonce]
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped

  backup:
    image: *postgres
    restart: unless-stopped
    depends_on:
      postgres: {condition: service_healthy}
    init: true
    command: [sh, -c, "while true; do payonce-backup /var/backups/payonce && sleep 3600 || sleep 60; done"]
    environment:
      PGHOST: postgres
      PGUSER: payonce
      PGPASSWORD: *password
    volumes:
      - ./payonce-backup:/usr/local/bin/payonce-backup:ro
      - ./payonce-restore:/usr/local/bin/payonce-restore:ro
      - /var/backups/payonce:/var/backups/payonce

networks:
  default:
    ipam:
      config: [{subnet: 172.29.80.0/24}]

volumes:
  postgres:
