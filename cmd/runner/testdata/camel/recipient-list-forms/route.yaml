- route:
    from:
      uri: direct:in
      steps:
      - recipientList:
          constant: mock:one, direct:b
          parallelProcessing: 'true'
      - recipientList:
          simple: mock:${header.a},mock:${header.b}
      - recipientList:
          simple: ${list(mock:l1,mock:l2)}
      - recipientList:
          constant: direct:a,direct:fail,direct:b
- from:
    uri: direct:a
    steps:
    - setBody:
        simple: A${body}
    - setHeader:
        name: via
        constant: a
    - setProperty:
        name: p
        constant: a
    - setVariable:
        name: v
        constant: a
    - to: mock:a
- from:
    uri: direct:b
    steps:
    - setBody:
        simple: B${body}
    - to: mock:b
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
