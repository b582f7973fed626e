package java

import (
	"cmp"
	"encoding/json"
	"math/big"
	"regexp"
	"strings"
	"time"
)

var (
	wholeText   = regexp.MustCompile(`^-?\d+$`)
	decimalText = regexp.MustCompile(`^-?\d*\.?\d+$`)
)

func isNumber(v any) bool {
	switch v.(type) {
	case int, json.Number:
		return true
	}
	return false
}

// compareNumbers compares a and b as numbers, and reports whether both are numbers. It is exact for up to 150 digits.
func compareNumbers(a, b any) (int, bool) {
	if x, ok := a.(int); ok {
		if y, ok := b.(int); ok {
			return cmp.Compare(x, y), true
		}
	}
	parse := func(v any) *big.Float {
		const longest, precision = 400, 512
		text := strings.TrimSpace(Text(v))
		if d, _ := Double.Convert(text); d == nil || len(text) > longest {
			return nil
		}
		f, _, _ := big.ParseFloat(text, 10, precision, big.ToNearestEven)
		return f
	}
	x, y := parse(a), parse(b)
	if x == nil || y == nil {
		return 0, false
	}
	return x.Cmp(y), true
}

// Equal compares two values as Simple's == does: text is converted to the type of the other operand.
func Equal(a, b any) bool {
	a, b = Of(a), Of(b)
	if _, isText := a.(string); !isText {
		a, b = b, a
	}
	text, isText := a.(string)
	if a == nil || b == nil {
		return a == b
	}
	numeric := isNumber(a) && isNumber(b)
	switch b := b.(type) {
	case bool:
		if isText {
			return strings.EqualFold(text, "true") == b
		}
	case int:
		if isText {
			n, err := Long.Convert(text)
			return err == nil && n == b
		}
	case json.Number:
		numeric = numeric || isText
	case string:
		numeric = wholeText.MatchString(text) && wholeText.MatchString(b)
	}
	if numeric {
		if order, ok := compareNumbers(a, b); ok {
			return order == 0
		}
	}
	return Text(a) == Text(b)
}

// Compare orders two values as Simple's < does: as numbers if both can be parsed as numbers, and as text otherwise.
func Compare(a, b any) int {
	a, b = Of(a), Of(b)
	if x, ok := a.(time.Time); ok {
		if y, ok := b.(time.Time); ok {
			return x.Compare(y)
		}
	}
	if isNumber(a) || isNumber(b) || decimalText.MatchString(Text(a)) && decimalText.MatchString(Text(b)) {
		if order, ok := compareNumbers(a, b); ok {
			return order
		}
	}
	return strings.Compare(Text(a), Text(b))
}

// Natural orders two values without converting text to numbers, so the text "10" sorts before "9".
func Natural(a, b any) int {
	if isNumber(Of(a)) && isNumber(Of(b)) {
		return Compare(a, b)
	}
	return strings.Compare(Text(a), Text(b))
}

// Pattern returns a function that matches names as Camel does, ignoring case. The pattern is an exact name, a prefix
// followed by *, or a regular expression.
func Pattern(pattern string) func(name string) bool {
	whole, _ := regexp.Compile("(?i)^(?:" + pattern + ")$") // nil if the pattern is not a regular expression
	prefix, wild := strings.CutSuffix(strings.ToLower(pattern), "*")
	return func(name string) bool {
		return strings.EqualFold(name, pattern) || wild && strings.HasPrefix(strings.ToLower(name), prefix) || whole != nil && whole.MatchString(name)
	}
}
