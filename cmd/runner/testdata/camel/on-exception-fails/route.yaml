- onException:
    exception:
    - java.lang.IllegalArgumentException
    handled:
      constant: 'true'
    steps:
    - to: mock:first
    - throwException:
        exceptionType: java.io.IOException
        message: io
- onException:
    exception:
    - java.io.IOException
    handled:
      constant: 'true'
    steps:
    - to: mock:second
- route:
    from:
      uri: direct:in
      steps:
      - throwException:
          exceptionType: java.lang.IllegalArgumentException
          message: boom
