- route:
    id: orders
    from:
      uri: kafka:{{topic}}?grupId=billing&saslPassword=hunter2
      steps:
        - wireTap:
            uri: kafak:audit
            delivery: always
            sample: 10
            redact: hipaa
            when: {expr: bdy.total > 1}
            ownr: compliance
        - setHeadr: {name: a, constant: b}
        - setHeader: {name: a}
        - filter:
            simple: ${header.n} > 5
            steps:
              - to: direct:{{topik}}
        - to: {{topic}}
        - to: amqp://user:hunter2@localhost/orders
        - to:
            uri: file
            parameters: {directoryName: out, fileExists: Append}
        - toD: ${header.uri}
        - log: ${bdy}
        - bean: {ref: audit}
        - transform: {groovy: body}
        - process: {ref: enrich}
        - to: timer:tick
        - to: mock:{{loop}}
        - split:
          tokenize: ","
- from:
    uri: log:out
- form: {}
- errorHandler:
    deadLetterChannel:
      deadLetterUri: seda:dead?sise=1
      redeliveryPolicy: {maximumRedeliveries: many}
