# What listens to the taps. Each route is a consumer group of its own, so none can slow another.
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

# Alerts are messages. This route could as well page somebody.
- route:
    id: alerts
    from:
      uri: kafka:obs.alerts
      steps:
        - to: stream:out
