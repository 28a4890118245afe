# A scheduler, two nodes and PostgreSQL on one host. docs/fleet.md has the steps.
name: catalog-crawler

x-environment: &environment
  CATALOG_LEDGER_URL: postgresql://catalog@ledger/catalog
  PGPASSWORD: ${LEDGER_PASSWORD:?Choose a password for PostgreSQL}
  SCRAPYD_PASSWORD: ${SCRAPYD_PASSWORD:?Choose a password for the nodes}
  CATALOG_ZONES_URL: ${CATALOG_ZONES_URL:?Name a bucket, as s3://BUCKET/PREFIX}
  # These are passed on where they are set.
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_DEFAULT_REGION:
  AWS_ENDPOINT_URL:
  SENTRY_DSN:

x-service: &service
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    ledger: {condition: service_healthy}

x-node: &node
  <<: *service
  command: [scrapyd, --pidfile=]
  environment:
    <<: *environment
    SCRAPYD_BIND_ADDRESS: 0.0.0.0

services:
  ledger:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: catalog
      POSTGRES_PASSWORD: ${LEDGER_PASSWORD:?Choose a password for PostgreSQL}
    volumes:
      - ledger:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=catalog]
      interval: 5s
      retries: 12

  node-1: *node
  node-2: *node

  serve:
    <<: *service
    environment:
      <<: *environment
      CATALOG_NODES: http://node-1:6800 http://node-2:6800
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - ./catalog:/workspace/catalog:ro
      - ./schemas:/workspace/schemas:ro
      # - ./policy.yaml:/workspace/policy.yaml:ro
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      start_period: 30s

volumes:
  ledger:
