package jsonpath

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/jsondoc"
)

// An operator compares two values, either of which may be missing.
type operator func(a, b jsondoc.Value) verdict

var operators = map[string]operator{
	"==": holds(equal), "!=": not(holds(equal)), "===": holds(identical), "!==": not(holds(identical)),
	"<": ordered(-1, -1), "<=": ordered(-1, 0), ">": ordered(1, 1), ">=": ordered(0, 1),
	"in": in, "nin": not(in),
	"subsetof": onLists(func(a, b []jsondoc.Value) bool { return common(a, b) == len(a) }),
	"all":      onLists(func(a, b []jsondoc.Value) bool { return common(b, a) == len(b) }),
	"anyof":    onLists(func(a, b []jsondoc.Value) bool { return common(a, b) > 0 }),
	"noneof":   onLists(func(a, b []jsondoc.Value) bool { return common(a, b) == 0 }),
	"contains": holds(func(a, b jsondoc.Value) bool {
		if a.Kind() == jsondoc.String {
			return b.Kind() == jsondoc.String && strings.Contains(a.Text(), b.Text())
		}
		return in(b, a) == yes
	}),
	"size": holds(func(a, b jsondoc.Value) bool {
		return (a.Kind() == jsondoc.String || a.Kind() == jsondoc.Array) && b.Kind() == jsondoc.Number && size(a) == int(float(b))
	}),
	"empty": holds(func(a, b jsondoc.Value) bool {
		return a.Kind() >= jsondoc.String && b.Raw() == strconv.FormatBool(size(a) == 0)
	}),
	"exists": holds(func(a, b jsondoc.Value) bool { return b.Raw() == strconv.FormatBool(a.Kind() != jsondoc.Missing) }),
}

func holds(f func(a, b jsondoc.Value) bool) operator {
	return func(a, b jsondoc.Value) verdict { return verdictOf(f(a, b)) }
}

func not(o operator) operator { return func(a, b jsondoc.Value) verdict { return o(a, b).negated() } }

func children(v jsondoc.Value) []jsondoc.Value { return slices.Collect(v.Children()) }

// size returns the length of text in UTF-16 code units, as Java does, or the size of a list or an object.
func size(v jsondoc.Value) int {
	if v.Kind() == jsondoc.String {
		return len(utf16.Encode([]rune(v.Text())))
	}
	return java.Size(v)
}

func float(v jsondoc.Value) float64 {
	f, _ := strconv.ParseFloat(v.Raw(), 64) // a number out of range gives an infinity, which still compares correctly
	return f
}

var decimalPattern = regexp.MustCompile(`^[+-]?(?:\d{1,300}\.?\d{0,300}|\.\d{1,300})(?:[eE][+-]?\d{1,3})?$`)

// decimal parses a number with more precision than a float64, which could make two different long IDs equal.
func decimal(text string) *big.Float {
	if !decimalPattern.MatchString(text) {
		f, _ := strconv.ParseFloat(text, 64)
		return big.NewFloat(f)
	}
	f, _, _ := big.ParseFloat(text, 10, 256, big.ToNearestEven)
	return f
}

func compareNumbers(a, b string) int {
	x, _ := strconv.ParseFloat(a, 64)
	y, _ := strconv.ParseFloat(b, 64)
	switch {
	case x < y:
		return -1
	case x > y:
		return 1
	case a == b:
		return 0
	}
	return decimal(a).Cmp(decimal(b))
}

// equal compares two values. If one is text and the other a number, b is converted to the type of a.
func equal(a, b jsondoc.Value) bool {
	switch {
	case a.Kind() == jsondoc.Number && b.Kind() == jsondoc.String:
		return decimalPattern.MatchString(b.Text()) && compareNumbers(a.Raw(), b.Text()) == 0
	case a.Kind() == jsondoc.String && b.Kind() == jsondoc.Number:
		return a.Text() == b.Raw()
	}
	return identical(a, b)
}

func identical(a, b jsondoc.Value) bool {
	switch kind := a.Kind(); {
	case kind != b.Kind() || kind == jsondoc.Missing:
		return false
	case kind == jsondoc.Number:
		return compareNumbers(a.Raw(), b.Raw()) == 0
	case kind == jsondoc.Array:
		return slices.EqualFunc(children(a), children(b), identical)
	case kind == jsondoc.Object:
		return size(a) == size(b) && !slices.ContainsFunc(children(a), func(v jsondoc.Value) bool { return !identical(v, b.Get(v.Key())) })
	}
	return a.Text() == b.Text()
}

// ordered returns an operator that compares two numbers or two texts. It matches if the sign of the comparison is
// between least and most, so ordered(-1, 0) is <=.
func ordered(least, most int) operator {
	return func(a, b jsondoc.Value) verdict {
		var sign int
		switch {
		case a.Kind() == jsondoc.Number && b.Kind() == jsondoc.Number:
			sign = compareNumbers(a.Raw(), b.Raw())
		case a.Kind() == jsondoc.String && b.Kind() == jsondoc.String:
			sign = strings.Compare(a.Text(), b.Text())
		default:
			return no
		}
		return verdictOf(least <= sign && sign <= most)
	}
}

// asList checks an operand that should be a list. It returns yes for a list, no for an object, and wrongType for
// anything else.
func asList(v jsondoc.Value) verdict {
	if v.Kind() == jsondoc.Array || v.Kind() == jsondoc.Object {
		return verdictOf(v.Kind() == jsondoc.Array)
	}
	return wrongType
}

func in(a, b jsondoc.Value) verdict {
	if v := asList(b); v != yes {
		return v
	}
	return verdictOf(common([]jsondoc.Value{a}, children(b)) == 1)
}

func onLists(f func(a, b []jsondoc.Value) bool) operator {
	return func(a, b jsondoc.Value) verdict {
		for _, list := range [...]jsondoc.Value{b, a} {
			if v := asList(list); v != yes {
				return v
			}
		}
		return verdictOf(f(children(a), children(b)))
	}
}

// common counts the values of a that are in b.
func common(a, b []jsondoc.Value) (n int) {
	for _, x := range a {
		if slices.ContainsFunc(b, func(y jsondoc.Value) bool { return equal(x, y) }) {
			n++
		}
	}
	return n
}
