# Temporal on PostgreSQL, its Web UI, a worker and the webhook receiver. See docs/deploying.md.
# Whoever reaches Temporal can run commands as the worker, and every user of the host can reach a container's
# ports, published or not. So each of Temporal's ports demands the certificate in temporal.pem.
name: refit

x-certificate: &certificate
  type: bind
  source: ${REFIT_TEMPORAL_PEM:-./temporal.pem}
  target: &pem /etc/temporal.pem
  read_only: true
  bind: {create_host_path: false}

x-client: &client
  TEMPORAL_ADDRESS: temporal:7233
  TEMPORAL_TLS_CLIENT_CERT_PATH: *pem
  TEMPORAL_TLS_CLIENT_KEY_PATH: *pem
  TEMPORAL_TLS_SERVER_CA_CERT_PATH: *pem

x-refit: &refit
  build:
    context: .
    args: {UID: &user "${REFIT_UID:-1000}"}
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    namespace: {condition: service_completed_successfully}

x-probe: &probe
  interval: 10s
  timeout: 6s
  retries: 6
  start_period: 30s

services:
  worker:
    <<: *refit
    command:
      - worker
      - --supervise
      - --cluster=${REFIT_CLUSTER:-prod}
      - --kubeconfig=/etc/refit/kubeconfig
      - --root=/srv/refit
      - --state-dir=/var/lib/refit
      - --listen=:9464
    environment:
      <<: *client
      REFIT_NOTIFY_URL: ${REFIT_NOTIFY_URL:-}
      REFIT_NOTIFY_FORMAT: ${REFIT_NOTIFY_FORMAT:-slack}
      REFIT_UI_URL: ${REFIT_UI_URL:-http://127.0.0.1:8233}
    # Credentials for Terraform and for commands.
    env_file: [{path: worker.env, required: false}]
    volumes:
      - {type: bind, source: "${REFIT_KUBECONFIG:-./kubeconfig}", target: /etc/refit/kubeconfig, read_only: true, bind: {create_host_path: false}}
      - {type: bind, source: "${REFIT_ROOT:-./platform}", target: /srv/refit, bind: {create_host_path: false}}
      - state:/var/lib/refit
      - *certificate
    ports: ["127.0.0.1:9464:9464"]
    healthcheck:
      <<: *probe
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9464/readyz"]
    # A stop waits for a running apply or command. When this runs out they are killed.
    stop_grace_period: 2h

  webhook:
    <<: *refit
    command: [webhook, --config=/etc/refit/webhook/webhook.yaml, "--listen=:8080"]
    environment:
      <<: *client
      REFIT_WEBHOOK_SECRET: ${REFIT_WEBHOOK_SECRET:-}
    volumes:
      - {type: bind, source: "${REFIT_WEBHOOK_DIR:-./examples/webhook}", target: /etc/refit/webhook, read_only: true, bind: {create_host_path: false}}
      - *certificate
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *probe
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/readyz"]
    stop_grace_period: 1m

  # For the link, with its key: docker compose logs ui
  ui:
    <<: *refit
    command: [ui, "--listen=:8233"]
    environment: *client
    volumes: [*certificate]
    ports: ["127.0.0.1:8233:8233"]
    healthcheck:
      <<: *probe
      test: [CMD, nc, -z, 127.0.0.1, "8233"]

  temporal:
    image: temporalio/server:1.31.0
    user: *user
    restart: unless-stopped
    depends_on:
      schema: {condition: service_completed_successfully}
    environment:
      DB: postgres12
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: &password ${POSTGRES_PASSWORD:-}
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
      TEMPORAL_TLS_REQUIRE_CLIENT_AUTH: "true"
      TEMPORAL_TLS_FRONTEND_CERT: *pem
      TEMPORAL_TLS_FRONTEND_KEY: *pem
      TEMPORAL_TLS_FRONTEND_SERVER_NAME: temporal
      TEMPORAL_TLS_CLIENT1_CA_CERT: *pem
      TEMPORAL_TLS_CLIENT2_CA_CERT: *pem
      TEMPORAL_TLS_SERVER_CERT: *pem
      TEMPORAL_TLS_SERVER_KEY: *pem
      TEMPORAL_TLS_SERVER_CA_CERT: *pem
      TEMPORAL_TLS_INTERNODE_SERVER_NAME: temporal
    volumes: [*certificate]
    configs: [{source: temporal, target: /etc/temporal/dynamic.yaml}]
    networks: [default, database]
    ports: ["127.0.0.1:7233:7233"]
    healthcheck:
      <<: *probe
      test: [CMD, nc, -z, 127.0.0.1, "7233"]

  # These two run at every start, and change nothing the second time.
  namespace:
    image: &tools temporalio/admin-tools:1.31.0
    user: *user
    depends_on:
      temporal: {condition: service_healthy}
    environment: *client
    volumes: [*certificate]
    command:
      - sh
      - -c
      - |
        for attempt in $$(seq 60); do
          temporal operator namespace describe --namespace default && exit
          temporal operator namespace create --namespace default --retention 720h || sleep 2
        done
        exit 1

  schema:
    image: *tools
    user: *user
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      SQL_PASSWORD: *password
    networks: [database]
    command:
      - sh
      - -ec
      - |
        : "$${SQL_PASSWORD:?set POSTGRES_PASSWORD in .env}"
        sql() { temporal-sql-tool --plugin postgres12 --endpoint postgres --port 5432 --user temporal --database "$$@"; }
        migrate() {
          sql "$$1" create-database
          sql "$$1" setup-schema --version 0.0
          sql "$$1" update-schema --schema-dir "/etc/temporal/schema/postgresql/v12/$$2/versioned"
        }
        migrate temporal temporal
        migrate temporal_visibility visibility

  postgres:
    image: postgres:16.15-alpine3.24
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: *password
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [database]
    healthcheck:
      <<: *probe
      # Over TCP, which stays closed while a new database is being set up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=temporal]

configs:
  temporal:
    content: |
      # The ports for membership would otherwise speak no TLS.
      system.enableRingpopTLS: [{value: true}]
      # The default of 20 slows every step of a workflow.
      history.transferProcessorMaxPollRPS: [{value: 1000}]

networks:
  database: {internal: true}

volumes:
  database:
  state:
