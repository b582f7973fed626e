- route:
    from:
      uri: direct:in
      steps:
      - split:
          tokenize:
            token: '['
            endToken: ']'
          steps:
          - to: mock:out
      - split:
          tokenize:
            token: <
            endToken: '>'
            includeTokens: 'true'
          steps:
          - to: mock:with
