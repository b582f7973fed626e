- route:
    from:
      uri: direct:in
      steps:
      - sample:
          samplePeriod: '5000'
      - to: mock:out
