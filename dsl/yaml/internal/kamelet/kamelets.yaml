# The Kamelets from Camel's catalogue for which Sakia has the components.
#
# Properties are declared in this notation:
#
#   - NAME is required.
#   - NAME? is optional.
#   - NAME=a has the default a.
#   - NAME==a|b accepts only the listed values, because Sakia cannot honour any other. The first is the default.
#
# The step "process: built-in" runs the Kamelet's Go implementation: see Action in actions.go.

timer-source:
  properties: [message period=1000 contentType=text/plain repeatCount=0]
  from:
    uri: timer:tick?period={{period}}&repeatCount={{repeatCount}}
    steps: [setBody: {constant: "{{message}}"}, setHeader: {name: Content-Type, constant: "{{contentType}}"}, &sink {to: "kamelet:sink"}]
cron-source:
  properties: [schedule message]
  from: {uri: "cron:tick?schedule={{schedule}}", steps: [setBody: {constant: "{{message}}"}, *sink]}
counter-source:
  properties: [period=1000 start=1 numbers=0]
  from:
    uri: timer:counter?period={{period}}&repeatCount={{numbers}}
    steps: [setBody: {expr: "properties.CamelTimerCounter - 1 + {{start}}"}, setHeader: {name: Content-Type, constant: text/plain}, *sink]
log-sink:
  properties:
    - loggerName=log-sink
    - &log level=INFO showHeaders=false showBody=true showProperties=false showAllProperties=false logMask==false
      marker? multiline? showBodyType? showExchangePattern? showStreams? showCachedStreams?
  from: &logging
    uri: kamelet:source
    steps:
      - to:
          uri: log:{{loggerName}}?level={{level}}&showHeaders={{showHeaders}}&showBody={{showBody}}
          parameters: {showProperties: "{{showProperties}}", showAllProperties: "{{showAllProperties}}"}
log-action: {properties: [loggerName=log-action, *log], from: *logging}

webhook-source:
  properties: [subpath=webhook]
  from: {uri: "platform-http:/{{subpath}}", steps: [*sink]}
http-source: &httpSource
  properties:
    - url period=10000 contentType=application/json
    - &login authMethod? authenticationPreemptive? authUsername? authPassword? oauth2ClientId? oauth2ClientSecret? oauth2TokenEndpoint? oauth2Scope?
  from:
    uri: timer:tick?period={{period}}
    steps:
      - setHeader: {name: Accept, constant: "{{contentType}}"}
      - to:
          uri: "{{url}}"
          parameters: &credentials
            authMethod: "{{?authMethod}}"
            authUsername: "{{?authUsername}}"
            authPassword: "{{?authPassword}}"
            oauth2ClientId: "{{?oauth2ClientId}}"
            oauth2ClientSecret: "{{?oauth2ClientSecret}}"
            oauth2TokenEndpoint: "{{?oauth2TokenEndpoint}}"
            oauth2Scope: "{{?oauth2Scope}}"
      - *sink
http-sink: &httpSink
  properties: [url method=POST, *login]
  from: {uri: "kamelet:source", steps: [removeHeaders: {pattern: CamelHttp*}, to: {uri: "{{url}}?httpMethod={{method}}", parameters: *credentials}]}
http-secured-source: *httpSource
http-secured-sink: *httpSink
# These two sources are included because Camel's tutorials use them.
chuck-norris-source:
  properties: [period=10000]
  from:
    uri: timer:chuck?period={{period}}
    steps: [to: "https://api.chucknorris.io/jokes/random", removeHeaders: "*", setBody: {jsonpath: $.value}, *sink]
beer-source:
  properties: [period=5000]
  from: {uri: "timer:beer?period={{period}}", steps: [to: "https://random-data-api.com/api/v2/beers", removeHeaders: "*", *sink]}

