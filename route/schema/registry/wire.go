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

// A value starts with a zero and its schema's ID. Protobuf then has the indexes of the message's type.
const headerSize = 5

func header(id int) string { return string(binary.BigEndian.AppendUint32([]byte{0}, uint32(id))) }

// idOf takes no value for framed whose ID would be 0 or negative, such as a small number as a key.
func idOf(data string) (int, bool) {
	if len(data) < headerSize || data[0] != 0 {
		return 0, false
	}
	id := int(int32(binary.BigEndian.Uint32(frozen.Bytes(data[1:]))))
	return id, id > 0
}

// A stored schema is one of the registry's.
type stored struct {
	sr.Schema
	id         int
	references map[sr.SchemaReference]sr.Schema

	only  schema.Schema // unless it is Protobuf
	file  *protobuf.File
	types sync.Map // of the file, by their indexes or names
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

// typed returns one of a Protobuf file's types. Its values start with prefix, if that is given.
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

// A framed schema is for values that start with its prefix.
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
