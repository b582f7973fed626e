- interceptSendToEndpoint:
    uri: mock:o*
    skipSendToOriginalEndpoint: 'true'
    afterUri: mock:after
    onWhen:
      simple: ${body} == 'oskip'
    steps:
    - setHeader:
        name: to
        simple: ${exchangeProperty.CamelInterceptedEndpoint}
    - to: mock:seen
- interceptSendToEndpoint:
    uri: mock:l(.*)t
    afterUri: mock:after2
    steps:
    - to: mock:seen2
- route:
    from:
      uri: direct:in
      steps:
      - to: mock:one
      - toD: mock:${body}
      - recipientList:
          constant: mock:ouch
      - to: mock:last
