- errorHandler:
    deadLetterChannel:
      deadLetterUri: direct:dead
      redeliveryPolicy:
        maximumRedeliveries: '2'
        redeliveryDelay: '1'
- onException:
    exception:
    - java.lang.IllegalArgumentException
    steps:
    - setHeader:
        name: Redelivered
        simple: ${header.CamelRedelivered}
    - setHeader:
        name: RedeliveryCounter
        simple: ${header.CamelRedeliveryCounter}
    - setHeader:
        name: RedeliveryMaxCounter
        simple: ${header.CamelRedeliveryMaxCounter}
    - to: mock:error
- onException:
    exception:
    - java.io.IOException
    redeliveryPolicy:
      maximumRedeliveries: '1'
- onException:
    exception:
    - java.lang.IllegalStateException
    handled:
      constant: 'false'
    steps:
    - to: mock:state
- onException:
    exception:
    - java.lang.ArithmeticException
    handled:
      constant: 'true'
- route:
    from:
      uri: direct:in
      steps:
      - choice:
          when:
          - simple: ${body} == 'a'
            steps:
            - throwException:
                exceptionType: java.lang.IllegalArgumentException
                message: boom
          - simple: ${body} == 'b'
            steps:
            - throwException:
                exceptionType: java.io.IOException
                message: io
          - simple: ${body} == 'c'
            steps:
            - throwException:
                exceptionType: java.lang.IllegalStateException
                message: s
          - simple: ${body} == 'd'
            steps:
            - throwException:
                exceptionType: java.lang.ArithmeticException
                message: s
      - to: mock:out
- from:
    uri: direct:dead
    steps:
    - setHeader:
        name: Redelivered
        simple: ${header.CamelRedelivered}
    - setHeader:
        name: RedeliveryCounter
        simple: ${header.CamelRedeliveryCounter}
    - setHeader:
        name: RedeliveryMaxCounter
        simple: ${header.CamelRedeliveryMaxCounter}
    - to: mock:dead
