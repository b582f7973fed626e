package yaml

import (
	"errors"

	"github.com/sakia-go/sakia/processors/format"
	"github.com/sakia-go/sakia/route/schema/avro"
	"github.com/sakia-go/sakia/route/schema/protobuf"
)

type subjectKey struct {
	Subject string `yaml:"subject" doc:"The schema registry subject. Marshal writes Confluent's wire format, with the latest schema of this subject."`
}

type avroKeys struct {
	described
	subjectKey
	Schema    string `yaml:"schema,short" doc:"The path of an .avsc schema file, for messages that do not identify their schema. Use either schema or subject."`
	Container bool   `yaml:"container" doc:"Marshal a record, or an array of records, as an Avro container file. It needs schema."`
}

func (k *avroKeys) format(l *loader) (format.Format, error) {
	switch {
	case k.Container && k.Schema == "":
		return nil, errors.New("container needs a schema")
	case k.Schema == "":
		return format.Typed{Subject: k.Subject}, nil
	case k.Subject != "":
		return nil, errors.New("give a schema or a subject, and not both")
	}
	s, err := avro.Load(l.beside(k.Schema))
	if err != nil {
		return nil, err
	} else if k.Container {
		return format.Typed{Schema: s.Container()}, nil
	}
	return format.Typed{Schema: s}, nil
}

type protobufKeys struct {
	described
	subjectKey
	Schema  string `yaml:"schema,short" doc:"The path of a .proto file or a descriptor set, for messages that do not identify their schema. Use either schema or subject."`
	Message string `yaml:"instanceClass" doc:"The name of the message type in the schema. The default is the schema's first message type."`
}

func (k *protobufKeys) format(l *loader) (format.Format, error) {
	switch {
	case k.Schema == "" && k.Subject == "" && k.Message != "":
		return nil, errors.New("there are no Java classes here, so give the schema or the subject that has this message")
	case k.Schema == "":
		return format.Typed{Subject: k.Subject, Message: k.Message}, nil
	case k.Subject != "":
		return nil, errors.New("give a schema or a subject, and not both")
	}
	file, err := protobuf.Load(l.beside(k.Schema))
	if err != nil {
		return nil, err
	}
	s, err := file.Message(k.Message)
	return format.Typed{Schema: s}, err
}
