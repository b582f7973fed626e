- from:
    uri: direct:a
    steps:
      - to: direct:b
      - to: bean:validateOrder
      - aggregate: {strategyRef: mine, completionSize: 2, correlationExpression: {header: id}}
      - aggregate: {aggregationStrategy: mine, completionSize: 2, correlationExpression: {header: id}}
      - to: "{{quoted}}"
