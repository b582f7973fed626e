- route:
    from:
      uri: direct:in
      steps:
      - setVariables:
          variables:
          - name: a
            constant: '1'
          - name: global:g
            simple: ${variable.global:g}${body}
      - setHeader:
          name: g
          simple: ${variable.global:g}
      - setProperty:
          name: pa
          constant: '1'
      - setProperty:
          name: pb
          constant: '2'
      - removeProperties:
          pattern: p*
          excludePattern: pb
      - setHeader:
          name: pa
          simple: ${exchangeProperty.pa}
      - setHeader:
          name: pb
          simple: ${exchangeProperty.pb}
      - setHeader:
          name: p
          simple: ${exchangeProperty.p}
      - removeHeaders:
          pattern: (?i)X[0-9]
      - to:
          uri: direct:a
          variableReceive: r
      - setHeader:
          name: r
          simple: ${variable.r}/${variable.v}/${exchangeProperty.p}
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
