- onException:
    exception:
    - java.lang.Exception
    handled:
      constant: 'true'
    steps:
    - setBody:
        constant: sorry
- route:
    from:
      uri: direct:in
      steps:
      - multicast:
          steps:
          - filter:
              simple: ${body} == 'bad'
              steps:
              - throwException:
                  exceptionType: java.lang.IllegalArgumentException
                  message: boom
          - filter:
              simple: ${body} == 'last'
              steps:
              - throwException:
                  exceptionType: java.lang.IllegalArgumentException
                  message: boom
      - to: mock:out
