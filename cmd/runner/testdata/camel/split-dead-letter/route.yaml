- errorHandler:
    deadLetterChannel:
      deadLetterUri: mock:dead
- route:
    from:
      uri: direct:in
      steps:
      - split:
          tokenize: ','
          steps:
          - filter:
              simple: ${body} == 'bad'
              steps:
              - throwException:
                  exceptionType: java.lang.IllegalArgumentException
                  message: boom
          - to: mock:part
      - to: mock:out
      - split:
          tokenize: ','
          stopOnException: 'true'
          steps:
          - filter:
              simple: ${body} == 'bad'
              steps:
              - throwException:
                  exceptionType: java.lang.IllegalArgumentException
                  message: boom
          - to: mock:stop
      - to: mock:end
