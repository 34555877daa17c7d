apiVersion: 1
providers:
  - name: smallcode-orch
    type: file
    options:
      path: /etc/grafana/dashboards
