- route:
    from:
      uri: direct:in
      steps:
      - doTry:
          steps:
          - filter:
              simple: ${body} == 'bad'
              steps:
              - throwException:
                  exceptionType: java.lang.IllegalArgumentException
                  message: boom
          - filter:
              simple: ${body} == 'stop'
              steps:
              - stop: {}
          doCatch:
          - exception:
            - java.lang.Exception
            onWhen:
              simple: ${header.c} == 1
            steps:
            - to: mock:caught
          doFinally:
            steps:
            - setHeader:
                name: f
                simple: ${exception.message}
            - to: mock:finally
      - setHeader:
          name: after
          simple: ${exception.message}
      - to: mock:out
