- route:
    id: main
    from:
      uri: direct:in
      steps:
      - step:
          id: s1
          steps:
          - setHeader:
              name: a
              simple: ${routeId}/${stepId}
      - to: direct:sub
      - choice:
          precondition: 'true'
          when:
          - simple: '{{fast:false}}'
            steps:
            - to: mock:fast
          otherwise:
            steps:
            - to: mock:slow
      - to:
          uri: mock:off
          disabled: 'true'
      - setExchangePattern: InOnly
      - setHeader:
          name: c
          simple: ${routeId} {{?none}}
- route:
    id: sub
    from:
      uri: direct:sub
      steps:
      - setHeader:
          name: b
          simple: ${routeId}/${fromRouteId}/${stepId}
