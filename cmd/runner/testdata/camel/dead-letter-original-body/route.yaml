- errorHandler:
    deadLetterChannel:
      deadLetterUri: mock:dead
      useOriginalBody: 'true'
- route:
    from:
      uri: direct:in
      steps:
      - setHeader:
          name: h
          constant: new
      - setBody:
          constant: new
      - to: direct:fail
- from:
    uri: direct:fail
    steps:
    - setBody:
        simple: F${body}
    - setHeader:
        name: f
        constant: f
    - throwException:
        exceptionType: java.lang.IllegalArgumentException
        message: boom
