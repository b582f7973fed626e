- route:
    from:
      uri: direct:in
      steps:
      - loadBalance:
          failoverLoadBalancer:
            exception:
            - java.io.IOException
          steps:
          - filter:
              simple: ${body} == 'bad'
              steps:
              - throwException:
                  exceptionType: java.lang.IllegalArgumentException
                  message: boom
          - to: mock:never
      - loadBalance:
          failoverLoadBalancer:
            roundRobin: 'true'
            maximumFailoverAttempts: '1'
          steps:
          - to: direct:fail
          - to: direct:b
          - to: direct:fail
          - to: direct:fail
      - to: mock:out
- from:
    uri: direct:b
    steps:
    - setBody:
        simple: B${body}
    - to: mock:b
- from:
    uri: direct:fail
    steps:
    - setBody:
        simple: F${body}
    - setHeader:
        name: f
        constant: f
    - throwException:
        exceptionType: java.lang.IllegalArgumentException
        message: boom
