- onException:
    exception:
    - java.lang.IllegalArgumentException
    redeliveryPolicy:
      maximumRedeliveries: '2'
      redeliveryDelay: '1'
      useExponentialBackOff: 'true'
      retryAttemptedLogLevel: WARN
    handled:
      constant: 'true'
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
    - to: mock:error
- route:
    from:
      uri: direct:in
      steps:
      - to: mock:before
      - to: direct:work
      - to: mock:out
- route:
    errorHandler:
      noErrorHandler: {}
    from:
      uri: direct:work
      steps:
      - to: mock:try
      - throwException:
          exceptionType: java.lang.IllegalArgumentException
          message: boom
