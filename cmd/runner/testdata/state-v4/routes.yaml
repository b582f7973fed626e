- route:
    id: lab
    errorHandler: {deadLetterChannel: "store:dead"}
    from:
      uri: stream:in
      steps:
        - wireTap:
            id: WT-1
            uri: store:audit
            delivery: durable
            redact: phi
            when: {expr: body.order != 3}
            keys: {order: {expr: body.order}, patient: {jsonpath: $.patientId}}
            keepAtLeast: "{{duty:100y}}"
        - wireTap: {id: WT-2, uri: "store:all", delivery: block}
        - validate: {expr: body.status == "final"}
        - log: passed ${jq(.order)}
