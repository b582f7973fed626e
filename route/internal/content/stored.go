package content

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/sakia-go/sakia/route/header"
)

// storedVersion is the first byte of an exchange in the state layer. It is followed by the origin, the body, the
// headers, the properties and the variables. Text is prefixed with its length, and a value with one byte for its type.
// Version 2 ends with the origin's time, in microseconds since 1970, and its hop count.
const storedVersion = 2

// charsetProperty is the property in which a stored exchange records its body's charset.
const charsetProperty = "CamelSakiaCharset"

// Stored is the part of an exchange that is written to the state layer.
type Stored struct {
	Origin                header.Origin
	Body                  Body
	Headers               header.Headers
	Properties, Variables map[string]any
}

// Append appends s to b in the current version of the format.
func (s Stored) Append(b []byte) []byte {
	b = append(b, storedVersion)
	for _, text := range [...]string{s.Origin.Channel, s.Origin.Lane, s.Origin.ID, s.Origin.Position} {
		b = appendText(b, text)
	}
	b = binary.AppendUvarint(appendValue(b, s.Body.Value(), 0), uint64(len(s.Headers)))
	for _, h := range s.Headers {
		b = appendValue(appendText(b, h.Name), h.Value, 0)
	}
	properties := s.Properties
	if charset := s.Body.charsetToStore(); charset != "" {
		properties = maps.Clone(Ensure(&properties))
		properties[charsetProperty] = charset
	}
	b = appendMap(appendMap(b, properties, 0), s.Variables, 0)
	b = binary.AppendUvarint(b, uint64(max(s.Origin.Time.UnixMicro(), 0)))
	return binary.AppendUvarint(b, uint64(s.Origin.Hops))
}

// ParseStored parses the output of [Stored.Append], in any version of the format.
func ParseStored(data []byte) (s Stored, err error) {
	r := reader{rest: string(data)}
	version := r.number()
	if version < 1 || version > storedVersion {
		return s, fmt.Errorf("a stored message has format version %d; this Sakia reads up to version %d", version, storedVersion)
	}
	s.Origin = header.Origin{Channel: r.text(), Lane: r.text(), ID: r.text(), Position: r.text()}
	err = s.Body.Set(r.value(0))
	s.Headers = make(header.Headers, r.count())
	for i := range s.Headers {
		s.Headers[i] = header.Header{Name: r.text(), Value: r.value(0)}
	}
	s.Properties, s.Variables = r.table(0), r.table(0)
	s.Body.SetCharset(Text(s.Properties[charsetProperty]))
	delete(s.Properties, charsetProperty)
	if version > 1 {
		if micros := r.number(); micros > 0 {
			s.Origin.Time = time.UnixMicro(int64(micros))
		}
		s.Origin.Hops = int(r.number())
	}
	if r.broken || r.rest != "" || err != nil {
		return s, errors.New("a stored message is damaged and cannot be decoded")
	}
	return s, nil
}

// storedTypes lists the scalar types. A type's index is its type byte in the stored format, so only append to this
// list.
var storedTypes = []reflect.Type{
	reflect.TypeFor[string](), reflect.TypeFor[JSON](), reflect.TypeFor[json.Number](), reflect.TypeFor[bool](),
	reflect.TypeFor[int](), reflect.TypeFor[int8](), reflect.TypeFor[int16](), reflect.TypeFor[int32](), reflect.TypeFor[int64](),
	reflect.TypeFor[uint](), reflect.TypeFor[uint8](), reflect.TypeFor[uint16](), reflect.TypeFor[uint32](), reflect.TypeFor[uint64](),
	reflect.TypeFor[float32](), reflect.TypeFor[float64](), reflect.TypeFor[time.Duration](),
}

const (
	storedNull = 100 + iota
	storedBytes
	storedTime
	storedList
	storedMap

	// storedDepth limits nesting, so that encoding a value that contains itself terminates.
	storedDepth = 256
)

var tableType = reflect.TypeFor[map[string]any]()

