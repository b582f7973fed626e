- errorHandler:
    deadLetterChannel:
      deadLetterUri: mock:dead
- route:
    from:
      uri: direct:in
      steps:
      - loadBalance:
          failoverLoadBalancer: {}
          steps:
          - to: direct:n
          - to: mock:second
      - to: mock:out
- route:
    errorHandler:
      noErrorHandler: {}
    from:
      uri: direct:n
      steps:
      - throwException:
          exceptionType: java.lang.IllegalArgumentException
          message: boom
