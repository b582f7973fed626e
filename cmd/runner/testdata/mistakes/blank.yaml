- from:
    uri: direct:blank
    steps:
      - wireTap:
          uri: mock:audit
          redact:
