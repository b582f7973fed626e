- route:
    from:
      uri: direct:in
      steps:
      - multicast:
          steps:
          - to: direct:a
          - to: direct:fail
          - to: direct:b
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
