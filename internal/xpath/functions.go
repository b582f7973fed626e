package xpath

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sakia-go/sakia/internal/xmldoc"
)

// A function is an XPath function. If its only argument is optional and is omitted, it receives the context node
// instead.
type function struct {
	kind        Kind
	least, most int
	ofNodes     bool // whether the first argument must be nodes
	do          func(c context, a []Value) Value
}

var functions = map[string]function{
	"last":     {Number, 0, 0, false, func(c context, _ []Value) Value { return number(float64(c.size)) }},
	"position": {Number, 0, 0, false, func(c context, _ []Value) Value { return number(float64(c.position)) }},
	"count":    {Number, 1, 1, true, func(_ context, a []Value) Value { return number(float64(len(a[0].Nodes))) }},
	"sum": {Number, 1, 1, true, func(_ context, a []Value) Value {
		var sum float64
		for _, n := range a[0].Nodes {
			sum += text(n.String()).Number()
		}
		return number(sum)
	}},
	"name":          ofFirstNode((*xmldoc.Node).QualifiedName),
	"local-name":    ofFirstNode(func(n *xmldoc.Node) string { return n.Name }),
	"namespace-uri": ofFirstNode(func(n *xmldoc.Node) string { return n.Space }),

	"string": ofText(0, 1, func(s []string) string { return s[0] }),
	"concat": ofText(2, math.MaxInt, func(s []string) string { return strings.Join(s, "") }),
	"normalize-space": ofText(0, 1, func(s []string) string {
		return strings.Join(strings.FieldsFunc(s[0], func(r rune) bool { return strings.ContainsRune(whiteSpace, r) }), " ")
	}),
	"substring-before": ofText(2, 2, func(s []string) string { return s[0][:max(strings.Index(s[0], s[1]), 0)] }),
	"substring-after": ofText(2, 2, func(s []string) string {
		_, after, _ := strings.Cut(s[0], s[1])
		return after
	}),
	"translate": ofText(3, 3, func(s []string) string {
		from, to := []rune(s[1]), []rune(s[2])
		return strings.Map(func(r rune) rune {
			if i := slices.Index(from, r); i >= len(to) {
				return -1
			} else if i >= 0 {
				return to[i]
			}
			return r
		}, s[0])
	}),
	"substring":     {String, 2, 3, false, substring},
	"string-length": {Number, 0, 1, false, func(_ context, a []Value) Value { return number(float64(utf8.RuneCountInString(a[0].String()))) }},
	"starts-with":   testOfText(strings.HasPrefix),
	"contains":      testOfText(strings.Contains),

	"true":    {Boolean, 0, 0, false, func(context, []Value) Value { return boolean(true) }},
	"false":   {Boolean, 0, 0, false, func(context, []Value) Value { return boolean(false) }},
	"boolean": {Boolean, 1, 1, false, func(_ context, a []Value) Value { return boolean(a[0].Bool()) }},
	"not":     {Boolean, 1, 1, false, func(_ context, a []Value) Value { return boolean(!a[0].Bool()) }},
	"lang":    {Boolean, 1, 1, false, lang},

	"number": {Number, 0, 1, false, func(_ context, a []Value) Value { return number(a[0].Number()) }},
	"floor":  ofNumber(math.Floor), "ceiling": ofNumber(math.Ceil), "round": ofNumber(round),

	"ends-with":  testOfText(strings.HasSuffix),
	"lower-case": ofText(1, 1, func(s []string) string { return strings.ToLower(s[0]) }),
	"matches":    {Boolean, 2, 2, false, func(c context, a []Value) Value { return boolean(pattern(c, a[1]).MatchString(a[0].String())) }},
	"replace": {String, 3, 3, false, func(c context, a []Value) Value {
		return text(pattern(c, a[1]).ReplaceAllString(a[0].String(), groupReference.ReplaceAllString(a[2].String(), "$${$1}")))
	}},
	"reverse": {Nodes, 1, 1, true, func(_ context, a []Value) Value {
		slices.Reverse(a[0].Nodes)
		return a[0]
	}},
	"string-join": {String, 2, 2, false, func(_ context, a []Value) Value {
		var all []string
		for _, v := range comparands(a[0], Value{}) {
			all = append(all, v.String())
		}
		return text(strings.Join(all, a[1].String()))
	}},
}

func ofFirstNode(f func(*xmldoc.Node) string) function {
	return function{String, 0, 1, true, func(_ context, a []Value) Value {
		if len(a[0].Nodes) == 0 {
			return text("")
		}
		return text(f(a[0].Nodes[0]))
	}}
}

func ofText(least, most int, f func([]string) string) function {
	return function{String, least, most, false, func(_ context, a []Value) Value {
		texts := make([]string, len(a))
		for i, v := range a {
			texts[i] = v.String()
		}
		return text(f(texts))
	}}
}

func testOfText(f func(a, b string) bool) function {
	return function{Boolean, 2, 2, false, func(_ context, a []Value) Value { return boolean(f(a[0].String(), a[1].String())) }}
}

func ofNumber(f func(float64) float64) function {
	return function{Number, 1, 1, false, func(_ context, a []Value) Value { return number(f(a[0].Number())) }}
}

// round rounds to the nearest integer. A half is rounded towards positive infinity.
func round(f float64) float64 {
	if floor := math.Floor(f); f-floor < 0.5 {
		return floor
	}
	return math.Ceil(f)
}

func substring(_ context, a []Value) Value {
	from, to := round(a[1].Number()), math.Inf(1)
	if len(a) > 2 {
		to = from + round(a[2].Number())
	}
	var position float64
	return text(strings.Map(func(r rune) rune {
		if position++; position >= from && position < to {
			return r
		}
		return -1
	}, a[0].String()))
}

func lang(c context, a []Value) Value {
	for n := c.node; n != nil; n = n.Parent {
		for _, attribute := range n.Attributes {
			if attribute.QualifiedName() == "xml:lang" {
				return boolean(strings.HasPrefix(strings.ToLower(attribute.Value)+"-", strings.ToLower(a[0].String())+"-"))
			}
		}
	}
	return boolean(false)
}

var groupReference = regexp.MustCompile(`\$(\d)`)

func pattern(c context, source Value) *regexp.Regexp {
	compiled, err := regexp.Compile(source.String())
	if err != nil {
		*c.err = errors.New("a pattern is not a regular expression in RE2's syntax")
		return groupReference
	}
	return compiled
}
