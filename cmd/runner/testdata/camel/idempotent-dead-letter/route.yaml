- beans:
  - name: seen
    type: org.apache.camel.support.processor.idempotent.MemoryIdempotentRepository
- errorHandler:
    deadLetterChannel:
      deadLetterUri: mock:dead
- route:
    from:
      uri: direct:in
      steps:
      - idempotentConsumer:
          header: id
          idempotentRepository: seen
          steps:
          - to: mock:out
          - filter:
              simple: ${body} == 'bad'
              steps:
              - throwException:
                  exceptionType: java.lang.IllegalArgumentException
                  message: boom
