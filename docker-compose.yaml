# tickerbook on Celery: `make secrets`, set TICKERBOOK_CONTACT in .env, then `docker compose up --build --detach`.
# docs/reference/deployment.md explains each part.

x-airflow: &airflow
  build: .
  restart: unless-stopped
  env_file: .env
  environment: &environment
    TICKERBOOK_DATABASE_URL: postgresql://tickerbook:${WAREHOUSE_PASSWORD:?run make secrets}@warehouse:5432/tickerbook
    TICKERBOOK_HOME: /opt/airflow/tickerbook
    GITHUB_TOKEN: ${GITHUB_TOKEN:-}
    TICKERBOOK_SCREENER_ARCHIVE: ${TICKERBOOK_SCREENER_ARCHIVE:-}
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://airflow:${AIRFLOW_DB_PASSWORD:?run make secrets}@airflow-db:5432/airflow
    AIRFLOW__CORE__EXECUTOR: CeleryExecutor
    AIRFLOW__CORE__LOAD_EXAMPLES: "false"
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    AIRFLOW__CORE__FERNET_KEY: ${AIRFLOW_FERNET_KEY:?run make secrets}
    AIRFLOW__API__BASE_URL: http://127.0.0.1:${TICKERBOOK_PORT:-8080}
    AIRFLOW__API__SECRET_KEY: ${AIRFLOW_API_SECRET:?run make secrets}
    AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_JWT_SECRET:?run make secrets}
    AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?run make secrets}@redis:6379/0
    AIRFLOW__CELERY__WORKER_CONCURRENCY: ${WORKER_CONCURRENCY:-6}
    # A Yahoo task may run for six days. By default Redis would hand it out again after one.
    AIRFLOW__CELERY_BROKER_TRANSPORT_OPTIONS__VISIBILITY_TIMEOUT: "604800"
    # A task is killed once its token has expired, by default after ten minutes in which it could not be renewed.
    AIRFLOW__EXECUTION_API__JWT_EXPIRATION_TIME: "604800"
    AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL: "300"
  volumes:
    # Shared, so that the UI reads task logs without a log server on each worker.
    - logs:/opt/airflow/logs
    # Shared, so that any worker goes on with a download or a clone, and a new container still has them.
    - state:/opt/airflow/tickerbook
    - ./include/data:/opt/airflow/include/data:ro
  depends_on:
    init: {condition: service_completed_successfully}

x-patience: &patience
  interval: 30s
  timeout: 60s
  retries: 5
  start_period: 120s

x-postgres: &postgres
  image: postgres:16
  restart: unless-stopped
  shm_size: 1g
  healthcheck:
    # Over TCP, since the server that sets a new volume up listens only on a socket.
    test: [CMD-SHELL, 'pg_isready --host 127.0.0.1 --username "$$POSTGRES_USER"']
    interval: 5s
    retries: 24

services:
  warehouse:
    <<: *postgres
    environment:
      POSTGRES_USER: tickerbook
      POSTGRES_PASSWORD: ${WAREHOUSE_PASSWORD:?run make secrets}
    ports: ["127.0.0.1:${WAREHOUSE_PORT:-5433}:5432"]
    volumes: ["warehouse:/var/lib/postgresql/data"]

  airflow-db:
    <<: *postgres
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${AIRFLOW_DB_PASSWORD:?run make secrets}
    volumes: ["airflow-db:/var/lib/postgresql/data"]

  redis:
    image: redis:7.2
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --requirepass, "${REDIS_PASSWORD:?run make secrets}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make secrets}
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      retries: 24

  init:
    <<: *airflow
    restart: "no"
    command: [bash, -c, airflow db migrate && tickerbook db upgrade && tickerbook provision]
    depends_on:
      warehouse: {condition: service_healthy}
      airflow-db: {condition: service_healthy}
      redis: {condition: service_healthy}

  api-server:
    <<: *airflow
    # Left to itself, Airflow would make up a password and print it in its log.
    command:
      - bash
      - -c
      - |
        set -e
        file="$$AIRFLOW_HOME/simple_auth_manager_passwords.json.generated"
        test -z "$$AIRFLOW_VIEWER_PASSWORD" || export AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS=admin:admin,viewer:viewer
        (umask 077; python > "$$file") <<'END'
        import json, os
        passwords = {user: os.getenv(f"AIRFLOW_{user.upper()}_PASSWORD") for user in ("admin", "viewer")}
        print(json.dumps({user: password for user, password in passwords.items() if password}))
        END
        exec airflow api-server
    environment:
      <<: *environment
      AIRFLOW_ADMIN_PASSWORD: ${AIRFLOW_ADMIN_PASSWORD:?run make secrets}
    ports: ["127.0.0.1:${TICKERBOOK_PORT:-8080}:8080"]
    healthcheck:
      <<: *patience
      test: [CMD, curl, --fail, --silent, "http://api-server:8080/api/v2/monitor/health"]

  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]
    healthcheck:
      <<: *patience
      test: [CMD, airflow, jobs, check, --job-type, DagProcessorJob, --local]

  scheduler:
    <<: *airflow
    command: [airflow, scheduler, --skip-serve-logs]
    healthcheck:
      <<: *patience
      test: [CMD, airflow, jobs, check, --job-type, SchedulerJob, --local]

  worker:
    <<: *airflow
    command: [airflow, celery, worker, --skip-serve-logs]
    deploy:
      replicas: 2
    environment:
      <<: *environment
      DUMB_INIT_SETSID: "0" # A stop signal goes to the worker alone, which lets its tasks end.
    stop_grace_period: 2m
    depends_on:
      api-server: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test:
        - CMD-SHELL
        - celery --app airflow.providers.celery.executors.celery_executor.app inspect ping --timeout 10 --destination "celery@$$HOSTNAME"

  # Builds the catalogs of a new warehouse, unpauses the DAGs that are new, and ends.
  first-start:
    <<: *airflow
    restart: on-failure
    command: [python, -m, tickerbook, first-start, --api, "http://api-server:8080"]
    depends_on:
      api-server: {condition: service_healthy}

volumes:
  warehouse:
  airflow-db:
  redis:
  logs:
  state:
