- route:
    id: lab
    errorHandler: {deadLetterChannel: "store:dead"}
    from:
      uri: stream:in
      steps:
        - wireTap: {id: WT-1, uri: "store:audit", delivery: durable, redact: phi, messageId: {expr: body.id}}
        - validate: {expr: body.status == "final"}
        - to: store:originals
