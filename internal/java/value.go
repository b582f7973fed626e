// Package java gives values, comparisons and errors the same semantics as in Camel, which inherits them from Java.
package java

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route"
)

// maxDepth is the nesting limit for JSON that a step has produced. It is generous, because the step's input has already
// been checked against the engine's limit.
const maxDepth = 10_000

// Of normalises v to one of these types: nil, string, bool, int, [json.Number], time.Time, error, or a [jsondoc.Value]
// that is a list or a map.
func Of(v any) any {
	switch v := v.(type) {
	case nil, string, bool, int, time.Time, error:
		return v
	case []byte:
		return string(v)
	case json.Number:
		if n, err := strconv.Atoi(string(v)); err == nil {
			return n
		}
		return v
	case float64:
		return double(v)
	case jsondoc.Value:
		return ofJSON(v)
	case fmt.Stringer:
		return v.String()
	}
	text := route.Text(v)
	if _, isJSON := v.(route.JSON); isJSON || reflect.TypeOf(v).Kind() != reflect.String {
		if root, err := jsondoc.Parse(text, maxDepth); err == nil {
			return ofJSON(root)
		}
	}
	return text
}

func ofJSON(v jsondoc.Value) any {
	switch v.Kind() {
	case jsondoc.Object, jsondoc.Array:
		return v
	case jsondoc.String:
		return v.Text()
	case jsondoc.Number:
		return Of(json.Number(v.Raw()))
	case jsondoc.Bool:
		return v.Raw() == "true"
	}
	return nil
}

// Export converts a value from [Of] to the form that expressions return: a list or a map becomes [route.JSON].
func Export(v any) any {
	if container, ok := v.(jsondoc.Value); ok {
		return route.JSON(container.Raw())
	}
	return v
}

// JSON returns v encoded as JSON.
func JSON(v any) string {
	switch v := Of(v).(type) {
	case nil:
		return "null"
	case jsondoc.Value:
		return v.Raw()
	case bool, int, json.Number:
		return route.Text(v)
	default:
		return jsondoc.Quote(route.Text(v))
	}
}

// List returns the elements as a list.
func List[T any](elements []T) any {
	texts := make([]string, len(elements))
	for i, e := range elements {
		texts[i] = JSON(e)
	}
	return Of(route.JSON("[" + strings.Join(texts, ",") + "]"))
}

// Elements returns the items that Camel iterates over in v: the elements of a list, the entries of a map, or the
// comma-separated pieces of a text. nil has no items, and any other value is a single item.
func Elements(v any) (all []any) {
	switch v := Of(v).(type) {
	case nil:
		return nil
	case string:
		for _, piece := range Cut(v, ",") {
			all = append(all, piece)
		}
		return all
	case jsondoc.Value:
		for child := range v.Children() {
			if v.Kind() == jsondoc.Object {
				all = append(all, child.Key()+"="+Text(child))
			} else {
				all = append(all, ofJSON(child))
			}
		}
		return all
	default:
		return []any{v}
	}
}

// Cut splits text at each delimiter. A delimiter at the very start or end does not produce an empty piece.
func Cut(text, delimiter string) []string {
	if text = strings.TrimPrefix(text, delimiter); text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, delimiter), delimiter)
}

// Text returns v as Java's toString would, such as {a=1, b=[x, y]}. Nil gives "".
func Text(v any) string {
	switch v := Of(v).(type) {
	case jsondoc.Value:
		var pieces []string
		for child := range v.Children() {
			text := Text(child)
			if child.Kind() == jsondoc.Null {
				text = "null"
			}
			if v.Kind() == jsondoc.Object {
				text = child.Key() + "=" + text
			}
			pieces = append(pieces, text)
		}
		if v.Kind() == jsondoc.Object {
			return "{" + strings.Join(pieces, ", ") + "}"
		}
		return "[" + strings.Join(pieces, ", ") + "]"
	case error:
		return Classes(v)[0] + ": " + v.Error()
	default:
		return route.Text(v)
	}
}

// double formats a number as Java's Double.toString does. NaN and the infinities are returned as strings, because JSON
// cannot represent them.
func double(f float64) any {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return strings.TrimPrefix(strings.Replace(fmt.Sprint(f), "Inf", "Infinity", 1), "+")
	}
	mantissa, exponent := strconv.FormatFloat(f, 'f', -1, 64), ""
	if size := math.Abs(f); size >= 1e7 || size < 1e-3 && size != 0 {
		mantissa, exponent, _ = strings.Cut(strconv.FormatFloat(f, 'e', -1, 64), "e")
		n, _ := strconv.Atoi(exponent)
		exponent = "E" + strconv.Itoa(n)
	}
	if !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	return json.Number(mantissa + exponent)
}

// Truthy reports whether Camel treats v as true when it needs a predicate.
func Truthy(v any) bool {
	switch v := Of(v).(type) {
	case nil:
		return false
	case bool:
		return v
	case string:
		return strings.TrimSpace(v) != "" && !strings.EqualFold(strings.TrimSpace(v), "false")
	case jsondoc.Value:
		return v.Kind() == jsondoc.Object || Size(v) > 0
	}
	return true
}

// Size returns the number of elements of a list or a map.
func Size(v jsondoc.Value) (n int) {
	for range v.Children() {
		n++
	}
	return n
}

// Int returns v as a whole number.
func Int(v any) (int, error) {
	n, err := Long.Convert(v)
	if n == nil && err == nil {
		err = Raise(TypeConversion, errors.New("a number is needed, and there is no value"))
	}
	whole, _ := n.(int)
	return whole, err
}
