- onException:
    exception:
    - java.lang.Exception
    handled:
      constant: 'true'
    steps:
    - to: mock:error
- route:
    from:
      uri: direct:in
      steps:
      - loadBalance:
          failoverLoadBalancer: {}
          steps:
          - throwException:
              exceptionType: java.lang.IllegalArgumentException
              message: boom
          - to: mock:second
      - to: mock:out
