package yaml

// The methods that build these formats are in full.go, because the core build leaves their libraries out.

type subjectKey struct {
	Subject string `yaml:"subject" doc:"The schema registry subject. Marshal writes Confluent's wire format, with the latest schema of this subject."`
}

type avroKeys struct {
	described
	subjectKey
	Schema    string `yaml:"schema,short" doc:"The path of an .avsc schema file, for messages that do not identify their schema. Use either schema or subject."`
	Container bool   `yaml:"container" doc:"Marshal a record, or an array of records, as an Avro container file. It needs schema."`
}

type protobufKeys struct {
	described
	subjectKey
	Schema  string `yaml:"schema,short" doc:"The path of a .proto file or a descriptor set, for messages that do not identify their schema. Use either schema or subject."`
	Message string `yaml:"instanceClass" doc:"The name of the message type in the schema. The default is the schema's first message type."`
}
