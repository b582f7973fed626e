package content

import (
	"encoding/binary"
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"
)

// storedTypes gives the type byte of the scalars: the index. Add to its end only.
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

	// storedDepth ends a value that contains itself.
	storedDepth = 256
)

var tableType = reflect.TypeFor[map[string]any]()

// AppendValue appends a value as it is stored, with a byte for its type.
func AppendValue(b []byte, value any) []byte { return appendValue(b, value, 0) }

// AppendMap appends the size of m, and then its names and values.
func AppendMap(b []byte, m map[string]any) []byte { return appendMap(b, m, 0) }

// AppendText appends the length of text, and then its bytes.
func AppendText[T string | []byte](b []byte, text T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

func appendMap(b []byte, m map[string]any, depth int) []byte {
	if b = binary.AppendUvarint(b, uint64(len(m))); len(m) > 0 {
		for _, name := range slices.Sorted(maps.Keys(m)) {
			b = appendValue(AppendText(b, name), m[name], depth+1)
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
		return AppendText(append(b, storedBytes), v)
	case time.Time:
		if data, err := v.MarshalBinary(); err == nil {
			return AppendText(append(b, storedTime), data)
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
		return AppendText(b, v.String())
	case v.Bool():
		return append(b, 1)
	}
	return append(b, 0)
}

// A Reader gives zero values once its data has proved broken.
type Reader struct {
	rest   string
	broken bool
}

// NewReader returns a reader of stored values.
func NewReader(data []byte) Reader { return Reader{rest: string(data)} }

// Whole reports whether all of the data has been read, and was in its format.
func (r *Reader) Whole() bool { return !r.broken && r.rest == "" }

// Value reads what [AppendValue] wrote.
func (r *Reader) Value() any { return r.value(0) }

// Map reads what [AppendMap] wrote. It is nil if it is empty.
func (r *Reader) Map() map[string]any { return r.table(0) }

// Number reads an unsigned varint.
func (r *Reader) Number() uint64 {
	n, size := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if size <= 0 {
		r.rest, r.broken = "", true
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// Count reads a number of things that take a byte or more each.
func (r *Reader) Count() int {
	n := r.Number()
	if n > uint64(len(r.rest)) {
		r.rest, r.broken = "", true
		return 0
	}
	return int(n)
}

// Text reads what [AppendText] wrote.
func (r *Reader) Text() (text string) {
	n := r.Count()
	text, r.rest = r.rest[:n], r.rest[n:]
	return text
}

func (r *Reader) table(depth int) (m map[string]any) {
	for range r.Count() {
		name := r.Text()
		Ensure(&m)[name] = r.value(depth + 1)
	}
	return m
}

func (r *Reader) value(depth int) any {
	switch kind := r.Number(); {
	case kind == 0:
		return r.Text() // by far the most common, and so spared the reflection
	case kind < uint64(len(storedTypes)):
		return r.scalar(reflect.New(storedTypes[kind]).Elem())
	case kind == storedNull:
		return nil
	case kind == storedBytes:
		return []byte(r.Text())
	case kind == storedTime:
		var t time.Time
		r.broken = t.UnmarshalBinary([]byte(r.Text())) != nil || r.broken
		return t
	case kind == storedList && depth <= storedDepth:
		list := []any{}
		for range r.Count() {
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

func (r *Reader) scalar(v reflect.Value) any {
	switch {
	case v.CanInt():
		v.SetInt(int64(r.Number()))
	case v.CanUint():
		v.SetUint(r.Number())
	case v.CanFloat():
		v.SetFloat(math.Float64frombits(r.Number()))
	case v.Kind() == reflect.String:
		v.SetString(r.Text())
	default:
		v.SetBool(r.Number() != 0)
	}
	return v.Interface()
}
