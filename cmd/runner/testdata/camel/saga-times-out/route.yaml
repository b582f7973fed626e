- from:
    uri: direct:trip
    steps:
      - saga:
          compensation: direct:undo
          completion: direct:done
          option:
            - {key: what, constant: outer}
          timeout: 3000
          steps:
            - to: direct:train
            - delay: {constant: 5000, asyncDelayed: false}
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
- from:
    uri: direct:in
    steps:
      - doTry:
          steps: [to: "direct:trip"]
          doCatch: [{exception: [java.lang.IllegalStateException], steps: [setBody: {constant: illegal state}]}]
          doFinally: {steps: [removeHeader: {name: Long-Running-Action}]}