# The commit properties and deserializeHeaders are accepted and ignored. Sakia commits according to the route's outcome,
# and expressions always see headers as text.
kafka-source: &kafkaSource
  properties: &kafka
    - topic bootstrapServers consumerGroup? autoOffsetReset=latest topicIsPattern==false
      autoCommitEnable? allowManualCommit? deserializeHeaders? pollOnError==ERROR_HANDLER|RETRY|RECONNECT
      saslAuthType==NONE|PLAIN|SCRAM_SHA_256|SCRAM_SHA_512|SSL|OAUTH|AWS_MSK_IAM securityProtocol? saslMechanism? saslUsername? saslPassword? user? password?
      oauthClientId? oauthClientSecret? oauthTokenEndpointUri? oauthScope?
      sslTruststoreLocation? sslTruststorePassword? sslKeystoreLocation? sslKeystorePassword? sslKeyPassword?
  from:
    uri: kafka:{{topic}}?groupId={{?consumerGroup}}&autoOffsetReset={{autoOffsetReset}}
    parameters: &cluster
      brokers: "{{bootstrapServers}}"
      securityProtocol: "{{?securityProtocol}}"
      saslMechanism: "{{?saslMechanism}}"
      saslUsername: "{{?saslUsername}}"
      saslPassword: "{{?saslPassword}}"
      oauthClientId: "{{?oauthClientId}}"
      oauthClientSecret: "{{?oauthClientSecret}}"
      oauthTokenEndpointUri: "{{?oauthTokenEndpointUri}}"
      oauthScope: "{{?oauthScope}}"
      sslTruststoreLocation: "{{?sslTruststoreLocation}}"
      sslTruststorePassword: "{{?sslTruststorePassword}}"
      sslKeystoreLocation: "{{?sslKeystoreLocation}}"
      sslKeystorePassword: "{{?sslKeystorePassword}}"
      sslKeyPassword: "{{?sslKeyPassword}}"
    steps: [*sink]
kafka-sink: &kafkaSink
  properties: *kafka
  from:
    uri: kamelet:source
    steps:
      - filter: {expr: headers.key != nil, steps: [setHeader: {name: kafka.KEY, header: key}]}
      - to: {uri: "kafka:{{topic}}", parameters: *cluster}
kafka-not-secured-source: *kafkaSource
kafka-not-secured-sink: *kafkaSink
kafka-scram-source: *kafkaSource
kafka-scram-sink: *kafkaSink
kafka-ssl-source: *kafkaSource
kafka-ssl-sink: *kafkaSink
kafka-manual-commit-action: {from: &builtIn {uri: "kamelet:source", steps: [process: built-in]}}

postgresql-source:
  properties: &postgres ["serverName serverPort? port=5432 username password databaseName query consumedQuery? delay=500"]
  from:
    uri: sql
    parameters: &database
      query: "{{query}}"
      dataSource: postgres://{{serverName}}:{{serverPort}}/{{databaseName}}
      username: "{{username}}"
      password: "{{password}}"
      onConsume: "{{?consumedQuery}}"
      delay: "{{delay}}"
    steps: [*sink]
postgresql-sink: {properties: *postgres, from: {uri: "kamelet:source", steps: [to: {uri: sql, parameters: *database}]}}

jms-amqp-10-source:
  properties: &amqp10 [remoteURI destinationName destinationType=queue]
  from: {uri: &destination "jms:{{destinationType}}:{{destinationName}}?brokerURL={{remoteURI}}", steps: [*sink]}
jms-amqp-10-sink: {properties: *amqp10, from: {uri: "kamelet:source", steps: [to: *destination]}}
jms-apache-artemis-source: &artemisSource
  properties: &artemis
    ["brokerURL destinationName destinationType=queue username? password? maxSessionsPerConnection? maxIdleSessionsPerConnection? connectionIdleTimeout?"]
  from:
    uri: &address jms:{{destinationType}}:{{destinationName}}?brokerURL={{brokerURL}}&username={{?username}}&password={{?password}}
    steps: [*sink]
