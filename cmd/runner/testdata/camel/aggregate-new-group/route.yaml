- beans:
  - name: join
    type: org.apache.camel.processor.aggregate.StringAggregationStrategy
    properties:
      delimiter: +
- route:
    from:
      uri: direct:in
      steps:
      - aggregate:
          correlationExpression:
            header: k
          aggregationStrategy: join
          completionOnNewCorrelationGroup: 'true'
          completionSize: '9'
          steps:
          - setHeader:
              name: AggregatedSize
              simple: ${exchangeProperty.CamelAggregatedSize}
          - setHeader:
              name: AggregatedCompletedBy
              simple: ${exchangeProperty.CamelAggregatedCompletedBy}
          - to: mock:out
