- route:
    id: "{{env:MAIN}}" # and so a new consumer group for each turn
    from:
      uri: "{{scheme}}{{env:SOURCE}}"
      steps:
        - wireTap: {uri: "{{scheme}}{{env:TAP}}", delivery: "{{delivery:best-effort}}", redact: "{{redact:none}}"}
        - to: "{{scheme}}{{env:MAIN}}"
