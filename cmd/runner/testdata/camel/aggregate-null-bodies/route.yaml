- route:
    from:
      uri: direct:in
      steps:
      - aggregate:
          correlationExpression:
            header: k
          aggregationStrategy: '#class:org.apache.camel.processor.aggregate.StringAggregationStrategy'
          completionSize: '3'
          steps:
          - setHeader:
              name: AggregatedSize
              simple: ${exchangeProperty.CamelAggregatedSize}
          - setHeader:
              name: AggregatedCompletedBy
              simple: ${exchangeProperty.CamelAggregatedCompletedBy}
          - to: mock:out
