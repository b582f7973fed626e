package route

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

	"github.com/sakia-go/sakia/internal/textio"
)

// storedVersion is the first byte of an exchange in the state layer. The origin, the body, the
// headers, the properties and the variables follow. Text has its length before it, and a value a
// byte for its type. Version 2 ends with the origin's time, in microseconds since 1970, and its hops.
const storedVersion = 2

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

// AppendBinary appends the exchange in the form that the state layer keeps. Text, bytes, numbers,
// flags, times, and lists and maps of those keep their types; any other value becomes its [Text].
func (ex *Exchange) AppendBinary(b []byte) ([]byte, error) {
	b = append(b, storedVersion)
	for _, text := range [...]string{ex.Origin.Channel, ex.Origin.Lane, ex.Origin.ID, ex.Origin.Position} {
		b = appendText(b, text)
	}
	b = appendValue(b, ex.Value(), 0)
	headers := ex.Headers
	if ex.failure != nil {
		headers = slices.Clone(headers)
		for _, h := range ex.letterHeaders() {
			headers.Set(h.Name, h.Value)
		}
	}
	b = binary.AppendUvarint(b, uint64(len(headers)))
	for _, h := range headers {
		b = appendValue(appendText(b, h.Name), h.Value, 0)
	}
	properties := ex.properties
	if ex.body.form != formJSON && ex.body.charset != "" && ex.Stream() == nil && !ex.readsAlikeWithoutCharset() {
		properties = maps.Clone(ensure(&properties))
		properties[charsetProperty] = ex.Charset()
	}
	b = appendMap(appendMap(b, properties, 0), ex.variables, 0)
	b = binary.AppendUvarint(b, uint64(max(ex.Origin.Time.UnixMicro(), 0)))
	return binary.AppendUvarint(b, uint64(ex.Origin.Hops)), nil
}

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

// UnmarshalBinary makes ex the exchange that [Exchange.AppendBinary] wrote.
func (ex *Exchange) UnmarshalBinary(data []byte) error {
	r := storedReader{rest: string(data)}
	version := r.number()
	if version < 1 || version > storedVersion {
		return fmt.Errorf("a stored message has format version %d; this Sakia reads up to version %d", version, storedVersion)
	}
	*ex = Exchange{Origin: Origin{Channel: r.text(), Lane: r.text(), ID: r.text(), Position: r.text()}}
	bodyErr := ex.SetBody(r.value(0))
	ex.Headers = make(Headers, r.count())
	for i := range ex.Headers {
		ex.Headers[i] = Header{r.text(), r.value(0)}
	}
	ex.properties, ex.variables = r.table(0), r.table(0)
	ex.body.charset = textio.Charset(Text(ex.properties[charsetProperty]))
	delete(ex.properties, charsetProperty)
	if version > 1 {
		if micros := r.number(); micros > 0 {
			ex.Origin.Time = time.UnixMicro(int64(micros))
		}
		ex.Origin.Hops = int(r.number())
	}
	if r.broken || r.rest != "" || bodyErr != nil {
		return errors.New("a stored message is not in its format")
	}
	return nil
}

// A storedReader gives zero values once its data has proved broken.
type storedReader struct {
	rest   string
	broken bool
}

func (r *storedReader) number() uint64 {
	n, size := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if size <= 0 {
		r.rest, r.broken = "", true
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// count reads a number of things that take a byte or more each.
func (r *storedReader) count() int {
	n := r.number()
	if n > uint64(len(r.rest)) {
		r.rest, r.broken = "", true
		return 0
	}
	return int(n)
}

func (r *storedReader) text() (text string) {
	n := r.count()
	text, r.rest = r.rest[:n], r.rest[n:]
	return text
}

func (r *storedReader) table(depth int) (m map[string]any) {
	for range r.count() {
		name := r.text()
		ensure(&m)[name] = r.value(depth + 1)
	}
	return m
}

func (r *storedReader) value(depth int) any {
	switch kind := r.number(); {
	case kind == 0:
		return r.text() // by far the most common, and so spared the reflection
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
		return ensure(&m)
	}
	r.rest, r.broken = "", true
	return nil
}

func (r *storedReader) scalar(v reflect.Value) any {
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
