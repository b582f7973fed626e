# The platform's intake. An invoice with a large attachment is saved in full in the claims folder. It continues
# without the attachment, and the header claim names the saved file (the Claim Check pattern).
- route:
    id: intake
    from:
      uri: traffic:invoices
      steps:
        - filter:
            expr: len(body.attachment) > 100000
            steps:
              - setHeader: {name: claim, simple: "${uuid}.json"}
              - toD: file:claims?fileName=${header.claim}
              - setBody: {jq: del(.attachment)}
        - to: kafka:edi.canonical.invoic.canonical

# These routes consume the three observer topics of tap-config.yaml.
- route:
    id: lake
    from:
      uri: kafka:lake.invoic.raw
      steps:
        - to:
            uri: lake:lake
            parameters: {columns: "id:string,issued:timestamp,seller.name:string,currency:string,total:decimal", maxAge: 10s}
- route:
    id: audit
    from:
      uri: kafka:audit.invoic.replay
      steps:
        - to: store:invoices?retention=10y&sealKey=seal.key&sealTo=seals&sealEvery=10s
- route:
    id: figures
    from:
      uri: kafka:kpi.invoic.live
      steps:
        - wireTap:
            uri: stream:out
            sample: 1%
            summary: {window: 4h, by: {expr: body.currency}, value: {expr: body.total}, time: {expr: body.issued}}
