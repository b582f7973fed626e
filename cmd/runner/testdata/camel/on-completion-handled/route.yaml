- onException:
    exception:
    - java.lang.Exception
    handled:
      constant: 'true'
- onCompletion:
    onCompleteOnly: 'true'
    steps:
    - to: mock:complete
- onCompletion:
    onFailureOnly: 'true'
    steps:
    - to: mock:failure
- route:
    from:
      uri: direct:in
      steps:
      - filter:
          simple: ${body} == 'bad'
          steps:
          - throwException:
              exceptionType: java.lang.IllegalArgumentException
              message: boom
