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

// compareNumbers is exact for numbers of up to 150 digits.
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

// Equal compares as Simple's == does: text is read as the type of the other side.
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

// Compare orders two values as Simple's < does: as numbers if both can be read so, and else as text.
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

// Natural orders values by their own type, so that the text "10" comes before "9".
func Natural(a, b any) int {
	if isNumber(Of(a)) && isNumber(Of(b)) {
		return Compare(a, b)
	}
	return strings.Compare(Text(a), Text(b))
}

// Pattern returns Camel's test for names, in any letter case: the name itself, a prefix with a * after
// it, or a regular expression.
func Pattern(pattern string) func(name string) bool {
	whole, _ := regexp.Compile("(?i)^(?:" + pattern + ")$") // it need not be one
	prefix, wild := strings.CutSuffix(strings.ToLower(pattern), "*")
	return func(name string) bool {
		return strings.EqualFold(name, pattern) || wild && strings.HasPrefix(strings.ToLower(name), prefix) || whole != nil && whole.MatchString(name)
	}
}
