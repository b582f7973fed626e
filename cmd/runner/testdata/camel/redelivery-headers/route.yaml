- errorHandler:
    deadLetterChannel:
      deadLetterUri: direct:dead
      redeliveryPolicy:
        maximumRedeliveries: '2'
        redeliveryDelay: '1'
- route:
    id: main
    from:
      uri: direct:in
      steps:
      - to: direct:work
      - to: mock:out
- route:
    id: w
    errorHandler:
      noErrorHandler: {}
    from:
      uri: direct:work
      steps:
      - setHeader:
          name: Redelivered
          simple: ${header.CamelRedelivered}
      - setHeader:
          name: RedeliveryCounter
          simple: ${header.CamelRedeliveryCounter}
      - setHeader:
          name: RedeliveryMaxCounter
          simple: ${header.CamelRedeliveryMaxCounter}
      - setBody:
          simple: ${body}!
      - to: mock:try
      - throwException:
          exceptionType: java.lang.IllegalArgumentException
          message: boom
- from:
    uri: direct:dead
    steps:
    - setHeader:
        name: Redelivered
        simple: ${header.CamelRedelivered}
    - setHeader:
        name: RedeliveryCounter
        simple: ${header.CamelRedeliveryCounter}
    - setHeader:
        name: RedeliveryMaxCounter
        simple: ${header.CamelRedeliveryMaxCounter}
    - setHeader:
        name: FailureEndpoint
        simple: ${exchangeProperty.CamelFailureEndpoint}
    - setHeader:
        name: FailureRouteId
        simple: ${exchangeProperty.CamelFailureRouteId}
    - setHeader:
        name: ExceptionCaught
        simple: ${exchangeProperty.CamelExceptionCaught}
    - setHeader:
        name: e
        simple: ${exception}
    - to: mock:dead
