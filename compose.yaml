# Put the variables in a file named .env beside this one. docs/service.md describes them.
name: suitegate

x-suitegate: &suitegate
  build: .
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    database:
      condition: service_healthy

x-shared: &shared
  SUITEGATE_REPOSITORY: ${SUITEGATE_REPOSITORY:?name the repositories to serve, as OWNER/NAME}
  SUITEGATE_GITHUB_URL: ${SUITEGATE_GITHUB_URL:-https://github.com}
  SUITEGATE_DATABASE_URL: postgresql://suitegate:${POSTGRES_PASSWORD:?choose one of letters and digits}@database/suitegate

services:
  web:
    <<: *suitegate
    command: [serve, --role, web]
    ports: ["127.0.0.1:8000:8000"] # for a proxy that adds TLS
    environment:
      <<: *shared
      SUITEGATE_WEBHOOK_SECRET: ${SUITEGATE_WEBHOOK_SECRET:?give the secret that GitHub signs webhooks with}
      SUITEGATE_PASSWORD: ${SUITEGATE_PASSWORD:?choose a password for the dashboard}

  worker:
    <<: *suitegate
    command: [serve, --role, worker]
    deploy:
      replicas: 2
    healthcheck:
      disable: true # a worker has no port; the web's /healthz counts the workers
    environment:
      <<: *shared
      SUITEGATE_APP_ID: ${SUITEGATE_APP_ID:?give the GitHub App's id}
      SUITEGATE_APP_KEY: /run/secrets/app-key
    secrets: [app-key]
    volumes: ["mirrors:/data"]

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: suitegate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, suitegate]
      interval: 5s
      retries: 12
    volumes: ["database:/var/lib/postgresql/data"]

secrets:
  app-key:
    file: ${SUITEGATE_APP_KEY:?give the path of the App's private key, readable by user 10001}

volumes:
  database:
  mirrors:
