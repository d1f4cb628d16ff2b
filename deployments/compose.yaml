# A team's stack on one host: Prefect on PostgreSQL, an S3 server, and goldgate as the worker.
#   PROJECT=/path/to/project GOLDGATE_PASSWORD=... POSTGRES_PASSWORD=... S3_SECRET=... docker compose up
name: goldgate

x-goldgate: &goldgate
  build: {context: .., dockerfile: deployments/Dockerfile}
  volumes: ["${PROJECT:?set PROJECT to the folder with goldgate.yaml}:/project"]
  restart: unless-stopped
  environment:
    PREFECT_API_URL: http://prefect:4200/api
    PREFECT_UI_URL: http://127.0.0.1:4200
    PREFECT_API_AUTH_STRING: admin:${GOLDGATE_PASSWORD:?choose a password}
    GOLDGATE_PASSWORD: ${GOLDGATE_PASSWORD}
    GOLDGATE_STORE: s3://goldgate/store
    GOLDGATE_DASHBOARD_URL: http://127.0.0.1:8765
    AWS_ENDPOINT_URL: http://s3:8333
    AWS_ACCESS_KEY_ID: goldgate
    AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?choose a secret}
    AWS_DEFAULT_REGION: us-east-1
    ANTHROPIC_API_KEY:
    GOLDGATE_NOTIFY:
  depends_on:
    prefect: {condition: service_healthy}
    s3: {condition: service_started}

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck: {test: [CMD, pg_isready, -U, prefect], interval: 2s, retries: 30}

  prefect:
    image: prefecthq/prefect:3-python3.12
    command: prefect server start --host 0.0.0.0
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD}@postgres/prefect
      PREFECT_SERVER_API_AUTH_STRING: admin:${GOLDGATE_PASSWORD}
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
      PREFECT_SERVER_ANALYTICS_ENABLED: "false"
      PREFECT_UI_API_URL: /api
    ports: ["127.0.0.1:4200:4200"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 3s
      retries: 40

  s3:
    image: chrislusf/seaweedfs
    command: server -dir=/data -s3 -master.telemetry=false
    environment:
      AWS_ACCESS_KEY_ID: goldgate
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET}
    volumes: [s3:/data]

  # Runs every flow, the watcher and the dashboard. It makes the bucket on its first start.
  worker:
    <<: *goldgate
    command:
      - sh
      - -c
      - >-
        python -c "import boto3; s3 = boto3.client('s3');
        'goldgate' in [b['Name'] for b in s3.list_buckets()['Buckets']] or s3.create_bucket(Bucket='goldgate')"
        && exec goldgate serve --host 0.0.0.0 --dashboard-port 8765
    ports: ["127.0.0.1:8765:8765"]

  # For runs sent to the work pool of prefect.yaml: docker compose --profile pool up
  pool-worker:
    <<: *goldgate
    profiles: [pool]
    command: prefect worker start --pool goldgate --type process

volumes:
  postgres:
  s3:
