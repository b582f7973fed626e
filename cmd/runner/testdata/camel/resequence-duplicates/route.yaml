- route:
    from:
      uri: direct:in
      steps:
      - resequence:
          simple:
            expression: ${header.n}
            resultType: Integer
          batchConfig:
            batchTimeout: '300'
            allowDuplicates: 'true'
            ignoreInvalidExchanges: 'true'
          steps:
          - to: mock:out
