- route:
    from:
      uri: direct:in
      steps:
      - split:
          tokenize: \r\n
          steps:
          - to: mock:out
      - split:
          tokenize:
            token: \r?\n
            regex: 'true'
          steps:
          - to: mock:regex
      - split:
          tokenize: ', '
          steps:
          - to: mock:comma
      - split:
          tokenize: \s+
          steps:
          - to: mock:words
