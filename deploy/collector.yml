# Takes OTLP from smallcode-orch, sends traces to Jaeger, and offers metrics to Prometheus.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:OTLP_GRPC_ADDRESS:-127.0.0.1:4317}
      http:
        endpoint: ${env:OTLP_HTTP_ADDRESS:-127.0.0.1:4318}

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 256
  batch:

exporters:
  otlp_grpc:
    endpoint: ${env:JAEGER_OTLP_ADDRESS:-127.0.0.1:14317}
    tls:
      insecure: true
  prometheus:
    endpoint: ${env:METRICS_ADDRESS:-127.0.0.1:8889}

service:
  telemetry:
    metrics:
      level: none
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, batch]
      exporters: [otlp_grpc]
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, batch]
      exporters: [prometheus]
