# The Kamelets of Camel's catalogue that Sakia has the components for, with the properties that it supports.
- routeTemplate:
    id: timer-source
    parameters: [{name: message}, {name: period, defaultValue: 1000}, {name: contentType, defaultValue: text/plain}, {name: repeatCount, defaultValue: 0}]
    from:
      uri: timer:tick?period={{period}}&repeatCount={{repeatCount}}
      steps: [setBody: {constant: "{{message}}"}, setHeader: {name: Content-Type, constant: "{{contentType}}"}, to: "kamelet:sink"]
- routeTemplate:
    id: cron-source
    parameters: [{name: schedule}, {name: message}]
    from: {uri: "cron:tick?schedule={{schedule}}", steps: [setBody: {constant: "{{message}}"}, to: "kamelet:sink"]}
- routeTemplate:
    id: webhook-source
    parameters: [{name: subpath, defaultValue: webhook}]
    from: {uri: "platform-http:/{{subpath}}", steps: [to: "kamelet:sink"]}
- routeTemplate:
    id: http-source
    parameters: [{name: url}, {name: period, defaultValue: 10000}, {name: contentType, defaultValue: application/json}]
    from:
      uri: timer:tick?period={{period}}
      steps: [setHeader: {name: Accept, constant: "{{contentType}}"}, to: "{{url}}", to: "kamelet:sink"]
- routeTemplate:
    id: http-sink
    parameters: [{name: url}, {name: method, defaultValue: POST}]
    from: {uri: "kamelet:source", steps: [removeHeaders: {pattern: CamelHttp*}, to: "{{url}}?httpMethod={{method}}"]}
- routeTemplate:
    id: log-sink
    parameters: &log [{name: loggerName, defaultValue: log-sink}, {name: level, defaultValue: INFO}, {name: showHeaders, defaultValue: false}, {name: showBody, defaultValue: true}]
    from: &logging {uri: "kamelet:source", steps: [to: "log:{{loggerName}}?level={{level}}&showHeaders={{showHeaders}}&showBody={{showBody}}"]}
- routeTemplate: {id: log-action, parameters: *log, from: *logging}
- routeTemplate:
    id: kafka-source
    parameters: &kafka
      - {name: topic}
      - {name: bootstrapServers}
      - {name: consumerGroup, defaultValue: ""}
      - {name: autoOffsetReset, defaultValue: latest}
      - {name: securityProtocol, defaultValue: ""}
      - {name: saslMechanism, defaultValue: ""}
      - {name: saslUsername, defaultValue: ""}
      - {name: saslPassword, defaultValue: ""}
    from: &fromKafka
      uri: kafka:{{topic}}?groupId={{?consumerGroup}}&autoOffsetReset={{autoOffsetReset}}
      parameters: &cluster
        brokers: "{{bootstrapServers}}"
        securityProtocol: "{{?securityProtocol}}"
        saslMechanism: "{{?saslMechanism}}"
        saslUsername: "{{?saslUsername}}"
        saslPassword: "{{?saslPassword}}"
      steps: [to: "kamelet:sink"]
- routeTemplate:
    id: kafka-sink
    parameters: *kafka
    from: &toKafka
      uri: kamelet:source
      steps:
        - filter: {expr: headers.key != nil, steps: [setHeader: {name: kafka.KEY, header: key}]}
        - to: {uri: "kafka:{{topic}}", parameters: *cluster}
- routeTemplate: {id: kafka-not-secured-source, parameters: *kafka, from: *fromKafka}
- routeTemplate: {id: kafka-not-secured-sink, parameters: *kafka, from: *toKafka}
- routeTemplate:
    id: postgresql-source
    parameters: &postgres
      [{name: serverName}, {name: serverPort, defaultValue: 5432}, {name: username}, {name: password}, {name: databaseName}, {name: query},
       {name: consumedQuery, defaultValue: ""}, {name: delay, defaultValue: 500}]
    from:
      uri: sql
      parameters: &database
        query: "{{query}}"
        dataSource: postgres://{{serverName}}:{{serverPort}}/{{databaseName}}
        username: "{{username}}"
        password: "{{password}}"
        onConsume: "{{?consumedQuery}}"
        delay: "{{delay}}"
      steps: [to: "kamelet:sink"]
