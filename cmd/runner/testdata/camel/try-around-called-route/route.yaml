- onException:
    exception:
    - java.lang.Exception
    handled:
      constant: 'true'
    steps:
    - to: mock:error
- route:
    from:
      uri: direct:in
      steps:
      - doTry:
          steps:
          - to: direct:fail
          - to: mock:after
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - to: mock:caught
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
