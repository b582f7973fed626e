- route:
    from:
      uri: direct:in
      steps:
      - doTry:
          steps:
          - doTry:
              steps:
              - filter:
                  simple: ${body} == 'bad'
                  steps:
                  - throwException:
                      exceptionType: java.lang.IllegalArgumentException
                      message: boom
              doFinally:
                steps:
                - throwException:
                    exceptionType: java.io.IOException
                    message: late
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setBody:
                simple: ${exception.message}
