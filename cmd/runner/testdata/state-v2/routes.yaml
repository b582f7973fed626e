- from:
    uri: stream:in
    steps:
      - to: store:audit?sealKey={{sealKey:}}&sealTo={{sealTo:}}
      - to: store:audit?encrypt=true
      - to: lake:lake?format=ndjson
      - deadline: {key: {expr: body.id}, start: {expr: body.total > 0}, end: {expr: body.total == 0}, within: 1m, <<: &common {time: {expr: body.at}, grace: "{{grace:1s}}", steps: [to: "stream:out"]}}
      - anomaly: {sender: {expr: body.id}, <<: *common}
      - wireTap: {uri: "stream:out", delivery: block, summary: {value: {expr: body.total}, time: {expr: body.at}, grace: "{{grace:1s}}"}}
