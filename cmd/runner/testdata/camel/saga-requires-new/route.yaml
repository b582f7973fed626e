- from:
    uri: direct:in
    steps:
      - saga:
          compensation: direct:undo
          completion: direct:done
          option:
            - {key: what, constant: outer}
          steps:
            - to: direct:train
            - to: direct:hotel
- from:
    uri: direct:train
    steps:
      - saga:
          propagation: REQUIRES_NEW
          compensation: direct:undo
          completion: direct:done
          option:
            - {key: what, simple: "train ${body}"}
          steps:
            - filter: {simple: "${body} == 'train'", steps: [throwException: {exceptionType: java.lang.IllegalArgumentException, message: full}]}
- from:
    uri: direct:hotel
    steps:
      - saga:
          propagation: MANDATORY
          compensation: direct:undo
          completion: direct:done
          option:
            - {key: what, simple: "hotel ${body}"}
          steps:
            - filter: {simple: "${body} == 'hotel'", steps: [throwException: {exceptionType: java.lang.IllegalArgumentException, message: full}]}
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
