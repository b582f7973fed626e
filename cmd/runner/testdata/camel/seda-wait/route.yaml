- route:
    from:
      uri: direct:in
      steps:
      - to: seda:q?waitForTaskToComplete=Always
      - to: mock:always
      - to:
          uri: seda:q
          pattern: InOut
      - to: mock:inout
      - to: seda:q
      - to: mock:out
- from:
    uri: seda:q
    steps:
    - setBody:
        simple: q${body}
    - filter:
        simple: ${body} == 'bad'
        steps:
        - throwException:
            exceptionType: java.lang.IllegalArgumentException
            message: boom
