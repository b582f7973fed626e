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
          tokenize: ;
          aggregationStrategy: join
          steps:
          - split:
              tokenize: ','
              steps:
              - setHeader:
                  name: SplitIndex
                  simple: ${exchangeProperty.CamelSplitIndex}
              - to: mock:inner
          - setHeader:
              name: SplitIndex
              simple: ${exchangeProperty.CamelSplitIndex}
          - setHeader:
              name: SplitSize
              simple: ${exchangeProperty.CamelSplitSize}
          - to: mock:outer
      - to: mock:out
