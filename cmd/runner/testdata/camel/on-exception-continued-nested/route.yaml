- onException:
    exception:
    - java.lang.Exception
    continued:
      constant: 'true'
- route:
    from:
      uri: direct:in
      steps:
      - filter:
          simple: 'true'
          steps:
          - throwException:
              exceptionType: java.lang.IllegalArgumentException
              message: boom
          - to: mock:inner
      - to: direct:fail
      - setHeader:
          name: e
          simple: ${exception.message}
      - to: mock:out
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
