- intercept:
    onWhen:
      simple: ${body} == 'b1'
    steps:
    - to: mock:seen
    - stop: {}
- interceptFrom:
    steps:
    - setHeader:
        name: from
        simple: ${header.CamelInterceptedEndpoint}${exchangeProperty.CamelInterceptedEndpoint}
- route:
    from:
      uri: direct:in
      steps:
      - setBody:
          simple: ${body}1
      - to: mock:out
