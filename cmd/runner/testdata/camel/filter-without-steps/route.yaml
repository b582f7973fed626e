- route:
    from:
      uri: direct:in
      steps:
      - filter:
          simple: ${body} == 'a'
      - to: mock:out
