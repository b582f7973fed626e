# A lab result is forwarded unchanged to the medical record system, and a wire tap sends a redacted copy to the
# observers. The endpoints are Kafka topics unless you override them with --set.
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
