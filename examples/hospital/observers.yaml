# These routes consume the taps' copies. Each has its own consumer group, so none can slow another down.
- route:
    id: audit
    from:
      uri: &copies kafka:obs.clinical.lab.results,obs.clinical.radiology,obs.clinical.prescriptions.meta,obs.clinical.referrals
      steps:
        - to: store:audit?retention=7y
- route:
    id: operations
    from:
      uri: *copies
      steps:
        - to: store:operations?retention=30d
- route:
    id: deadlines
    from:
      uri: kafka:obs.clinical.lab.results,emr.delivery.receipts
      steps:
        - deadline:
            id: critical-results
            start: {expr: 'any(body.result, .interpretation == "critical")'}
            end: {expr: body.delivered != nil}
            key: {expr: 'body.delivered ?? body.id'}
            time: {header: sent_at}
            within: 30m
            steps: [to: "kafka:obs.alerts"]
- route:
    id: anomalies
    from:
      uri: *copies
      steps:
        - anomaly:
            id: clinical-streams
            by: {header: tap_source_channel}
            share: {expr: 'any(body.result, .interpretation == "critical")'}
            sender: {header: sending_system}
            backlog: 100000
            time: {header: sent_at}
            steps: [to: "kafka:obs.alerts"]

# Alerts are ordinary messages. This route prints them, but it could page someone instead.
- route:
    id: alerts
    from:
      uri: kafka:obs.alerts
      steps:
        - to: stream:out
