- errorHandler:
    deadLetterChannel:
      deadLetterUri: mock:dead
      redeliveryPolicy:
        maximumRedeliveries: '1'
        redeliveryDelay: '1'
- route:
    from:
      uri: direct:in
      steps:
      - doTry:
          steps:
          - to: mock:try
          - throwException:
              exceptionType: java.lang.IllegalArgumentException
              message: boom
          doCatch:
          - exception:
            - java.io.IOException
            steps:
            - to: mock:caught
      - to: mock:out
