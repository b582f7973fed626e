- route:
    from:
      uri: direct:in
      steps:
      - split:
          tokenize: ','
          steps:
          - wireTap:
              uri: direct:b
          - wireTap:
              uri: mock:${body}
              dynamicUri: 'true'
      - wireTap:
          uri: direct:stop
      - to: mock:out
- from:
    uri: direct:stop
    steps:
    - to: mock:stop
    - stop: {}
- from:
    uri: direct:b
    steps:
    - setBody:
        simple: B${body}
    - to: mock:b
