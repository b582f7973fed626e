package protobuf

import (
	"encoding/base64"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route/schema"
	"github.com/sakia-go/sakia/route/schema/internal/spelling"
)

// Encode implements [schema.Schema]. It also accepts a field's JSON name, and a number written as a string.
func (s *Schema) Encode(json string, l schema.Limits) (string, error) {
	v, err := jsondoc.Parse(json, l.Depth)
	if err != nil {
		return "", err
	}
	m := dynamicpb.NewMessage(s.message)
	if misfit := fill(m, v); misfit != nil {
		return "", misfit
	}
	return marshal(m)
}

func fill(m protoreflect.Message, object jsondoc.Value) *spelling.Misfit {
	if object.Kind() != jsondoc.Object {
		return &spelling.Misfit{Problem: "does not fit the type " + string(m.Descriptor().FullName())}
	}
	for member := range object.Children() {
		f := m.Descriptor().Fields().ByName(protoreflect.Name(member.Key()))
		if f == nil {
			f = m.Descriptor().Fields().ByJSONName(member.Key())
		}
		if misfit := set(m, f, member); misfit != nil {
			return misfit.Within(member.Key())
		}
	}
	return nil
}

func set(m protoreflect.Message, f protoreflect.FieldDescriptor, member jsondoc.Value) *spelling.Misfit {
	switch {
	case f == nil:
		return &spelling.Misfit{Problem: "is not a field of " + string(m.Descriptor().FullName())}
	case member.Kind() == jsondoc.Null:
	case f.ContainingOneof() != nil && m.WhichOneof(f.ContainingOneof()) != nil:
		return &spelling.Misfit{Problem: "is a second field of the oneof " + string(f.ContainingOneof().Name())}
	case f.IsMap() && member.Kind() == jsondoc.Object:
		entries := m.Mutable(f).Map()
		for entry := range member.Children() {
			key, ok := read(f.MapKey(), entry.Key(), nil)
			v, misfit := convert(f.MapValue(), entry, entries.NewValue)
			if !ok {
				return &spelling.Misfit{Problem: "has a key that is not of type " + f.MapKey().Kind().String()}
			} else if misfit != nil {
				return misfit.Within("*") // do not quote a key, which may be personal data
			}
			entries.Set(key.MapKey(), v)
		}
	case f.IsList() && member.Kind() == jsondoc.Array:
		list := m.Mutable(f).List()
		for element := range member.Children() {
			v, misfit := convert(f, element, list.NewElement)
			if misfit != nil {
				return misfit.Within("*")
			}
			list.Append(v)
		}
	case f.Cardinality() == protoreflect.Repeated:
		return &spelling.Misfit{Problem: "is not the list or map that the schema has there"}
	default:
		v, misfit := convert(f, member, func() protoreflect.Value { return m.NewField(f) })
		if misfit != nil {
			return misfit
		}
		m.Set(f, v)
	}
	return nil
}

func convert(f protoreflect.FieldDescriptor, json jsondoc.Value, blank func() protoreflect.Value) (protoreflect.Value, *spelling.Misfit) {
	if isObject(f) {
		v := blank()
		return v, fill(v.Message(), json)
	}
	v, ok := read(f, json.Text(), func() protoreflect.Message { return blank().Message() })
	if kind := json.Kind(); !ok || kind != jsondoc.String && kind != jsondoc.Number && kind != jsondoc.Bool {
		name := f.Kind().String()
		if f.Message() != nil {
			name = string(f.Message().FullName())
		}
		return v, &spelling.Misfit{Problem: "does not fit the type " + name}
	}
	return v, nil
}

// read parses text as a single value of a field. If the field is a message, blank creates an empty one.
func read(f protoreflect.FieldDescriptor, text string, blank func() protoreflect.Message) (protoreflect.Value, bool) {
	switch bits, signed := integer(f); {
	case f.Message() != nil:
		m := blank()
		return protoreflect.ValueOfMessage(m), readMessage(m, text)
	case bits > 0 && signed:
		n, err := strconv.ParseInt(text, 10, bits)
		return sized(bits, int32(n), n), err == nil
	case bits > 0:
		n, err := strconv.ParseUint(text, 10, bits)
		return sized(bits, uint32(n), n), err == nil
	case f.Kind() == protoreflect.FloatKind:
		n, err := strconv.ParseFloat(text, 32)
		return protoreflect.ValueOfFloat32(float32(n)), err == nil
	case f.Kind() == protoreflect.DoubleKind:
		n, err := strconv.ParseFloat(text, 64)
		return protoreflect.ValueOfFloat64(n), err == nil
	case f.Kind() == protoreflect.BoolKind:
		return protoreflect.ValueOfBool(text == "true"), text == "true" || text == "false"
	case f.Kind() == protoreflect.BytesKind:
		b, err := base64.StdEncoding.DecodeString(text)
		return protoreflect.ValueOfBytes(b), err == nil
	case f.Enum() == nil:
		return protoreflect.ValueOfString(text), true
	}
	if symbol := f.Enum().Values().ByName(protoreflect.Name(text)); symbol != nil {
		return protoreflect.ValueOfEnum(symbol.Number()), true
	}
	n, err := strconv.ParseInt(text, 10, 32)
	return protoreflect.ValueOfEnum(protoreflect.EnumNumber(n)), err == nil && !f.Enum().IsClosed()
}

func sized[Short int32 | uint32, Long int64 | uint64](bits int, short Short, long Long) protoreflect.Value {
	if bits == 32 {
		return protoreflect.ValueOf(short)
	}
	return protoreflect.ValueOf(long)
}

// readMessage fills a message that is a single value in JSON: a wrapper, a Timestamp or a Decimal.
func readMessage(m protoreflect.Message, text string) bool {
	put := func(name protoreflect.Name, v protoreflect.Value) { m.Set(m.Descriptor().Fields().ByName(name), v) }
	if inner := wrapped(m.Descriptor()); inner != nil {
		v, ok := read(inner, text, nil)
		m.Set(inner, v)
		return ok
	} else if m.Descriptor().FullName() == timestampType {
		t, ok := spelling.Time(time.RFC3339Nano, text)
		put("seconds", protoreflect.ValueOfInt64(t.Unix()))
		put("nanos", protoreflect.ValueOfInt32(int32(t.Nanosecond())))
		return ok
	}
	_, places, _ := strings.Cut(text, ".")
	unscaled, ok := spelling.Unscaled(text, spelling.MostDigits, min(len(places), spelling.MostDigits), 0)
	put("value", protoreflect.ValueOfBytes(unscaled))
	put("scale", protoreflect.ValueOfInt32(int32(len(places))))
	return ok
}
