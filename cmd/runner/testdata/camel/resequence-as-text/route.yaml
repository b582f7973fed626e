- route:
    from:
      uri: direct:in
      steps:
      - resequence:
          header: n
          batchConfig:
            batchSize: '5'
            batchTimeout: '300'
          steps:
          - to: mock:out
      - to: mock:after
