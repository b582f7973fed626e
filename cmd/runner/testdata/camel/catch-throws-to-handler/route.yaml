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
          - throwException:
              exceptionType: java.lang.IllegalArgumentException
              message: boom
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - throwException:
                exceptionType: java.io.IOException
                message: second
          doFinally:
            steps:
            - to: mock:finally
      - to: mock:out
