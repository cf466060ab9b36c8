# Word count on generated load, with one broker. It is for trying Weir, not for production.
#
#   export WEIR_TOKEN=$(openssl rand -hex 16)
#   docker compose up --build --scale app=3
#
# `docker compose ps` gives each app's port. Its dashboard takes the token as the password.
#
# The example of docs/change-capture.md runs on the same broker:
#
#   docker compose up --build -d revenue
#   docker compose exec postgres psql -U postgres -c 'TABLE revenue'
name: weir

x-weir: &weir
  build: .
  restart: on-failure
  depends_on:
    topics:
      condition: service_completed_successfully

services:
  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "localhost:9092"]
      interval: 10s
      retries: 12

  # The load has no end, so these keep an hour. Weir would give them no limit.
  topics:
    image: apache/kafka:4.4.0
    depends_on:
      kafka:
        condition: service_healthy
    command:
      - sh
      - -ec
      - for name in input output; do /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:9092 --create --if-not-exists
        --topic wordcount-$$name --partitions 4 --config retention.ms=3600000; done

  redis:
    image: redis:7
    command: [redis-server, --save, ""]

  app:
    <<: *weir
    command: [run, wordcount, --brokers, "kafka:9092", --redis, "redis://redis:6379", --standbys, "1",
              --http, ":8080", --http-token-file, /run/secrets/token]
    secrets: [token]
    ports: ["127.0.0.1::8080"]
    mem_limit: 384m
    stop_grace_period: 30s

  generator:
    <<: *weir
    command: [gen, wordcount, --brokers, "kafka:9092", --rate, 500..5000]

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/alerts.yml:/etc/prometheus/alerts.yml:ro
    ports: ["127.0.0.1:9090:9090"]

  postgres:
    profiles: [cdc]
    image: postgres:17
    command: [postgres, -c, wal_level=logical]
    environment:
      POSTGRES_HOST_AUTH_METHOD: trust # it has no port outside
    volumes:
      - ./examples/revenue/schema.sql:/docker-entrypoint-initdb.d/schema.sql:ro
    healthcheck:
      test: [CMD, pg_isready, --host, localhost] # by TCP, which is off until the schema is in
      interval: 2s
      retries: 60

  connect:
    profiles: [cdc]
    image: quay.io/debezium/connect:3.7.1.Final
    depends_on:
      kafka:
        condition: service_healthy
    environment:
      BOOTSTRAP_SERVERS: kafka:9092
      GROUP_ID: connect
      CONFIG_STORAGE_TOPIC: connect-configs
      OFFSET_STORAGE_TOPIC: connect-offsets
      STATUS_STORAGE_TOPIC: connect-statuses

  connectors:
    profiles: [cdc]
    image: curlimages/curl:8.14.1
    depends_on:
      connect:
        condition: service_started
      postgres:
        condition: service_healthy
    volumes:
      - ./examples/revenue/connectors:/connectors:ro
    entrypoint:
      - sh
      - -ec
      - for name in customers orders; do curl -fsS --retry 60 --retry-delay 2 --retry-all-errors -X PUT
        --json @/connectors/$$name.json http://connect:8083/connectors/$$name/config; done

  shop:
    profiles: [cdc]
    image: postgres:17
    depends_on:
      postgres:
        condition: service_healthy
    volumes:
      - ./examples/revenue/load.sql:/load.sql:ro
    command: [pgbench, --host=postgres, --username=postgres, --no-vacuum, --file=/load.sql, --rate=50, --time=3600, postgres]

  revenue:
    profiles: [cdc]
    build: {context: ., target: revenue}
    restart: on-failure # until the connectors have made its topics
    depends_on:
      connectors:
        condition: service_completed_successfully
      shop:
        condition: service_started
    command: [run, --brokers, "kafka:9092", --topics, "customers=crm.public.customers,orders=shop.public.orders"]
    environment:
      DATABASE_URL: postgres://postgres@postgres/postgres
    stop_grace_period: 30s

secrets:
  token:
    environment: WEIR_TOKEN
