# Each test has one series that must fire, and a near miss that must not.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'sakia_monitor_delay_seconds{route="watch",monitor="critical"}', values: 0 60}
      - {series: 'sakia_monitor_delay_seconds{route="watch",monitor="recovered"}', values: 60 0}
    alert_rule_test:
      - alertname: SakiaMonitorBehind
        eval_time: 1m
        exp_alerts:
          - exp_labels: {route: watch, monitor: critical, severity: critical}
            exp_annotations: {summary: "Monitor critical is behind its sources, so its alerts may come late. Run: sakia ctl monitors"}
  - interval: 1m
    input_series:
      - {series: 'sakia_route_stuck_messages{route="lab"}', values: 1x30}
      - {series: 'sakia_route_stuck_messages{route="passing"}', values: 0x28 1 1}
    alert_rule_test:
      - alertname: SakiaLaneStuck
        eval_time: 30m
        exp_alerts:
          - exp_labels: {route: lab, severity: critical}
            exp_annotations: {summary: "A message holds up route lab. Run: sakia ctl stuck"}
  - interval: 1m
    input_series:
      - {series: 'sakia_consumer_lag{channel="kafka:obs",group="lake"}', values: 20000+100x30}
      - {series: 'sakia_consumer_lag{channel="kafka:obs",group="catching-up"}', values: 90000-100x30}
      - {series: 'sakia_consumer_lag{channel="kafka:obs",group="near"}', values: 5+1x30}
    alert_rule_test:
      - alertname: SakiaLagGrowing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {channel: "kafka:obs", group: lake, severity: warning}
            exp_annotations: {summary: "lake is far behind on kafka:obs, and not catching up."}
  - interval: 1m
    input_series:
      - {series: 'sakia_route_messages_total{route="lab"}', values: 0+1000x30}
      - {series: 'sakia_route_failures_total{route="lab"}', values: 0+20x30}
      - {series: 'sakia_route_messages_total{route="fine"}', values: 0+1000x30}
      - {series: 'sakia_route_failures_total{route="fine"}', values: 0+5x30}
    alert_rule_test:
      - alertname: SakiaRouteFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {route: lab, severity: warning}
            exp_annotations: {summary: "More than 1% of the messages of route lab fail."}
  - interval: 1m
    input_series:
      - {series: 'sakia_tap_seen_total{tap="A"}', values: 0+1000x30}
      - {series: 'sakia_tap_copies_total{tap="A",outcome="failed"}', values: 0+20x30}
      - {series: 'sakia_tap_seen_total{tap="B"}', values: 0+1000x30}
      - {series: 'sakia_tap_copies_total{tap="B",outcome="filtered"}', values: 0+900x30}
    alert_rule_test:
      - alertname: SakiaTapFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {tap: A, severity: warning}
            exp_annotations: {summary: "More than 1% of the copies of tap A fail."}
  - interval: 1m
    input_series:
      - {series: 'sakia_tap_copies_total{tap="A",outcome="dropped"}', values: 0x28 1 1}
      - {series: 'sakia_tap_copies_total{tap="long-ago",outcome="dropped"}', values: 0 7x29}
    alert_rule_test:
      - alertname: SakiaTapDropping
        eval_time: 30m
        exp_alerts:
          - exp_labels: {tap: A, severity: warning}
            exp_annotations: {summary: "Tap A is dropping copies."}
  - interval: 1m
    input_series:
      - {series: 'sakia_tap_spool_bytes{tap="A"}', values: 81x30}
      - {series: 'sakia_tap_spool_max_bytes{tap="A"}', values: 100x30}
      - {series: 'sakia_tap_spool_bytes{tap="B"}', values: 81x30}
      - {series: 'sakia_tap_spool_max_bytes{tap="B"}', values: 200x30}
    alert_rule_test:
      - alertname: SakiaSpoolNearCap
        eval_time: 30m
        exp_alerts:
          - exp_labels: {tap: A, severity: critical}
            exp_annotations: {summary: "The spool of tap A is over 80% full. At its cap it holds the source, or drops copies."}
  - interval: 1m
    input_series:
      - {series: 'sakia_tap_spool_set_aside{tap="A"}', values: 1x30}
      - {series: 'sakia_tap_spool_set_aside{tap="B"}', values: 0x30}
    alert_rule_test:
      - alertname: SakiaCopiesSetAside
        eval_time: 30m
        exp_alerts:
          - exp_labels: {tap: A, severity: warning}
            exp_annotations: {summary: "Tap A has set copies aside. Run: sakia spool show"}
  - interval: 1m
    input_series:
      - {series: 'sakia_kafka_records_missed_total{route="lab",channel="kafka:lab"}', values: 0x10 7x19}
      - {series: 'sakia_kafka_records_missed_total{route="fine",channel="kafka:lab"}', values: 0x30}
    alert_rule_test:
      - alertname: SakiaRetentionOvertookReader
        eval_time: 30m
        exp_alerts:
          - exp_labels: {route: lab, channel: "kafka:lab", severity: critical}
            exp_annotations: {summary: "Kafka deleted records of kafka:lab before route lab had read them."}
  - interval: 1m
    input_series:
      - {series: 'sakia_channel_retention_seconds{tap="A",channel="kafka:a"}', values: 604800x30}
      - {series: 'sakia_tap_retention_seconds{tap="A"}', values: 86400x30}
      - {series: 'sakia_channel_retention_seconds{tap="B",channel="kafka:b"}', values: 604800x30}
      - {series: 'sakia_tap_retention_seconds{tap="B"}', values: 604800x30}
    alert_rule_test:
      - alertname: SakiaCopiesKeptTooLong
        eval_time: 30m
        exp_alerts:
          - exp_labels: {tap: A, channel: "kafka:a", severity: warning}
            exp_annotations: {summary: "kafka:a keeps copies for longer than tap A says that they are kept."}
