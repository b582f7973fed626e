- route:
    from:
      uri: direct:in
      steps:
      - setHeader:
          name: ABC
          constant: new
      - removeHeaders:
          pattern: '*'
          excludePattern: abc|keep.*
