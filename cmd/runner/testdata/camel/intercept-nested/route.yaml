- intercept:
    steps:
    - to: mock:seen
- route:
    from:
      uri: direct:in
      steps:
      - filter:
          simple: 'true'
          steps:
          - setBody:
              constant: '1'
      - choice:
          when:
          - simple: 'true'
            steps:
            - setBody:
                constant: '2'
      - split:
          tokenize: ','
          steps:
          - setBody:
              constant: '3'
      - doTry:
          steps:
          - setBody:
              constant: '4'
          doFinally:
            steps:
            - setBody:
                constant: '5'
      - step:
          steps:
          - setBody:
              constant: '6'
      - pipeline:
          steps:
          - setBody:
              constant: '7'
      - multicast:
          steps:
          - setBody:
              constant: '8'
      - log: x
