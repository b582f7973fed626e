- route:
    from:
      uri: direct:in
      steps:
      - convertBodyTo:
          type: Boolean
