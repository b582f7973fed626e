- route:
    from:
      uri: direct:in
      steps:
      - sort:
          tokenize:
            token: \n
      - split:
          simple: ${body}
          steps:
          - to: mock:out
      - setBody:
          simple: ${body[0]}
