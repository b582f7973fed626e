- route:
    from:
      uri: direct:in
      steps:
      - choice:
          when:
          - header: a
            steps:
            - choice:
                when:
                - simple: ${header.a} == 'x'
                  steps:
                  - stop: {}
                otherwise:
                  steps:
                  - to: mock:inner
          - constant: 'false'
            steps:
            - to: mock:never
          - exchangeProperty: p
            steps:
            - to: mock:never
          otherwise:
            steps:
            - to: mock:other
      - to: mock:out