jms-apache-artemis-sink: &artemisSink {properties: *artemis, from: {uri: "kamelet:source", steps: [to: *address]}}
jms-pooled-apache-artemis-source: *artemisSource
jms-pooled-apache-artemis-sink: *artemisSink
spring-rabbitmq-source:
  properties: [&rabbit "host port exchangeName routingKey? queues? username? password? vhost=/ protocol==amqp|amqps", autoDeclare=false]
  from:
    uri: rabbitmq:{{exchangeName}}?autoDeclare={{autoDeclare}}
    parameters: &exchange {url: "{{url}}", routingKey: "{{?routingKey}}", queues: "{{?queues}}"}
    steps: [*sink]
spring-rabbitmq-sink:
  properties: [*rabbit, autoDeclareProducer=false]
  from: {uri: "kamelet:source", steps: [to: {uri: "rabbitmq:{{exchangeName}}?autoDeclareProducer={{autoDeclareProducer}}", parameters: *exchange}]}
mqtt5-source:
  properties: [&mqtt "topic brokerUrl username? password?", clientId=mqtt-source]
  from:
    uri: paho-mqtt5:{{topic}}?clientId={{clientId}}
    parameters: &broker {brokerUrl: "{{brokerUrl}}", userName: "{{?username}}", password: "{{?password}}"}
    steps: [*sink]
mqtt5-sink: {properties: [*mqtt], from: {uri: "kamelet:source", steps: [to: {uri: "paho-mqtt5:{{topic}}", parameters: *broker}]}}
nats-source:
  properties: &nats ["topic servers jetstreamEnabled==true jetstreamName? jetstreamAsync?"]
  from: {uri: &subject "nats:{{topic}}?servers={{servers}}&jetstreamName={{?jetstreamName}}", steps: [*sink]}
nats-sink: {properties: *nats, from: {uri: "kamelet:source", steps: [to: *subject]}}

sftp-source:
  properties:
    - &sftp connectionHost connectionPort=22 directoryName username? password? privateKeyFile? privateKeyPassphrase? knownHostsFile?
      passiveMode? binary? strictHostKeyChecking==yes|true useUserKnownHostsFile==true autoCreate==true
    - recursive=false delete=false idempotent?
  from:
    uri: sftp:{{connectionHost}}:{{connectionPort}}/{{directoryName}}?recursive={{recursive}}&delete={{delete}}
    parameters: &ssh
      username: "{{?username}}"
      password: "{{?password}}"
      privateKeyFile: "{{?privateKeyFile}}"
      privateKeyPassphrase: "{{?privateKeyPassphrase}}"
      knownHostsFile: "{{?knownHostsFile}}"
    steps: [setHeader: {name: file, header: CamelFileName}, setHeader: {name: ce-file, header: CamelFileName}, *sink]
sftp-sink:
  properties: [*sftp, fileExist=Suffix]
  from:
    uri: kamelet:source
    steps:
      - setHeader: {name: CamelFileName, expr: 'headers.file ?? headers["ce-file"] ?? headers.CamelFileName'}
      - to: {uri: "sftp:{{connectionHost}}:{{connectionPort}}/{{directoryName}}?fileExist={{fileExist}}", parameters: *ssh}
mail-sink:
  properties: ["connectionHost connectionPort=25 username password from to subject?"]
  from:
    uri: kamelet:source
    steps: [to: "smtp:{{connectionHost}}:{{connectionPort}}?username={{username}}&password={{password}}&from={{from}}&to={{to}}&subject={{?subject}}"]

