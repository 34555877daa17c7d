# Jaeger v2, keeping the latest traces in memory.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:JAEGER_OTLP_ADDRESS:-127.0.0.1:14317}

exporters:
  jaeger_storage_exporter:
    trace_storage: latest

extensions:
  jaeger_storage:
    backends:
      latest:
        memory:
          max_traces: 1000
  jaeger_query:
    storage:
      traces: latest
    http:
      endpoint: ${env:JAEGER_UI_ADDRESS:-127.0.0.1:16686}
    grpc:
      endpoint: ${env:JAEGER_QUERY_ADDRESS:-127.0.0.1:16685}

service:
  extensions: [jaeger_storage, jaeger_query]
  telemetry:
    metrics:
      level: none
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
