package jsonpath

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/jsondoc"
)

// A function is a JSONPath function. It receives the value that the path has selected so far, and its arguments.
type function func(v jsondoc.Value, arguments []jsondoc.Value) (jsondoc.Value, error)

var functions = map[string]function{
	"length": length, "size": length,
	"min": overNumbers(slices.Min[[]float64]), "max": overNumbers(slices.Max[[]float64]), "sum": overNumbers(sum),
	"avg": overNumbers(func(all []float64) float64 { return sum(all) / float64(len(all)) }),
	"stddev": overNumbers(func(all []float64) float64 {
		var squares float64
		for _, f := range all {
			squares += float64(f * f) // the conversion prevents a fused multiply-add, which rounds differently
		}
		n := float64(len(all))
		return math.Sqrt(max(squares/n-sum(all)*sum(all)/n/n, 0))
	}),
	"first": func(v jsondoc.Value, _ []jsondoc.Value) (jsondoc.Value, error) { return element(v, 0) },
	"last":  func(v jsondoc.Value, _ []jsondoc.Value) (jsondoc.Value, error) { return element(v, -1) },
	"index": func(v jsondoc.Value, a []jsondoc.Value) (jsondoc.Value, error) { return element(v, int(float(a[0]))) },
	"keys": func(v jsondoc.Value, _ []jsondoc.Value) (jsondoc.Value, error) {
		if v.Kind() != jsondoc.Object {
			return null, nil
		}
		var names []string
		for member := range v.Children() {
			names = append(names, jsondoc.Quote(member.Key()))
		}
		return literal("[" + strings.Join(names, ",") + "]"), nil
	},
	"concat": func(v jsondoc.Value, arguments []jsondoc.Value) (jsondoc.Value, error) {
		var out strings.Builder
		for _, part := range append(elementsOf(v, jsondoc.String), flattened(arguments)...) {
			out.WriteString(java.Text(part))
		}
		return literal(jsondoc.Quote(out.String())), nil
	},
	"append": func(v jsondoc.Value, arguments []jsondoc.Value) (jsondoc.Value, error) {
		if v.Kind() != jsondoc.Array {
			return v, nil
		}
		return list(append(children(v), arguments...)), nil
	},
}

func (r *reading) call(s *step, v jsondoc.Value) (result jsondoc.Value) {
	arguments := make([]jsondoc.Value, len(s.arguments))
	for i, a := range s.arguments {
		if arguments[i] = a.in(r, r.root).value; arguments[i].Kind() == jsondoc.Missing {
			return result
		}
	}
	result, err := functions[s.function](v, arguments)
	if err != nil {
		r.err = cmp.Or(r.err, fmt.Errorf("%s() %w", s.function, err))
	}
	return result
}

func length(v jsondoc.Value, arguments []jsondoc.Value) (jsondoc.Value, error) {
	if v = append(arguments, v)[0]; v.Kind() != jsondoc.Array && v.Kind() != jsondoc.Object {
		return null, nil
	}
	return literal(strconv.Itoa(size(v))), nil
}

// elementsOf returns the elements of v that have the given kind. The result is empty if v is not a list.
func elementsOf(v jsondoc.Value, kind jsondoc.Kind) []jsondoc.Value {
	return slices.DeleteFunc(children(v), func(e jsondoc.Value) bool { return v.Kind() != jsondoc.Array || e.Kind() != kind })
}

// flattened returns values with each list replaced by its elements.
func flattened(values []jsondoc.Value) (all []jsondoc.Value) {
	for _, v := range values {
		if v.Kind() == jsondoc.Array {
			all = append(all, children(v)...)
		} else {
			all = append(all, v)
		}
	}
	return all
}

func overNumbers(f func([]float64) float64) function {
	return func(v jsondoc.Value, arguments []jsondoc.Value) (jsondoc.Value, error) {
		var all []float64
		for _, n := range append(elementsOf(v, jsondoc.Number), flattened(arguments)...) {
			if n.Kind() == jsondoc.Number {
				all = append(all, float(n))
			}
		}
		if all == nil {
			return null, errors.New("needs a list with a number in it; for the members of a list's objects, write $..price.sum() or $.sum($.items[*].price)")
		}
		return literal(java.JSON(f(all))), nil
	}
}

func sum(all []float64) (total float64) {
	for _, f := range all {
		total += f
	}
	return total
}

func element(v jsondoc.Value, index int) (jsondoc.Value, error) {
	picked := (&step{indexes: []int{index}}).pick(children(v))
	if v.Kind() != jsondoc.Array || picked == nil {
		return null, errors.New("needs a list with an element at that position")
	}
	return picked[0], nil
}