aws-sqs-source:
  properties:
    - &sqs queueNameOrArn autoCreateQueue=false
    - &account region accessKey? secretKey? sessionToken? uriEndpointOverride? overrideEndpoint?
      useDefaultCredentialsProvider? useSessionCredentials? useProfileCredentialsProvider==false
    - deleteAfterRead==true waitTimeSeconds? visibilityTimeout? delay? greedy? maxMessagesPerPoll?
  from:
    uri: aws2-sqs:{{queueNameOrArn}}?autoCreateQueue={{autoCreateQueue}}&waitTimeSeconds={{?waitTimeSeconds}}&visibilityTimeout={{?visibilityTimeout}}
    parameters: &aws
      region: "{{region}}"
      accessKey: "{{?accessKey}}"
      secretKey: "{{?secretKey}}"
      sessionToken: "{{?sessionToken}}"
      uriEndpointOverride: "{{?uriEndpointOverride}}"
    steps: [*sink]
aws-sqs-sink:
  properties: [*sqs, *account]
  from: {uri: "kamelet:source", steps: [to: {uri: "aws2-sqs:{{queueNameOrArn}}?autoCreateQueue={{autoCreateQueue}}", parameters: *aws}]}
aws-sqs-fifo-sink:
  properties: [*sqs, *account, contentBasedDeduplication==false]
  from:
    uri: kamelet:source
    steps:
      - setHeader: {name: CamelAwsSqsMessageGroupId, expr: 'headers.group ?? headers["ce-group"]'}
      - to: {uri: "aws2-sqs:{{queueNameOrArn}}?autoCreateQueue={{autoCreateQueue}}", parameters: *aws}
aws-sns-sink:
  properties: [topicNameOrArn autoCreateTopic=false, *account]
  from: {uri: "kamelet:source", steps: [to: {uri: "aws2-sns:{{topicNameOrArn}}?autoCreateTopic={{autoCreateTopic}}", parameters: *aws}]}
aws-kinesis-firehose-sink:
  properties: [streamName, *account]
  from: {uri: "kamelet:source", steps: [to: {uri: "aws2-kinesis-firehose:{{streamName}}", parameters: *aws}]}
aws-eventbridge-sink:
  properties: ["eventbusNameOrArn eventSource? detailType?", *account]
  from:
    uri: kamelet:source
    steps: [to: {uri: "aws2-eventbridge:{{eventbusNameOrArn}}?source={{?eventSource}}&detailType={{?detailType}}", parameters: *aws}]
aws-s3-source:
  properties: &s3
    ["bucketNameOrArn prefix? keyName? deleteAfterRead=true forcePathStyle=false delay? autoCreateBucket==false moveAfterRead==false ignoreBody==false maxMessagesPerPoll?", *account]
  from:
    uri: &bucket aws2-s3:{{bucketNameOrArn}}?prefix={{?prefix}}&keyName={{?keyName}}&deleteAfterRead={{deleteAfterRead}}&forcePathStyle={{forcePathStyle}}&delay={{?delay}}
    parameters: *aws
    steps: [*sink]
aws-s3-sink: {properties: *s3, from: {uri: "kamelet:source", steps: [to: {uri: *bucket, parameters: *aws}]}}
minio-source:
  properties: &minio ["bucketName endpoint accessKey secretKey keyName? deleteAfterRead=true autoCreateBucket==false"]
  from:
    uri: &store aws2-s3:{{bucketName}}?uriEndpointOverride={{endpoint}}&accessKey={{accessKey}}&secretKey={{secretKey}}&keyName={{?keyName}}&deleteAfterRead={{deleteAfterRead}}&forcePathStyle=true&region=us-east-1
    steps: [*sink]
minio-sink:
  properties: *minio
  from: {uri: "kamelet:source", steps: [setHeader: {name: CamelAwsS3Key, expr: 'headers.file ?? headers["ce-file"]'}, to: *store]}
azure-storage-blob-source:
  properties: &blob ["accountName containerName accessKey? deleteAfterRead=false delay? credentialType==SHARED_ACCOUNT_KEY|AZURE_IDENTITY"]
  from:
    uri: &container azure-storage-blob:{{accountName}}/{{containerName}}?accessKey={{?accessKey}}&deleteAfterRead={{deleteAfterRead}}&delay={{?delay}}
    steps: [*sink]
