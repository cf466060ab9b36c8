groups:
  - name: weir
    rules:
      - alert: WeirInstanceDown
        expr: up{job="weir"} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not answer"}

      - alert: WeirNotReady
        expr: weir_ready == 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} is out of its group, restoring or failing"}

      - alert: WeirFailing
        expr: weir_failures > 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} keeps failing at something: its /readyz says what"}

      - alert: WeirFallingBehind
        expr: sum by (job, topic) (weir_lag_records) > 10000 and sum by (job, topic) (deriv(weir_lag_records[10m])) >= 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The lag of {{ $labels.topic }} is not shrinking"}

      - alert: WeirCommitsFailing
        expr: increase(weir_commit_aborts_total[10m]) > 5
        labels: {severity: critical}
        annotations: {summary: "Commits keep failing on {{ $labels.instance }}"}

      - alert: WeirRecordsRejected
        expr: sum by (job, kind) (increase(weir_record_events_total{kind=~"dead|skipped"}[10m])) > 0
        labels: {severity: warning}
        annotations: {summary: "Records could not be processed"}

      - alert: WeirRebalancingOften
        expr: increase(weir_rebalances_total[30m]) > 30
        labels: {severity: warning}
        annotations: {summary: "The group of {{ $labels.instance }} keeps rebalancing"}

      - alert: WeirCheckpointOld
        expr: weir_checkpoint_age_seconds > 600
        labels: {severity: warning}
        annotations: {summary: "A restart of {{ $labels.instance }} would be slow"}

      - alert: WeirRedisFailing
        expr: increase(weir_redis_checkpoints_total{result="failed"}[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot use Redis, so an empty disk would be slow to fill"}
