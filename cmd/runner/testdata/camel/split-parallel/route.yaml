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
          parallelProcessing: 'true'
          aggregationStrategy: join
          steps:
          - delay:
              simple: ${body}
          - to: mock:part
      - to: mock:out
