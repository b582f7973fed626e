- onCompletion:
    steps:
    - setHeader:
        name: done
        constant: y
    - setBody:
        constant: c
    - to: mock:done
- route:
    from:
      uri: direct:in
      steps:
      - setBody:
          constant: z
      - split:
          tokenize: ','
          steps:
          - to: mock:part
      - multicast:
          steps:
          - to: mock:m
