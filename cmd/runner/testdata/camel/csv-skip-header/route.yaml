- route:
    from:
      uri: direct:in
      steps:
      - unmarshal:
          csv:
            skipHeaderRecord: 'true'
            trim: 'true'
      - to: mock:out
