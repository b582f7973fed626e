- beans:
  - name: join
    type: org.apache.camel.processor.aggregate.StringAggregationStrategy
    properties:
      delimiter: +
- route:
    from:
      uri: direct:in
      steps:
      - multicast:
          parallelProcessing: 'true'
          timeout: '200'
          aggregationStrategy: join
          steps:
          - pipeline:
              steps:
              - delay:
                  constant: '2000'
              - to: direct:a
          - to: direct:b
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
- from:
    uri: direct:b
    steps:
    - setBody:
        simple: B${body}
    - to: mock:b
