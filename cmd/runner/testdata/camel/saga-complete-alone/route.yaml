- from:
    uri: direct:in
    steps:
      - to: saga:complete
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
