- errorHandler:
    deadLetterChannel:
      deadLetterUri: mock:dead
      useOriginalMessage: 'true'
- route:
    from:
      uri: direct:in
      steps:
      - split:
          tokenize: ','
          shareUnitOfWork: 'true'
          steps:
          - filter:
              simple: ${body} == 'bad'
              steps:
              - throwException:
                  exceptionType: java.lang.IllegalArgumentException
                  message: boom
          - to: mock:part
      - to: mock:out
