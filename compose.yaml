# Kafka and RabbitMQ on loopback, for trying Sakia out. Neither keeps its data.
services:
  kafka:
    image: apache/kafka:4.1.0
    ports: ["127.0.0.1:9092:9092"]
    healthcheck:
      test: /opt/kafka/bin/kafka-broker-api-versions.sh --bootstrap-server localhost:9092
      interval: 5s
      retries: 24
  rabbitmq:
    image: rabbitmq:4
    ports: ["127.0.0.1:5672:5672"]
    healthcheck:
      # A port probe, since rabbitmq-diagnostics as root can take the Erlang cookie from the server.
      test: ["CMD", "bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/5672"]
      interval: 5s
      retries: 24
