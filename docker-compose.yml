# Word count on generated load, with one broker. It is for trying Weir, not for production.
#
#   export WEIR_TOKEN=$(openssl rand -hex 16)
#   docker compose up --build --scale app=3
#
# `docker compose ps` gives each app's port. Its dashboard takes the token as the password.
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

secrets:
  token:
    environment: WEIR_TOKEN
