- onException:
    exception:
    - java.lang.Exception
    redeliveryPolicy:
      maximumRedeliveries: '1'
      redeliveryDelay: '1'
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
- route:
    from:
      uri: direct:in
      steps:
      - to: direct:fail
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
