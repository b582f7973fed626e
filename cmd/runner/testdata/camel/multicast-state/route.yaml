- route:
    from:
      uri: direct:in
      steps:
      - multicast:
          steps:
          - to: direct:b
          - to: direct:a
      - setHeader:
          name: p
          simple: ${exchangeProperty.p}
      - setHeader:
          name: v
          simple: ${variable.v}
      - multicast:
          steps:
          - pipeline:
              steps:
              - setHeader:
                  name: MulticastIndex
                  simple: ${exchangeProperty.CamelMulticastIndex}
              - setHeader:
                  name: MulticastComplete
                  simple: ${exchangeProperty.CamelMulticastComplete}
              - to: mock:i
          - stop: {}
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
