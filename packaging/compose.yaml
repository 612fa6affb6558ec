# docs/operations.md says how to start this.
name: toolyard

services:
  toolyard:
    build: { context: .., dockerfile: packaging/Dockerfile }
    depends_on:
      postgres: { condition: service_healthy }
    environment:
      TOOLYARD_DATABASE_URL: postgres://toolyard:${POSTGRES_PASSWORD:?}@postgres/toolyard?sslmode=disable
      TOOLYARD_SECRET_KEY: ${TOOLYARD_SECRET_KEY:?}
    ports: ["127.0.0.1:7411:7411"]
    networks: [default, database]
    volumes: ["toolyard:/data"]
    tmpfs: ["/tmp"]
    init: true
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 35s
    restart: unless-stopped

  postgres:
    image: postgres:18
    user: postgres
    environment:
      POSTGRES_USER: toolyard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    healthcheck:
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=toolyard"]
      interval: 2s
      retries: 30
    networks: [database]
    volumes: ["postgres:/var/lib/postgresql"]
    tmpfs: ["/tmp", "/run/postgresql:mode=1777"]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

networks:
  database: { internal: true }

volumes:
  toolyard:
  postgres:
