- route:
    from:
      uri: direct:in
      steps:
      - throttle:
          constant: '1'
          timePeriodMillis: '5000'
          rejectExecution: 'true'
          correlationExpression:
            header: k
      - to: mock:out
