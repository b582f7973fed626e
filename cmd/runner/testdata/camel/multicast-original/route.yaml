- route:
    from:
      uri: direct:in
      steps:
      - multicast:
          aggregationStrategy: '#class:org.apache.camel.processor.aggregate.UseOriginalAggregationStrategy'
          steps:
          - to: direct:a
          - filter:
              simple: ${body} == 'bad'
              steps:
              - throwException:
                  exceptionType: java.lang.IllegalArgumentException
                  message: boom
      - to: mock:out
- from:
    uri: direct:a
    steps:
    - setBody:
        simple: A${body}
    - setHeader:
        name: via
        constant: a
    - setProperty:
        name: p
        constant: a
    - setVariable:
        name: v
        constant: a
    - to: mock:a
