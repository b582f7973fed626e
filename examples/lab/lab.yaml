# A lab result goes on untouched to the medical record system, and a redacted copy reaches the
# observers. The endpoints are Kafka topics unless --set says otherwise.
- route:
    id: lab
    from:
      uri: "{{source:kafka:clinical.lab.results?autoOffsetReset=earliest}}"
      steps:
        - wireTap:
            id: WT-LAB-01
            uri: "{{observer:kafka:obs.clinical.lab.results}}"
            redact: phi
            metadata: body
            messageId: {expr: body.id}
            owner: compliance
            purpose: Delivery deadlines of critical results
        - to: "{{emr:kafka:emr.lab.results.inbound}}"
