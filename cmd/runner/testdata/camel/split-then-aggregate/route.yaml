- beans:
  - name: join
    type: org.apache.camel.processor.aggregate.StringAggregationStrategy
    properties:
      delimiter: +
- route:
    from:
      uri: direct:in
      steps:
      - split:
          tokenize: ','
          steps:
          - aggregate:
              correlationExpression:
                constant: k
              aggregationStrategy: join
              completionPredicate:
                simple: ${exchangeProperty.CamelSplitComplete}
              eagerCheckCompletion: 'true'
              steps:
              - to: mock:out
