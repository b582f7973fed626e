- errorHandler:
    deadLetterChannel:
      deadLetterUri: mock:dead
- route:
    from:
      uri: direct:in
      steps:
      - multicast:
          steps:
          - filter:
              simple: ${body} == 'bad'
              steps:
              - throwException:
                  exceptionType: java.lang.IllegalArgumentException
                  message: boom
          - to: mock:b
      - to: mock:out
