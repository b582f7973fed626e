- from:
    uri: stream:in
    steps:
      - setHeader: {name: size, expr: len(body)}
      - wireTap:
          id: WT-1
          uri: file:out?fileName=copies&fileExist=Append
          delivery: durable
          redact: pii
          steps:
            - setBody:
                expr: 'join([string(int(body.n ?? {{fallback:nil}})), body.patientId, string(headers.size + 1), headers.tap_id], " ") + "\n"'
