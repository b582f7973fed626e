- from:
    uri: direct:in
    steps:
      - to: direct:train
      - saga:
          steps: [to: "direct:train"]
- from:
    uri: direct:train
    steps:
      - saga:
          propagation: SUPPORTS
          compensation: direct:undo
          completion: direct:done
          option:
            - {key: what, simple: "train ${body}"}
          steps:
            - filter: {simple: "${body} == 'train'", steps: [throwException: {exceptionType: java.lang.IllegalArgumentException, message: full}]}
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
