- route:
    from:
      uri: direct:in
      steps:
      - convertBodyTo:
          type: Integer
          mandatory: 'false'
