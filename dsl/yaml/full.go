//go:build !sakia_core

package yaml

import (
	"errors"

	"github.com/sakia-go/sakia/processors/format"
	"github.com/sakia-go/sakia/route/schema/avro"
	"github.com/sakia-go/sakia/route/schema/protobuf"
)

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
