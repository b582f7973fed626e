package protobuf

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/route/schema"
	"github.com/sakia-go/sakia/route/schema/internal/spelling"
)

// A walker writes a message as JSON. It applies each edit after it has written the value that the edit refers to.
type walker struct {
	spelling.Writer
	*Schema
	edits schema.Edits
}

// Decode implements [schema.Schema].
func (s *Schema) Decode(data string, l schema.Limits) (schema.Value, error) {
	w, _ := s.walk(data, l, nil)
	return w.Value()
}

// Revise implements [schema.Schema]. Unknown fields are dropped, because no redaction rule has inspected them.
func (s *Schema) Revise(data string, l schema.Limits, edits schema.Edits) (string, error) {
	w, m := s.walk(data, l, edits)
	if w.Err != nil {
		return "", w.Err
	}
	return marshal(m)
}

func marshal(m proto.Message) (string, error) {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	return string(data), err // the error names a field, but quotes no value
}

func (s *Schema) walk(data string, l schema.Limits, edits schema.Edits) (*walker, proto.Message) {
	w, m := &walker{spelling.Writer{Limits: l}, s, edits}, dynamicpb.NewMessage(s.message)
	if (proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: l.Depth}).Unmarshal(frozen.Bytes(data), m) != nil {
		w.Err = errors.New("it is cut short, nested too deeply, or not of that type")
		return w, nil
	}
	w.object(m, s.tags.Trait("", tagsOf(s.message)...))
	return w, m
}

func (w *walker) object(m protoreflect.Message, t schema.Trait) {
	w.Open("{", t)
	for i, fields := 0, m.Descriptor().Fields(); i < fields.Len() && w.Err == nil; i++ {
		f := fields.Get(i)
		if f.HasPresence() && !m.Has(f) {
			continue
		}
		w.Member(string(f.Name()))
		if v, changed := w.field(m, f); changed && v.IsValid() {
			m.Set(f, v)
		} else if changed {
			neutralise(m, f, w.Depth)
		}
	}
	w.Close("}")
}

func neutralise(m protoreflect.Message, f protoreflect.FieldDescriptor, depth int) {
	if m.Clear(f); f.Cardinality() != protoreflect.Required || depth == 0 {
		return
	} else if f.Message() == nil {
		m.Set(f, zero(f))
		return
	}
	for i, inner := 0, m.Mutable(f).Message(); i < f.Message().Fields().Len(); i++ {
		neutralise(inner, f.Message().Fields().Get(i), depth-1)
	}
}

// zero returns the zero value of a field's type. The field's default is not used, because it may look like real data.
func zero(f protoreflect.FieldDescriptor) protoreflect.Value {
	for _, text := range []string{"", "0", "false"} {
		if v, ok := read(f, text, nil); ok {
			return v
		}
	}
	return protoreflect.ValueOfEnum(f.Enum().Values().Get(0).Number())
}

// field writes a field and reports whether an edit changes it. If so, it returns the new value, or an invalid Value if
// the field is removed.
func (w *walker) field(m protoreflect.Message, f protoreflect.FieldDescriptor) (_ protoreflect.Value, changed bool) {
	_, edited := w.edits[w.Index()]
	switch v := m.Get(f); {
	case f.IsMap():
		w.entries(v.Map(), f.MapValue(), w.trait(f))
	case f.IsList():
		w.elements(v.List(), f, w.trait(f))
	default:
		return w.value(v, f, w.trait(f))
	}
	return protoreflect.Value{}, edited
}

func (w *walker) entries(m protoreflect.Map, f protoreflect.FieldDescriptor, t schema.Trait) {
	var keys []protoreflect.MapKey
	for key := range m.Range {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, func(a, b protoreflect.MapKey) int { return cmp.Compare(a.String(), b.String()) })
	w.Open("{", t)
	for _, key := range keys {
		w.Member(key.String())
		if v, changed := w.value(m.Get(key), f, w.trait(f)); changed && v.IsValid() {
			m.Set(key, v)
		} else if changed {
			m.Clear(key)
		}
	}
	w.Close("}")
}

func (w *walker) elements(list protoreflect.List, f protoreflect.FieldDescriptor, t schema.Trait) {
	w.Open("[", t)
	left := 0
	for i := range list.Len() {
		w.Element()
		v, changed := w.value(list.Get(i), f, 0)
		if !changed {
			v = list.Get(i)
		}
		if v.IsValid() {
			list.Set(left, v)
			left++
		}
	}
	if w.Close("]"); left < list.Len() {
		list.Truncate(left)
	}
}

func (w *walker) value(v protoreflect.Value, f protoreflect.FieldDescriptor, t schema.Trait) (_ protoreflect.Value, changed bool) {
	edit, edited := w.edits[w.Index()]
	if w.Err == nil {
		w.spell(v, f, t)
	}
	if !edited || edit.Remove || isObject(f) {
		return protoreflect.Value{}, edited
	}
	if replaced, ok := read(f, textOf(edit, f), func() protoreflect.Message { return v.Message().New() }); ok {
		return replaced, true
	}
	return protoreflect.Value{}, true
}

// textOf returns an edit's new value. It converts a pseudonym to a form that the field can store, so that redacted
// copies can still be joined on it.
func textOf(e schema.Edit, f protoreflect.FieldDescriptor) string {
	if inner := wrapped(f.Message()); inner != nil {
		f = inner
	}
	if bits, _ := integer(f); bits > 0 {
		return spelling.Whole(e, bits)
	} else if e.Hash != 0 && f.Kind() == protoreflect.BytesKind {
		return base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint64(nil, e.Hash))
	}
	return e.Text
}

func (w *walker) spell(v protoreflect.Value, f protoreflect.FieldDescriptor, t schema.Trait) {
	part := func(name protoreflect.Name) protoreflect.Value {
		return v.Message().Get(f.Message().Fields().ByName(name))
	}
	switch inner := wrapped(f.Message()); {
	case isObject(f):
		w.object(v.Message(), t)
	case inner != nil:
		w.spell(v.Message().Get(inner), inner, t)
	case f.Message() != nil && f.Message().FullName() == timestampType:
		w.Text(time.Unix(part("seconds").Int(), part("nanos").Int()).UTC().Format(time.RFC3339Nano), t|schema.Coded)
	case f.Message() != nil:
		w.Decimal(part("value").Bytes(), int(part("scale").Int()), t)
	case f.Kind() == protoreflect.StringKind:
		w.Text(v.String(), t)
	case f.Kind() == protoreflect.BytesKind:
		w.Bytes(v.Bytes(), t)
	case f.Kind() == protoreflect.FloatKind:
		w.Float(v.Float(), 32, t)
	case f.Kind() == protoreflect.DoubleKind:
		w.Float(v.Float(), 64, t)
	case f.Enum() != nil && f.Enum().Values().ByNumber(v.Enum()) != nil:
		w.Text(string(f.Enum().Values().ByNumber(v.Enum()).Name()), t|schema.Coded)
	case f.Enum() != nil:
		w.Raw(strconv.Itoa(int(v.Enum())), t)
	default: // a boolean or an integer
		w.Raw(v.String(), t)
	}
}
