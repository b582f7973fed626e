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
          skipDuplicate: 'false'
          removeOnFailure: 'false'
          steps:
          - setHeader:
              name: DuplicateMessage
              simple: ${exchangeProperty.CamelDuplicateMessage}
          - to: mock:out
          - filter:
              simple: ${body} == 'bad'
              steps:
              - throwException:
                  exceptionType: java.lang.IllegalArgumentException
                  message: boom
