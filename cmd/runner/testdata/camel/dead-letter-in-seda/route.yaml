- errorHandler:
    deadLetterChannel:
      deadLetterUri: mock:dead
      useOriginalMessage: 'true'
- route:
    from:
      uri: direct:in
      steps:
      - to: seda:q
      - to: mock:out
- from:
    uri: seda:q
    steps:
    - to: mock:q
    - filter:
        simple: ${body} == 'bad'
        steps:
        - throwException:
            exceptionType: java.lang.IllegalArgumentException
            message: boom
    - to: mock:done
