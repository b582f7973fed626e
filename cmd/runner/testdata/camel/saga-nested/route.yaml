- from:
    uri: direct:in
    steps:
      - saga:
          compensation: direct:undo
          steps:
            - saga: {compensation: "direct:undo", option: [{key: what, simple: "${body}"}], steps: [setBody: {simple: "${body} a"}]}
            - saga: {compensation: "direct:undo", option: [{key: what, simple: "${body}"}], steps: [setBody: {simple: "${body} b"}]}
            - throwException: {exceptionType: java.lang.IllegalArgumentException, message: full}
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
