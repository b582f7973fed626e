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
                - to: mock:inner
          - to: mock:between
          doCatch:
          - exception:
            - java.io.IOException
            - java.lang.RuntimeException
            steps:
            - setHeader:
                name: type
                simple: ${exception.class.simpleName} ${exception.class.name} ${exception.getMessage()}
            - stop: {}
          doFinally:
            steps:
            - to: mock:outer
      - to: mock:out
