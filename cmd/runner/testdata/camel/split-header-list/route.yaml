- route:
    from:
      uri: direct:in
      steps:
      - split:
          header: h
          steps:
          - to: mock:out
      - split:
          simple: ${header.no}
          steps:
          - to: mock:none
      - split:
          simple: ${body.split("-")}
          steps:
          - to: mock:dash
      - split:
          simple: ${collate(2)}
          steps:
          - marshal:
              json: {}
          - to: mock:pairs
