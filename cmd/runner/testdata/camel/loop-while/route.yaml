- route:
    from:
      uri: direct:in
      steps:
      - loop:
          doWhile: 'true'
          simple: ${body.length()} < 4
          steps:
          - setBody:
              simple: ${body}${exchangeProperty.CamelLoopIndex}
      - loop:
          header: n
          steps:
          - filter:
              simple: ${body} == 'bad'
              steps:
              - throwException:
                  exceptionType: java.lang.IllegalArgumentException
                  message: boom
          - filter:
              simple: ${exchangeProperty.CamelLoopIndex} == 1
              steps:
              - setHeader:
                  name: LoopSize
                  simple: ${exchangeProperty.CamelLoopSize}
      - setHeader:
          name: LoopIndex
          simple: ${exchangeProperty.CamelLoopIndex}
