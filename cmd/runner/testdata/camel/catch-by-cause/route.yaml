- route:
    from:
      uri: direct:in
      steps:
      - doTry:
          steps:
          - convertBodyTo:
              type: Integer
          doCatch:
          - exception:
            - java.lang.NumberFormatException
            steps:
            - to: mock:number
          - exception:
            - java.lang.Exception
            steps:
            - to: mock:any
      - doTry:
          steps:
          - unmarshal:
              json: {}
          doCatch:
          - exception:
            - java.io.IOException
            steps:
            - setBody:
                constant: io
      - doTry:
          steps:
          - validate:
              simple: 'false'
          doCatch:
          - exception:
            - java.lang.RuntimeException
            steps:
            - to: mock:runtime
          - exception:
            - org.apache.camel.CamelException
            steps:
            - to: mock:camel
