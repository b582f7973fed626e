- route:
    from:
      uri: direct:in
      steps:
      - loadBalance:
          stickyLoadBalancer:
            correlationExpression:
              header: k
          steps:
          - to: mock:a
          - to: mock:b
      - loadBalance:
          topicLoadBalancer: {}
          steps:
          - to: direct:b
          - to: mock:t
      - loadBalance:
          weightedLoadBalancer:
            roundRobin: 'true'
            distributionRatio: '3:1:2'
            distributionRatioDelimiter: ':'
          steps:
          - to: mock:x
          - to: mock:y
          - to: mock:z
- from:
    uri: direct:b
    steps:
    - setBody:
        simple: B${body}
    - to: mock:b
