- onException:
    exception:
    - java.lang.Exception
    retryWhile:
      simple: ${header.CamelRedeliveryCounter} < 3
    redeliveryPolicy:
      redeliveryDelay: '1'
    continued:
      simple: ${body} == 'x'
    useOriginalBody: 'true'
- route:
    from:
      uri: direct:in
      steps:
      - to: direct:work
      - to: mock:out
- route:
    errorHandler:
      noErrorHandler: {}
    from:
      uri: direct:work
      steps:
      - to: mock:try
      - setHeader:
          name: h
          constant: h
      - throwException:
          exceptionType: java.lang.IllegalArgumentException
          message: boom
