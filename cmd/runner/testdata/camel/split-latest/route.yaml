- route:
    from:
      uri: direct:in
      steps:
      - split:
          tokenize: ','
          aggregationStrategy: '#class:org.apache.camel.processor.aggregate.UseLatestAggregationStrategy'
          steps:
          - filter:
              simple: ${body} == 'bad'
              steps:
              - throwException:
                  exceptionType: java.lang.IllegalArgumentException
                  message: boom
          - setHeader:
              name: h
              simple: ${body}
      - to: mock:out
