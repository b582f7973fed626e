- route:
    from:
      uri: direct:in
      steps:
      - setProperty:
          name: n
          constant: direct:a,direct:b
      - dynamicRouter:
          simple: '${exchangeProperty.CamelSlipEndpoint == null ? ${exchangeProperty.n} : ${null}}'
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
