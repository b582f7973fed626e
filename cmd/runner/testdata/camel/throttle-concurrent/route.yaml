- route:
    from:
      uri: direct:in
      steps:
      - throttle:
          mode: ConcurrentRequests
          constant: '1'
      - delay:
          header: 'no'
      - to: mock:out
