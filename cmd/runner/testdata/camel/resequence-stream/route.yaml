- route:
    from:
      uri: direct:in
      steps:
      - resequence:
          header: n
          streamConfig:
            timeout: '300'
            deliveryAttemptInterval: '20'
            rejectOld: 'true'
          steps:
          - to: mock:out
      - delay:
          header: wait
