- route:
    from:
      uri: direct:in
      steps:
      - to: seda:q?multipleConsumers=true
- route:
    id: one
    from:
      uri: seda:q?multipleConsumers=true
      steps:
      - setBody:
          constant: z
      - to: mock:one
- route:
    id: two
    from:
      uri: seda:q?multipleConsumers=true
      steps:
      - to: mock:two
