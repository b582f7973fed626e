- route:
    from:
      uri: direct:in
      steps:
      - split:
          simple: ${body}
          steps:
          - to: mock:out
