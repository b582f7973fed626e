package lang

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sakia-go/sakia/internal/edi"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route"
)

// A document is a parsed JSON value in two forms. root keeps the original text. decoded holds the maps, slices, ints
// and floats that expr needs, and is built on first use. Neither form may be modified.
type document struct {
	root    jsondoc.Value
	once    sync.Once
	decoded any
}

func (d *document) tree() any {
	d.once.Do(func() { d.decoded = decode(d.root) })
	return d.decoded
}

func parseDocument(text string, maxDepth int) (*document, error) {
	root, err := jsondoc.Parse(text, maxDepth)
	if err != nil {
		return nil, err
	}
	return &document{root: root}, nil
}

// parsedBody parses a JSON body. An HL7, EDIFACT or X12 body is first converted to its JSON structure.
func parsedBody(ex *route.Exchange) (*document, error) {
	return route.Parsed(ex, func(ex *route.Exchange) (*document, error) {
		text := ex.Text()
		if edi.Detect(text) != "" {
			m, err := edi.Parse(text)
			if err != nil {
				return nil, route.Permanent(err)
			}
			text = m.JSON()
		}
		return parseDocument(text, ex.Limits().Depth)
	})
}

func decode(v jsondoc.Value) any {
	switch v.Kind() {
	case jsondoc.Object:
		members := map[string]any{}
		for child := range v.Children() {
			members[child.Key()] = decode(child)
		}
		return members
	case jsondoc.Array:
		elements := []any{}
		for child := range v.Children() {
			elements = append(elements, decode(child))
		}
		return elements
	case jsondoc.String:
		return v.Text()
	case jsondoc.Number:
		return number(v.Raw())
	case jsondoc.Bool:
		return v.Raw() == "true"
	default:
		return nil
	}
}

func number(text string) any {
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	f, _ := strconv.ParseFloat(text, 64) // a number out of range becomes an infinity, which still compares correctly
	return f
}

// spellings maps a decoded float, map or slice to the JSON text that it came from, so that a result can reproduce that
// text exactly. For example, 1.10 is not rewritten as 1.1.
type spellings map[identity]string

type identity struct {
	float   float64
	address uintptr
	length  int
}

// ambiguous is the entry in spellings for a float to which two different numbers in the input round.
const ambiguous = "?"

func identify(v any) (identity, bool) {
	switch v := v.(type) {
	case float64:
		return identity{float: v}, true
	case map[string]any, []any:
		r := reflect.ValueOf(v)
		return identity{address: r.Pointer(), length: r.Len()}, r.Len() > 0
	}
	return identity{}, false
}

func (s spellings) learn(v jsondoc.Value, decoded any) {
	if id, ok := identify(decoded); ok {
		if other, seen := s[id]; !seen {
			s[id] = v.Raw()
		} else if v.Kind() == jsondoc.Number && digits(other) != digits(v.Raw()) {
			s[id] = ambiguous
		}
	}
	switch decoded := decoded.(type) {
	case []any:
		for i, child := range slices.Collect(v.Children()) {
			s.learn(child, decoded[i])
		}
	case map[string]any:
		last := map[string]jsondoc.Value{} // of repeated names, only the last was decoded
		for child := range v.Children() {
			last[child.Key()] = child
		}
		for child := range v.Children() {
			if last[child.Key()] == child {
				s.learn(child, decoded[child.Key()])
			}
		}
	}
}

// digits returns the significant digits of a number.
func digits(number string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
}

func (s spellings) write(out *strings.Builder, v any) error {
	if id, ok := identify(v); ok && s[id] == ambiguous {
		return errors.New("the result contains a number with more digits than an expression can represent, and another number in the message rounds to the same value; select the object that contains it")
	} else if ok && s[id] != "" {
		out.WriteString(s[id])
		return nil
	}
	var errs []error
	switch v := v.(type) {
	case []any:
		out.WriteByte('[')
		for i, element := range v {
			out.WriteString(comma(i))
			errs = append(errs, s.write(out, element))
		}
		out.WriteByte(']')
	case map[string]any:
		out.WriteByte('{')
		for i, key := range slices.Sorted(maps.Keys(v)) {
			out.WriteString(comma(i) + jsondoc.Quote(key) + ":")
			errs = append(errs, s.write(out, v[key]))
		}
		out.WriteByte('}')
	case string:
		out.WriteString(jsondoc.Quote(v))
	default:
		text, err := json.Marshal(v)
		if err != nil {
			return errors.New("the result cannot be written as JSON")
		}
		out.Write(text)
	}
	return errors.Join(errs...)
}

func comma(index int) string {
	if index == 0 {
		return ""
	}
	return ","
}
