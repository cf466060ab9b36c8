# promtool test rules deploy/alerts_test.yml
rule_files: [alerts.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'weir_lag_records{job="weir", topic="stuck", partition="0"}', values: 20000x30}
      - {series: 'weir_lag_records{job="weir", topic="catching-up", partition="0"}', values: 900000-1000x30}
      - {series: 'weir_record_events_total{job="weir", kind="dead"}', values: 0x20 1x10}
      - {series: 'weir_record_events_total{job="weir", kind="ignored"}', values: 0+5x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: WeirFallingBehind
        exp_alerts:
          - exp_labels: {job: weir, topic: stuck, severity: warning}
            exp_annotations: {summary: The lag of stuck is not shrinking}
      - {eval_time: 15m, alertname: WeirRecordsRejected}
      - eval_time: 25m
        alertname: WeirRecordsRejected
        exp_alerts:
          - exp_labels: {job: weir, kind: dead, severity: warning}
            exp_annotations: {summary: Records could not be processed}
