- beans:
  - name: seen
    type: org.apache.camel.support.processor.idempotent.MemoryIdempotentRepository
- route:
    from:
      uri: direct:in
      steps:
      - idempotentConsumer:
          header: id
          idempotentRepository: seen
          steps:
          - to: mock:one
      - idempotentConsumer:
          simple: e${header.id}
          completionEager: 'true'
          idempotentRepository: seen
          steps:
          - to: mock:eager
      - filter:
          simple: ${body} == 'bad'
          steps:
          - throwException:
              exceptionType: java.lang.IllegalArgumentException
              message: boom