func appendText[T string | []byte](b []byte, text T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

func appendMap(b []byte, m map[string]any, depth int) []byte {
	if b = binary.AppendUvarint(b, uint64(len(m))); len(m) > 0 {
		for _, name := range slices.Sorted(maps.Keys(m)) {
			b = appendValue(appendText(b, name), m[name], depth+1)
		}
	}
	return b
}

func appendValue(b []byte, value any, depth int) []byte {
	if value == nil || depth > storedDepth {
		return append(b, storedNull)
	}
	switch v := value.(type) {
	case []byte:
		return appendText(append(b, storedBytes), v)
	case time.Time:
		if data, err := v.MarshalBinary(); err == nil {
			return appendText(append(b, storedTime), data)
		}
	case []any:
		b = binary.AppendUvarint(append(b, storedList), uint64(len(v)))
		for _, element := range v {
			b = appendValue(b, element, depth+1)
		}
		return b
	}
	v := reflect.ValueOf(value)
	scalar := slices.Index(storedTypes, v.Type())
	switch {
	case v.Kind() == reflect.Map && v.CanConvert(tableType):
		return appendMap(append(b, storedMap), v.Convert(tableType).Interface().(map[string]any), depth)
	case scalar < 0:
		return appendValue(b, Text(value), depth)
	}
	switch b = append(b, byte(scalar)); {
	case v.CanInt():
		return binary.AppendUvarint(b, uint64(v.Int()))
	case v.CanUint():
		return binary.AppendUvarint(b, v.Uint())
	case v.CanFloat():
		return binary.AppendUvarint(b, math.Float64bits(v.Float()))
	case v.Kind() == reflect.String:
		return appendText(b, v.String())
	case v.Bool():
		return append(b, 1)
	}
	return append(b, 0)
}

// A reader decodes the stored format. After it meets invalid data it sets broken and returns zero values.
type reader struct {
	rest   string
	broken bool
}

func (r *reader) number() uint64 {
	n, size := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if size <= 0 {
		r.rest, r.broken = "", true
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// count reads a length or a number of elements. Each element needs at least one byte, so a count that exceeds the
// remaining data is invalid.
func (r *reader) count() int {
	n := r.number()
	if n > uint64(len(r.rest)) {
		r.rest, r.broken = "", true
		return 0
	}
	return int(n)
}

func (r *reader) text() (text string) {
	n := r.count()
	text, r.rest = r.rest[:n], r.rest[n:]
	return text
}

func (r *reader) table(depth int) (m map[string]any) {
	for range r.count() {
		name := r.text()
		Ensure(&m)[name] = r.value(depth + 1)
	}
	return m
}

func (r *reader) value(depth int) any {
	switch kind := r.number(); {
	case kind == 0:
		return r.text() // strings are by far the most common, so avoid reflection for them
	case kind < uint64(len(storedTypes)):
		return r.scalar(reflect.New(storedTypes[kind]).Elem())
	case kind == storedNull:
		return nil
	case kind == storedBytes:
		return []byte(r.text())
	case kind == storedTime:
		var t time.Time
		r.broken = t.UnmarshalBinary([]byte(r.text())) != nil || r.broken
		return t
	case kind == storedList && depth <= storedDepth:
		list := []any{}
		for range r.count() {
			list = append(list, r.value(depth+1))
		}
		return list
	case kind == storedMap && depth <= storedDepth:
		m := r.table(depth)
		return Ensure(&m)
	}
	r.rest, r.broken = "", true
	return nil
}

func (r *reader) scalar(v reflect.Value) any {
	switch {
	case v.CanInt():
		v.SetInt(int64(r.number()))
	case v.CanUint():
		v.SetUint(r.number())
	case v.CanFloat():
		v.SetFloat(math.Float64frombits(r.number()))
	case v.Kind() == reflect.String:
		v.SetString(r.text())
	default:
		v.SetBool(r.number() != 0)
	}
	return v.Interface()
}
