- route:
    id: "{{env:MAIN}}" # the ID is also the consumer group, so each run gets a new group
    from:
      uri: "{{scheme}}{{env:SOURCE}}"
      steps:
        - wireTap: {uri: "{{scheme}}{{env:TAP}}", delivery: "{{delivery:best-effort}}", redact: "{{redact:none}}"}
        - to: "{{scheme}}{{env:MAIN}}"