azure-storage-blob-sink: {properties: *blob, from: {uri: "kamelet:source", steps: [to: *container]}}
azure-servicebus-source:
  properties: &bus ["topicOrQueueName connectionString serviceBusType=queue subscriptionName? serviceBusReceiveMode==PEEK_LOCK credentialType==CONNECTION_STRING"]
  from:
    uri: &entity azure-servicebus:{{topicOrQueueName}}?connectionString={{connectionString}}&serviceBusType={{serviceBusType}}&subscriptionName={{?subscriptionName}}
    steps: [*sink]
azure-servicebus-sink: {properties: *bus, from: {uri: "kamelet:source", steps: [to: *entity]}}

delay-action: {properties: [milliseconds], from: {uri: "kamelet:source", steps: [delay: {constant: "{{milliseconds}}"}]}}
throttle-action:
  properties: [messages timePeriod=1000]
  from: {uri: "kamelet:source", steps: [throttle: {constant: "{{messages}}", timePeriodMillis: "{{timePeriod}}"}]}
set-body-action: {properties: [value], from: {uri: "kamelet:source", steps: [setBody: {simple: "{{value}}"}]}}
insert-header-action: {properties: [name value], from: {uri: "kamelet:source", steps: [setHeader: {name: "{{name}}", simple: "{{value}}"}]}}
drop-header-action: {properties: [name], from: {uri: "kamelet:source", steps: [removeHeader: "{{name}}"]}}
drop-headers-action:
  properties: ["pattern excludePattern?"]
  from: {uri: "kamelet:source", steps: [removeHeaders: {pattern: "{{pattern}}", excludePattern: "{{excludePattern}}"}]}
set-kafka-key-action:
  properties: [headerName forceHeaderDeletion=false]
  from:
    uri: kamelet:source
    steps: [setHeader: {name: kafka.KEY, header: "{{headerName}}"}, filter: {constant: "{{forceHeaderDeletion}}", steps: [removeHeader: "{{headerName}}"]}]
json-deserialize-action: {from: {uri: "kamelet:source", steps: [unmarshal: {json: {}}, removeHeader: Content-Type]}}
json-serialize-action: {from: {uri: "kamelet:source", steps: [marshal: {json: {}}]}}
json-schema-validator-action: {properties: [template], from: {uri: "kamelet:source", steps: [to: "json-validator:{{template}}"]}}

# As in Camel's catalogue, the first two filters drop the messages that match, and the others drop those that do not.
is-tombstone-filter-action: {from: {uri: "kamelet:source", steps: [filter: {simple: "${body} == null || ${body} == ''", steps: [stop]}]}}
simple-filter-action: {properties: [expression], from: {uri: "kamelet:source", steps: [filter: {simple: "{{expression}}", steps: [stop]}]}}
predicate-filter-action:
  properties: [expression]
  from: {uri: "kamelet:source", steps: [filter: {jsonpath: "$[?(!({{expression}}))]", steps: [stop]}]}
has-header-filter-action: {properties: ["name value?"], from: *builtIn}
header-matches-filter-action: {properties: [headerName regex], from: *builtIn}
topic-name-matches-filter-action: {properties: [regex], from: *builtIn}

drop-field-action: {properties: [field], from: *builtIn}
insert-field-action: {properties: [field value], from: *builtIn}
hoist-field-action: {properties: [field], from: *builtIn}
mask-field-action: {properties: [fields replacement], from: *builtIn}
replace-field-action: {properties: [renames enabled=all disabled=none], from: *builtIn}
extract-field-action: {properties: [field headerOutput=false headerOutputName=none strictHeaderCheck==false trimField=false], from: *builtIn}
value-to-key-action: {properties: [fields], from: *builtIn}
regex-router-action: {properties: [regex replacement], from: *builtIn}
timestamp-router-action: {properties: ["topicFormat=topic-$[timestamp] timestampFormat=yyyyMMdd timestampHeaderName=kafka.TIMESTAMP"], from: *builtIn}
