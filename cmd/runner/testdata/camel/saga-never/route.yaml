- from:
    uri: direct:in
    steps:
      - saga:
          compensation: direct:undo
          completion: direct:done
          option:
            - {key: what, constant: outer}
          steps:
            - to: direct:plain
- from:
    uri: direct:plain
    steps:
      - saga: {propagation: NEVER, steps: [log: no]}
- from:
    uri: direct:undo
    steps:
      - removeHeader: {name: Long-Running-Action}
      - to: mock:undone
- from:
    uri: direct:done
    steps:
      - removeHeader: {name: Long-Running-Action}
      - to: mock:done
