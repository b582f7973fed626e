- beans:
  - name: join
    type: org.apache.camel.processor.aggregate.StringAggregationStrategy
    properties:
      delimiter: +
- onException:
    exception:
    - java.lang.Exception
    handled:
      constant: 'true'
    useOriginalMessage: 'true'
    steps:
    - to: mock:error
- route:
    from:
      uri: direct:in
      steps:
      - split:
          tokenize: ','
          aggregationStrategy: join
          steps:
          - filter:
              simple: ${body} == 'bad'
              steps:
              - throwException:
                  exceptionType: java.lang.IllegalArgumentException
                  message: boom
          - to: mock:part
      - to: mock:out
