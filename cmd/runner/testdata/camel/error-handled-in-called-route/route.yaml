- route:
    from:
      uri: direct:in
      steps:
      - to: direct:sub
      - to: mock:out
      - doTry:
          steps:
          - to: direct:sub
- route:
    errorHandler:
      deadLetterChannel:
        deadLetterUri: mock:dead
    from:
      uri: direct:sub
      steps:
      - throwException:
          exceptionType: java.lang.IllegalArgumentException
          message: boom