- routeTemplate: {id: postgresql-sink, parameters: *postgres, from: {uri: "kamelet:source", steps: [to: {uri: sql, parameters: *database}]}}
- routeTemplate:
    id: jms-amqp-10-source
    parameters: &jms [{name: remoteURI}, {name: destinationName}, {name: destinationType, defaultValue: queue}]
    from: {uri: &destination "jms:{{destinationType}}:{{destinationName}}?brokerURL={{remoteURI}}", steps: [to: "kamelet:sink"]}
- routeTemplate: {id: jms-amqp-10-sink, parameters: *jms, from: {uri: "kamelet:source", steps: [to: *destination]}}
- routeTemplate:
    id: aws-sqs-source
    parameters: &sqs
      - {name: queueNameOrArn}
      - {name: autoCreateQueue, defaultValue: false}
      - &region {name: region}
      - &accessKey {name: accessKey, defaultValue: ""}
      - &secretKey {name: secretKey, defaultValue: ""}
      - &defaults {name: useDefaultCredentialsProvider, defaultValue: false}
      - &override {name: overrideEndpoint, defaultValue: false}
      - &endpoint {name: uriEndpointOverride, defaultValue: ""}
    from:
      uri: &queue aws2-sqs:{{queueNameOrArn}}?autoCreateQueue={{autoCreateQueue}}
      parameters: &aws {region: "{{region}}", accessKey: "{{?accessKey}}", secretKey: "{{?secretKey}}", uriEndpointOverride: "{{?uriEndpointOverride}}"}
      steps: [to: "kamelet:sink"]
- routeTemplate: {id: aws-sqs-sink, parameters: *sqs, from: {uri: "kamelet:source", steps: [to: {uri: *queue, parameters: *aws}]}}
- routeTemplate:
    id: aws-sns-sink
    parameters: [{name: topicNameOrArn}, {name: autoCreateTopic, defaultValue: false}, *region, *accessKey, *secretKey, *defaults, *override, *endpoint]
    from: {uri: "kamelet:source", steps: [to: {uri: "aws2-sns:{{topicNameOrArn}}?autoCreateTopic={{autoCreateTopic}}", parameters: *aws}]}
- routeTemplate:
    id: aws-kinesis-firehose-sink
    parameters: [{name: streamName}, *region, *accessKey, *secretKey, *defaults, *override, *endpoint]
    from: {uri: "kamelet:source", steps: [to: {uri: "aws2-kinesis-firehose:{{streamName}}", parameters: *aws}]}
- routeTemplate:
    id: aws-s3-source
    parameters: &s3
      [{name: bucketNameOrArn}, {name: prefix, defaultValue: ""}, {name: keyName, defaultValue: ""}, {name: deleteAfterRead, defaultValue: true},
       {name: forcePathStyle, defaultValue: false}, *region, *accessKey, *secretKey, *defaults, *override, *endpoint]
    from:
      uri: &bucket aws2-s3:{{bucketNameOrArn}}?prefix={{?prefix}}&keyName={{?keyName}}&deleteAfterRead={{deleteAfterRead}}&forcePathStyle={{forcePathStyle}}
      parameters: *aws
      steps: [to: "kamelet:sink"]
- routeTemplate: {id: aws-s3-sink, parameters: *s3, from: {uri: "kamelet:source", steps: [to: {uri: *bucket, parameters: *aws}]}}
- routeTemplate:
    id: azure-storage-blob-source
    parameters: &blob [{name: accountName}, {name: containerName}, {name: accessKey, defaultValue: ""}, {name: deleteAfterRead, defaultValue: false}]
    from:
      uri: &container azure-storage-blob:{{accountName}}/{{containerName}}?accessKey={{?accessKey}}&deleteAfterRead={{deleteAfterRead}}
      steps: [to: "kamelet:sink"]
- routeTemplate: {id: azure-storage-blob-sink, parameters: *blob, from: {uri: "kamelet:source", steps: [to: *container]}}
- routeTemplate:
    id: azure-servicebus-source
    parameters: &bus [{name: topicOrQueueName}, {name: connectionString}, {name: serviceBusType, defaultValue: queue}, {name: subscriptionName, defaultValue: ""}]
    from:
      uri: &entity azure-servicebus:{{topicOrQueueName}}?connectionString={{connectionString}}&serviceBusType={{serviceBusType}}&subscriptionName={{?subscriptionName}}
      steps: [to: "kamelet:sink"]
- routeTemplate: {id: azure-servicebus-sink, parameters: *bus, from: {uri: "kamelet:source", steps: [to: *entity]}}
