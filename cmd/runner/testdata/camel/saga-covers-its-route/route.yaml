- from:
    uri: direct:in
    steps:
      - setBody: {simple: "${body} before"}
      - saga:
          compensation: direct:undo
          option:
            - {key: what, simple: "${body}"}
      - setBody: {simple: "${body} after"}
      - filter: {constant: true, steps: [throwException: {exceptionType: java.lang.IllegalArgumentException, message: full}]}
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
