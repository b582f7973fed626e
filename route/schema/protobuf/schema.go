package protobuf

import (
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/sakia-go/sakia/route/schema"
)

const timestampType, decimalType = "google.protobuf.Timestamp", "confluent.type.Decimal"

// Schema is the [schema.Schema] of one message type.
type Schema struct {
	message protoreflect.MessageDescriptor
	tags    schema.Tags
	traits  sync.Map // schema.Trait, keyed by field descriptor
}

func (s *Schema) String() string { return "Protobuf " + string(s.message.FullName()) }

// Indexes returns the path of indexes for which [File.At] returns this type.
func (s *Schema) Indexes() (path []int) {
	for d := protoreflect.Descriptor(s.message); d.Parent() != nil; d = d.Parent() {
		path = slices.Insert(path, 0, d.Index())
	}
	return path
}

func (s *Schema) trait(f protoreflect.FieldDescriptor) schema.Trait {
	if t, ok := s.traits.Load(f); ok {
		return t.(schema.Trait)
	}
	tags := tagsOf(f)
	if f.Message() != nil {
		tags = append(tags, tagsOf(f.Message())...)
	}
	t := s.tags.Trait(string(f.FullName()), tags...)
	s.traits.Store(f, t)
	return t
}

// tagsOf returns the tags in a descriptor's options. It parses their raw bytes, which works whether or not Confluent's
// extension is declared.
func tagsOf(d protoreflect.Descriptor) (tags []string) {
	const debugRedact, meta, metaTags = 16, 1088, 3
	options, _ := proto.Marshal(d.Options()) // cannot fail for options that have been parsed
	if _, isField := d.(protoreflect.FieldDescriptor); isField && slices.Contains(fieldsNumbered(debugRedact, options), "\x01") {
		tags = append(tags, "SENSITIVE")
	}
	for _, m := range fieldsNumbered(meta, options) {
		tags = append(tags, fieldsNumbered(metaTags, []byte(m))...)
	}
	return tags
}

func fieldsNumbered(wanted protowire.Number, message []byte) (values []string) {
	for {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return values
		}
		value := message[protowire.SizeTag(number):size]
		if message = message[size:]; kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		if number == wanted {
			values = append(values, string(value))
		}
	}
}

// wrapped returns the one field of a wrapper such as StringValue, or nil.
func wrapped(m protoreflect.MessageDescriptor) protoreflect.FieldDescriptor {
	if m == nil || m.Fields().Len() != 1 || !strings.HasPrefix(string(m.FullName()), "google.protobuf.") || !strings.HasSuffix(string(m.Name()), "Value") {
		return nil
	}
	return m.Fields().ByName("value")
}

// isObject reports whether a field's values are objects in JSON.
func isObject(f protoreflect.FieldDescriptor) bool {
	m := f.Message()
	return m != nil && wrapped(m) == nil && m.FullName() != timestampType && m.FullName() != decimalType
}

// Columns implements [schema.Schema].
func (s *Schema) Columns() []schema.Column { return columns(s.message, nil, nil) }

func columns(m protoreflect.MessageDescriptor, path []string, within []protoreflect.FullName) (all []schema.Column) {
	within = append(within, m.FullName())
	for i := range m.Fields().Len() {
		f := m.Fields().Get(i)
		path, single := append(slices.Clip(path), string(f.Name())), f.Cardinality() != protoreflect.Repeated
		switch {
		case single && isObject(f) && !slices.Contains(within, f.Message().FullName()) && len(within) < schema.ColumnDepth:
			all = append(all, columns(f.Message(), path, within)...)
		case single:
			all = append(all, schema.Column{Path: path, Type: columnType(f)})
		default:
			all = append(all, schema.Column{Path: path, Type: "string"})
		}
	}
	return all
}

func columnType(f protoreflect.FieldDescriptor) string {
	if inner := wrapped(f.Message()); inner != nil {
		f = inner
	}
	switch bits, signed := integer(f); {
	case bits == 64 && !signed:
		return "decimal(20,0)"
	case bits > 0:
		return "long"
	case f.Kind() == protoreflect.FloatKind || f.Kind() == protoreflect.DoubleKind:
		return "double"
	case f.Kind() == protoreflect.BoolKind:
		return "boolean"
	case f.Message() != nil && f.Message().FullName() == timestampType:
		return "timestamp"
	}
	return "string"
}

// integer returns the size and signedness of an integer field. For any other field, bits is 0.
func integer(f protoreflect.FieldDescriptor) (bits int, signed bool) {
	switch f.Kind() {
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		return 32, true
	case protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind:
		return 64, true
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return 32, false
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return 64, false
	}
	return 0, false
}
