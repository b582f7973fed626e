- from:
    uri: direct:in
    steps:
      - saga:
          compensation: direct:undo
          completion: direct:done
          option:
            - {key: what, constant: outer}
          completionMode: MANUAL
          timeout: 3000
          steps:
            - to: direct:train
      - removeHeader: {name: Long-Running-Action}
- from:
    uri: direct:train
    steps:
      - saga:
          propagation: MANDATORY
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
