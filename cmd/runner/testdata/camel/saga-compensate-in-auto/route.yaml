- from:
    uri: direct:trip
    steps:
      - saga:
          compensation: direct:undo
          completion: direct:done
          option:
            - {key: what, constant: outer}
          steps:
            - to: saga:compensate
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
