- beans:
  - name: join
    type: org.apache.camel.processor.aggregate.StringAggregationStrategy
    properties:
      delimiter: +
- errorHandler:
    deadLetterChannel:
      deadLetterUri: mock:dead
- route:
    from:
      uri: direct:in
      steps:
      - aggregate:
          correlationExpression:
            header: k
          aggregationStrategy: join
          completionSize: '1'
          steps:
          - setHeader:
              name: AggregatedSize
              simple: ${exchangeProperty.CamelAggregatedSize}
          - setHeader:
              name: AggregatedCompletedBy
              simple: ${exchangeProperty.CamelAggregatedCompletedBy}
          - filter:
              simple: ${body} == 'bad'
              steps:
              - throwException:
                  exceptionType: java.lang.IllegalArgumentException
                  message: boom
