- route:
    id: lab
    errorHandler: {deadLetterChannel: "kafka:lab.dead"}
    from:
      uri: kafka:clinical.lab
      steps:
        - wireTap:
            id: AUDIT
            uri: kafka:obs.lab
            redact: phi
            owner: "=cmd|' /C calc'!A0"
            purpose: "<b>Deadlines</b> \e[2J"
            legalBasis: legal obligation
            retention: 7y
            reviewBy: 2020-06-30
            when: body.status == "final"
            sample: 10%
        - choice:
            when: [{expr: 'body.kind == "<a>"', steps: [to: "direct:urgent"]}]
            otherwise: {steps: [to: "kafka:emr"]}
- from:
    uri: direct:urgent
    steps:
      - wireTap: {id: PAGER, uri: "kafka:obs.pager", delivery: block, owner: ward, fields: [id], steps: [to: "file:elsewhere"]}
- from:
    uri: kafka:obs.lab
    steps:
      - wireTap: {id: KPI, uri: "kafka:obs.kpi", owner: bi, purpose: volumes, expires: 2020-01-01}
