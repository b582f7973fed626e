- route:
    from:
      uri: direct:in
      steps:
      - loop:
          constant: '3'
          steps:
          - to: mock:each
          - filter:
              simple: ${exchangeProperty.CamelLoopIndex} == 1
              steps:
              - filter:
                  simple: ${body} == 'bad'
                  steps:
                  - throwException:
                      exceptionType: java.lang.IllegalArgumentException
                      message: boom
              - stop: {}
      - to: mock:out
