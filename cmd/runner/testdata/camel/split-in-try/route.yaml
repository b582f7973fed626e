- route:
    from:
      uri: direct:in
      steps:
      - doTry:
          steps:
          - split:
              tokenize: ','
              steps:
              - filter:
                  simple: ${body} == 'bad'
                  steps:
                  - throwException:
                      exceptionType: java.lang.IllegalArgumentException
                      message: boom
              - to: mock:part
          - split:
              tokenize: ;
              steps:
              - to: mock:out
          doCatch:
          - exception:
            - java.lang.IllegalArgumentException
            steps:
            - setHeader:
                name: why
                simple: ${exception.message}
      - doTry:
          steps:
          - split:
              tokenize: ','
              stopOnException: 'true'
              steps:
              - filter:
                  simple: ${body} == 'bad'
                  steps:
                  - throwException:
                      exceptionType: java.lang.IllegalArgumentException
                      message: boom
          doCatch:
          - exception:
            - java.lang.IllegalArgumentException
            steps:
            - setHeader:
                name: again
                simple: 'yes'
