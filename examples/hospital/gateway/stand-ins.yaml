# These routes simulate the laboratory and the FHIR server, so that the example runs by itself.
- route:
    id: laboratory
    from:
      uri: file:{{results}}?noop=true
      steps:
        - to: mllp:{{mllp}}?caFile={{certFile}}
        - log: The gateway answers ${header.CamelMllpAcknowledgementType}
- route:
    id: tokens
    from:
      uri: platform-http:/token?host=127.0.0.1&port={{port}}&authUsername=gateway&authPassword={{clientSecret}}
      steps:
        - setHeader: {name: Content-Type, constant: application/json}
        - setBody: {constant: '{"access_token": "for-this-example", "token_type": "Bearer", "expires_in": 300}'}
- route:
    id: fhir
    from:
      uri: platform-http:/fhir?host=127.0.0.1&port={{port}}&authBearerToken=for-this-example
      steps:
        - split:
            jq: "[.entry[].resource]"
            steps: [to: "stream:out"]
