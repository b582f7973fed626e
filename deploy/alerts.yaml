# Prometheus alert rules for Sakia. Test them with: promtool test rules alerts_test.yaml
groups:
  - name: sakia
    rules:
      - alert: SakiaLaneStuck
        expr: sum by (route) (sakia_route_stuck_messages) > 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "A message holds up route {{ $labels.route }}. Run: sakia ctl stuck"}
      - alert: SakiaMonitorBehind
        expr: max by (route, monitor) (sakia_monitor_delay_seconds) > 0
        labels: {severity: critical}
        annotations: {summary: "Monitor {{ $labels.monitor }} is behind its sources, so its alerts may come late. Run: sakia ctl monitors"}
      - alert: SakiaLagGrowing
        # Every instance reports the same lag. A lag that is shrinking needs no action.
        expr: |
          max by (channel, group) (sakia_consumer_lag) > 10000
          and max by (channel, group) (deriv(sakia_consumer_lag[5m])) >= 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.group }} is far behind on {{ $labels.channel }}, and not catching up."}
      - alert: SakiaRouteFailing
        expr: sum by (route) (rate(sakia_route_failures_total[5m])) / sum by (route) (rate(sakia_route_messages_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "More than 1% of the messages of route {{ $labels.route }} fail."}
      - alert: SakiaTapFailing
        expr: sum by (tap) (rate(sakia_tap_copies_total{outcome="failed"}[5m])) / sum by (tap) (rate(sakia_tap_seen_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "More than 1% of the copies of tap {{ $labels.tap }} fail."}
      - alert: SakiaTapDropping
        expr: sum by (tap) (increase(sakia_tap_copies_total{outcome="dropped"}[5m])) > 0
        labels: {severity: warning}
        annotations: {summary: "Tap {{ $labels.tap }} is dropping copies."}
      - alert: SakiaSpoolNearCap
        expr: max by (tap) (sakia_tap_spool_bytes / sakia_tap_spool_max_bytes) > 0.8
        labels: {severity: critical}
        annotations: {summary: "The spool of tap {{ $labels.tap }} is over 80% full. At its cap it holds the source, or drops copies."}
      - alert: SakiaCopiesSetAside
        expr: max by (tap) (sakia_tap_spool_set_aside) > 0
        labels: {severity: warning}
        annotations: {summary: "Tap {{ $labels.tap }} has set copies aside. Run: sakia spool show"}
      - alert: SakiaRetentionOvertookReader
        expr: sum by (route, channel) (increase(sakia_kafka_records_missed_total[1h])) > 0
        labels: {severity: critical}
        annotations: {summary: "Kafka deleted records of {{ $labels.channel }} before route {{ $labels.route }} had read them."}
      - alert: SakiaCopiesKeptTooLong
        expr: max by (tap, channel) (sakia_channel_retention_seconds) > on (tap) group_left max by (tap) (sakia_tap_retention_seconds)
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.channel }} keeps copies for longer than tap {{ $labels.tap }} says that they are kept."}
