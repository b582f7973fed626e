# The business flow. Each message is forwarded unchanged, and a wire tap sends a redacted copy to the observers.
- route:
    id: lab-results
    errorHandler:
      deadLetterChannel:
        deadLetterUri: kafka:clinical.lab.dead
        useOriginalMessage: true
        redeliveryPolicy: {maximumRedeliveries: 2, redeliveryDelay: 200}
    from:
      uri: kafka:clinical.lab.results
      steps:
        - wireTap:
            <<: &audited
              delivery: durable
              redact: phi
              messageId: {expr: body.id}
              keys: {order: {header: order_number}, patient: {expr: body.subject.reference}}
              owner: compliance
              legalBasis: legal obligation
              retention: 7y
            id: WT-LAB-01
            uri: kafka:obs.clinical.lab.results
            purpose: Audit, and delivery deadlines of critical results
        - to: "{{emr:kafka:emr.lab.results.inbound}}"
- route:
    id: radiology-reports
    from:
      uri: kafka:clinical.radiology.reports
      steps:
        - wireTap: {<<: *audited, id: WT-RAD-01, uri: "kafka:obs.clinical.radiology", purpose: Audit}
        - to: kafka:emr.radiology.inbound
- route:
    id: prescriptions
    from:
      uri: kafka:clinical.prescriptions
      steps:
        - wireTap: {<<: *audited, id: WT-RX-01, uri: "kafka:obs.clinical.prescriptions.meta", copyMode: headers-only, purpose: Volumes}
        - to: kafka:pharmacy.prescriptions.inbound
- route:
    id: referrals
    from:
      uri: kafka:clinical.referrals
      steps:
        - wireTap: {<<: *audited, id: WT-REF-01, uri: "kafka:obs.clinical.referrals", purpose: Audit}
        - to: kafka:emr.referrals.inbound
