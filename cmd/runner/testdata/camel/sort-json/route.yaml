- route:
    from:
      uri: direct:in
      steps:
      - unmarshal:
          json: {}
      - sort:
          simple: ${body}
