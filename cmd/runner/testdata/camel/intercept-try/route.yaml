- intercept:
    steps:
    - to: mock:seen
- onException:
    exception:
    - java.lang.Exception
    steps:
    - setBody:
        constant: '5'
    - to: mock:error
- route:
    from:
      uri: direct:in
      steps:
      - doTry:
          steps:
          - setBody:
              constant: '1'
          - throwException:
              exceptionType: java.lang.IllegalArgumentException
              message: boom
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setBody:
                constant: '2'
      - setBody:
          constant: '3'
      - wireTap:
          uri: mock:tap
      - loop:
          constant: '1'
          steps:
          - setBody:
              constant: '4'
      - throwException:
          exceptionType: java.lang.IllegalArgumentException
          message: boom
