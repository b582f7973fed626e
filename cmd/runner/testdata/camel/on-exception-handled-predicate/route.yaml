- onException:
    exception:
    - java.lang.Exception
    handled:
      simple: ${header.h} == 1
    steps:
    - transform:
        constant: sorry
- route:
    from:
      uri: direct:in
      steps:
      - throwException:
          exceptionType: java.lang.IllegalArgumentException
          message: boom
