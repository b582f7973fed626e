package registry

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/route/schema"
	"github.com/sakia-go/sakia/route/schema/avro"
	"github.com/sakia-go/sakia/route/schema/jsonschema"
	"github.com/sakia-go/sakia/route/schema/protobuf"
)

// A value in the wire format starts with a zero byte and a four-byte schema ID. In Protobuf, the indexes of the message
// type follow.
const headerSize = 5

func header(id int) string { return string(binary.BigEndian.AppendUint32([]byte{0}, uint32(id))) }

// idOf returns the schema ID of a value in the wire format. An ID that is 0 or negative is not accepted, so that a key
// that is a small binary number is not mistaken for the wire format.
func idOf(data string) (int, bool) {
	if len(data) < headerSize || data[0] != 0 {
		return 0, false
	}
	id := int(int32(binary.BigEndian.Uint32(frozen.Bytes(data[1:]))))
	return id, id > 0
}

// A stored is a schema that has been fetched from the registry.
type stored struct {
	sr.Schema
	id         int
	references map[sr.SchemaReference]sr.Schema

	only  schema.Schema // for Avro and JSON Schema, which have one type
	file  *protobuf.File
	types sync.Map // the Protobuf file's message types, keyed by indexes or by name
}

func (s *stored) parse(d schema.Definition) (err error) {
	var bare schema.Schema
	switch s.Type {
	case sr.TypeProtobuf:
		s.file, err = protobuf.Parse(d)
	case sr.TypeJSON:
		bare, err = jsonschema.Parse(d)
	default:
		bare, err = avro.Parse(d)
	}
	s.only = &framed{bare, s.id, header(s.id)}
	return err
}

func (s *stored) schemaOf(data string) (schema.Schema, error) {
	if s.file == nil {
		return s.only, nil
	}
	const deepest = 100
	rest := frozen.Bytes(data[headerSize:])
	next := func() int {
		n, size := binary.Varint(rest)
		if size <= 0 {
			return -1
		}
		rest = rest[size:]
		return int(n)
	}
	count, indexes := next(), []int{0} // a count of 0 is short for the first message
	if count < 0 || count > deepest {
		return nil, fmt.Errorf("schema ID %d: the value is cut short or damaged in its message indexes", s.id)
	} else if count > 0 {
		indexes = nil
	}
	for range count {
		indexes = append(indexes, next())
	}
	prefix := data[:len(data)-len(rest)]
	return s.typed(prefix, func() (*protobuf.Schema, error) { return s.file.At(indexes) }, prefix)
}

func (s *stored) schemaNamed(message string) (schema.Schema, error) {
	if s.file == nil {
		return s.only, nil
	}
	return s.typed(message, func() (*protobuf.Schema, error) { return s.file.Message(message) }, "")
}

// typed returns the schema for one of a Protobuf file's message types, and caches it under key. prefix is the wire
// format header of its values. If prefix is empty, it is computed.
func (s *stored) typed(key string, find func() (*protobuf.Schema, error), prefix string) (schema.Schema, error) {
	if known, ok := s.types.Load(key); ok {
		return known.(*framed), nil
	}
	bare, err := find()
	if err != nil {
		return nil, fmt.Errorf("schema ID %d: %w", s.id, err)
	}
	f := &framed{bare, s.id, strings.Clone(prefix)}
	if indexes := bare.Indexes(); prefix == "" {
		if slices.Equal(indexes, []int{0}) {
			indexes = nil
		}
		numbers := binary.AppendVarint(nil, int64(len(indexes)))
		for _, i := range indexes {
			numbers = binary.AppendVarint(numbers, int64(i))
		}
		f.prefix = header(s.id) + string(numbers)
	}
	s.types.Store(strings.Clone(key), f)
	return f, nil
}

// A framed schema wraps a schema for values that start with a wire format header, which is prefix.
type framed struct {
	schema.Schema
	id     int
	prefix string
}

func (f *framed) String() string { return fmt.Sprintf("schema ID %d (%s)", f.id, f.Schema) }

func (f *framed) Decode(data string, l schema.Limits) (schema.Value, error) {
	return f.Schema.Decode(strings.TrimPrefix(data, f.prefix), l)
}

func (f *framed) Revise(data string, l schema.Limits, edits schema.Edits) (string, error) {
	data, err := f.Schema.Revise(strings.TrimPrefix(data, f.prefix), l, edits)
	return f.prefix + data, err
}

func (f *framed) Encode(json string, l schema.Limits) (string, error) {
	data, err := f.Schema.Encode(json, l)
	return f.prefix + data, err
}
