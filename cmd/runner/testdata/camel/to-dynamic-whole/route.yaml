- route:
    from:
      uri: direct:in
      steps:
      - toD: ${header.to}
      - toD:
          uri: ${header.no}
          ignoreInvalidEndpoint: 'true'
      - to: mock:out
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
