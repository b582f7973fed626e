- beans:
  - name: seen
    type: org.apache.camel.support.processor.idempotent.MemoryIdempotentRepository
- route:
    from:
      uri: direct:in
      steps:
      - split:
          tokenize: ','
      - idempotentConsumer:
          simple: ${body}
          idempotentRepository: seen
      - to: mock:out
