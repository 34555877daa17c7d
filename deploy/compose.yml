# docker compose -f deploy/compose.yml up -d
# Ports are published on loopback only, because nothing here asks for a password.
name: smallcode-telemetry

services:
  collector:
    image: otel/opentelemetry-collector-contrib:0.165.0
    command: [--config=/etc/collector.yml]
    environment:
      OTLP_GRPC_ADDRESS: 0.0.0.0:4317
      OTLP_HTTP_ADDRESS: 0.0.0.0:4318
      METRICS_ADDRESS: 0.0.0.0:8889
      JAEGER_OTLP_ADDRESS: jaeger:14317
    ports: ["127.0.0.1:4317:4317", "127.0.0.1:4318:4318"]
    volumes: ["./collector.yml:/etc/collector.yml:ro"]

  jaeger:
    image: jaegertracing/jaeger:2.12.0
    command: [--config=/etc/jaeger.yml]
    environment:
      JAEGER_OTLP_ADDRESS: 0.0.0.0:14317
      JAEGER_UI_ADDRESS: 0.0.0.0:16686
    ports: ["127.0.0.1:16686:16686"]
    volumes: ["./jaeger.yml:/etc/jaeger.yml:ro"]

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yml:/etc/prometheus/alerts.yml:ro
      - metrics:/prometheus

  grafana:
    image: grafana/grafana:12.2.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasources.yml:/etc/grafana/provisioning/datasources/smallcode.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/smallcode.yml:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro

volumes:
  metrics:
