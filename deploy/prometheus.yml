global:
  scrape_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: collector
    honor_labels: true
    static_configs:
      - targets: ["collector:8889"]
