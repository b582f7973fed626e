# The partner that seals the invoices needs each one in full, so its copy is encrypted instead of redacted.
tap:
  source_topic: edi.canonical.invoic.canonical
  consumer_group: tap-fanout
  observer_topics:
    - id: partner
      uri: file:partner
      steps:
        - filter:
            expr: headers.claim != nil
            steps:
              - pollEnrich: {simple: "file:claims?fileName=${header.claim}&noop=true"}
        - encrypt: "{{partnerKey}}"
