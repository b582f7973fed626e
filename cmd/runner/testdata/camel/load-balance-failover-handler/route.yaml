- errorHandler:
    deadLetterChannel:
      deadLetterUri: mock:dead
- route:
    from:
      uri: direct:in
      steps:
      - loadBalance:
          failoverLoadBalancer:
            sticky: 'true'
          steps:
          - pipeline:
              steps:
              - to: mock:first
              - setBody:
                  constant: z
              - throwException:
                  exceptionType: java.lang.IllegalArgumentException
                  message: boom
          - pipeline:
              steps:
              - to: mock:second
              - filter:
                  simple: ${body} == 'bad'
                  steps:
                  - throwException:
                      exceptionType: java.lang.IllegalArgumentException
                      message: boom
      - to: mock:out
