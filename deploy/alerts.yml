groups:
  - name: smallcode-orch
    rules:
      # The collector keeps a finished run's last values for five minutes, so a shorter `for` would alert on those.
      - alert: ModelServerDown
        expr: max by (server) (smallcode_server_up) == 0
        for: 6m
        annotations:
          summary: "{{ $labels.server }} does not answer."
      - alert: TaskBlocked
        expr: sum(increase(smallcode_tasks_total{status="blocked"}[15m])) > 0
        annotations:
          summary: A task is blocked. `smallcode-orch status` says why.
      - alert: ActorsRestarting
        expr: sum(increase(smallcode_restarts_total[15m])) > 3
        annotations:
          summary: Actors keep being restarted. The ledger has the reasons.
      - alert: LedgerSlow
        expr: histogram_quantile(0.95, sum by (le) (rate(smallcode_ledger_write_duration_seconds_bucket[5m]))) > 0.5
        for: 10m
        annotations:
          summary: Writes to .small/ are slow. Check the disk.
