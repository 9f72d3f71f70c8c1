# Airflow on Postgres, Redis and Celery, with this package. Run scripts/secrets once first; see docs/deploying.md.
name: powerdag

x-settings: &settings
  AIRFLOW__CORE__EXECUTOR: CeleryExecutor
  AIRFLOW__CORE__AUTH_MANAGER: airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
  AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?run scripts/secrets}
  AIRFLOW__API__SECRET_KEY: ${API_SECRET_KEY:?run scripts/secrets}
  AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?run scripts/secrets}
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow:${POSTGRES_PASSWORD}@postgres:5432/airflow
  AIRFLOW__CELERY__RESULT_BACKEND: db+postgresql+psycopg2://airflow:${POSTGRES_PASSWORD}@postgres:5432/airflow
  AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD}@redis:6379/0
  AIRFLOW_CONN_POWERDAG_GATEWAY: '{"conn_type": "http", "host": "gateway,gateway-standby", "password": "${GATEWAY_TOKEN:-}"}'

x-health: &health
  interval: 20s
  timeout: 20s
  retries: 5
  start_period: 60s

x-airflow: &airflow
  image: powerdag-airflow:local
  pull_policy: never
  env_file: deploy/airflow.env
  environment: *settings
  volumes:
    - ./dags:/opt/airflow/dags:ro
    - logs:/opt/airflow/logs
  restart: unless-stopped
  depends_on:
    redis: { condition: service_healthy }
    init: { condition: service_completed_successfully }

services:
  postgres:
    image: postgres:16
    environment:
      POSTGRES_USER: airflow
      POSTGRES_DB: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run scripts/secrets}
    volumes:
      - postgres:/var/lib/postgresql/data
    restart: unless-stopped
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host, localhost, --username, airflow]

  redis:
    image: redis:7.2
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?run scripts/secrets}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    restart: unless-stopped
    healthcheck:
      <<: *health
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]

  init:
    <<: *airflow
    build: { context: ., dockerfile: deploy/Dockerfile }
    pull_policy: build
    command:
      - bash
      - -c
      - >-
        airflow db migrate && airflow users create --username admin --password "$$ADMIN_PASSWORD" --role Admin
        --firstname Admin --lastname Admin --email admin@localhost
    environment:
      <<: *settings
      ADMIN_PASSWORD: ${ADMIN_PASSWORD:?run scripts/secrets}
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  api-server:
    <<: *airflow
    command: [api-server]
    ports:
      - 127.0.0.1:8080:8080
    healthcheck:
      <<: *health
      test: [CMD-SHELL, "curl --fail --silent http://localhost:8080/api/v2/version"]

  scheduler:
    <<: *airflow
    command: [scheduler, --skip-serve-logs]
    healthcheck:
      <<: *health
      test: [CMD-SHELL, airflow jobs check --job-type SchedulerJob --local]

  dag-processor:
    <<: *airflow
    command: [dag-processor]
    healthcheck:
      <<: *health
      test: [CMD-SHELL, airflow jobs check --job-type DagProcessorJob --local]

  triggerer:
    <<: *airflow
    command: [triggerer]
    healthcheck:
      <<: *health
      test: [CMD-SHELL, airflow jobs check --job-type TriggererJob --local]

  worker:
    <<: *airflow
    command: [celery, worker]
    deploy:
      replicas: 2
    environment:
      <<: *settings
      # So that `docker compose stop` reaches Celery alone, which lets its running tasks finish.
      DUMB_INIT_SETSID: "0"
    healthcheck:
      <<: *health
      test:
        - CMD-SHELL
        - celery --app airflow.providers.celery.executors.celery_executor.app inspect ping -d "celery@$$HOSTNAME"

  # For PowerJob's Java workers: docker compose --profile gateway up. See docs/java-workers.md.
  gateway: &gateway
    <<: *airflow
    profiles: [gateway]
    entrypoint: [powerdag, gateway, --host, 0.0.0.0, --allow, "${WORKER_NETWORKS:-}"]
    env_file: []
    environment:
      POWERDAG_GATEWAY_TOKEN: ${GATEWAY_TOKEN:-}
      POWERDAG_GATEWAY_STATE: postgresql+psycopg2://airflow:${POSTGRES_PASSWORD}@postgres:5432/airflow
      POWERDAG_GATEWAY_APPS: ${GATEWAY_APPS:-}
      POWERDAG_GATEWAY_AIRFLOW_URL: http://api-server:8080
      POWERDAG_GATEWAY_AIRFLOW_USER: admin
      POWERDAG_GATEWAY_AIRFLOW_PASSWORD: ${ADMIN_PASSWORD}
    volumes: []
    ports:
      - ${GATEWAY_ADDRESS:-127.0.0.1}:7700:7700
    healthcheck:
      <<: *health
      # Only one of the two listens at a time.
      test: [CMD-SHELL, "curl --silent http://gateway:7700 || curl --silent http://gateway-standby:7700"]

  gateway-standby:
    <<: *gateway
    ports:
      - ${GATEWAY_ADDRESS:-127.0.0.1}:7701:7700

volumes:
  postgres:
  logs:
