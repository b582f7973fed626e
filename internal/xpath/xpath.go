// Package xpath implements XPath 1.0 over an [xmldoc.Node]. The usual library for Go is not used, because it departs
// from the standard in comparisons, conversions, positions and node order, mostly without reporting an error.
//
// This package adds the functions ends-with, lower-case, matches, replace, reverse and string-join, and steps in
// parentheses. A name with no prefix also matches elements in a default namespace. Start with [Compile].
package xpath

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sakia-go/sakia/internal/xmldoc"
)

// Kind is one of XPath's four types.
type Kind uint8

// The kinds of value.
const (
	Nodes Kind = iota
	String
	Number
	Boolean
)

// Value is the result of an expression. The zero Value is the empty node set.
type Value struct {
	Kind Kind
	// Nodes are in document order, without duplicates.
	Nodes  []*xmldoc.Node
	text   string
	number float64 // for a Boolean, 1 or 0
}

func text(s string) Value    { return Value{Kind: String, text: s} }
func number(f float64) Value { return Value{Kind: Number, number: f} }

func boolean(holds bool) Value {
	if holds {
		return Value{Kind: Boolean, number: 1}
	}
	return Value{Kind: Boolean}
}

// String converts v as XPath's string function does.
func (v Value) String() string {
	switch {
	case v.Kind == Nodes && len(v.Nodes) > 0:
		return v.Nodes[0].String()
	case v.Kind == Boolean:
		return strconv.FormatBool(v.Bool())
	case v.Kind == Number && v.number == 0: // both 0 and -0
		return "0"
	case v.Kind == Number:
		return strings.TrimPrefix(strings.Replace(strconv.FormatFloat(v.number, 'f', -1, 64), "Inf", "Infinity", 1), "+")
	}
	return v.text
}

const whiteSpace = " \t\r\n"

var numeral = regexp.MustCompile(`^-?(?:\d+\.?\d*|\.\d+)$`)

// Number converts v as XPath's number function does.
func (v Value) Number() float64 {
	if v.Kind == Number || v.Kind == Boolean {
		return v.number
	} else if s := strings.Trim(v.String(), whiteSpace); numeral.MatchString(s) {
		f, _ := strconv.ParseFloat(s, 64) // out of range gives an infinity
		return f
	}
	return math.NaN()
}

// Bool converts v as XPath's boolean function does.
func (v Value) Bool() bool { return len(v.Nodes) > 0 || v.text != "" || v.number > 0 || v.number < 0 }

// Expr is a compiled expression. It may be used by several goroutines at once.
type Expr struct {
	kind Kind
	eval func(context) Value
}

// A context is XPath's evaluation context: a node, and its position in a set of size nodes.
type context struct {
	node           *xmldoc.Node
	position, size int
	err            *error
}

// Evaluate returns the expression's value in a document. An error never quotes the document.
func (e *Expr) Evaluate(document *xmldoc.Node) (v Value, err error) {
	v = e.eval(context{document, 1, 1, &err})
	return v, err
}

func constant(v Value) *Expr { return &Expr{v.Kind, func(context) Value { return v }} }

func inOrder(nodes []*xmldoc.Node) []*xmldoc.Node {
	slices.SortStableFunc(nodes, func(a, b *xmldoc.Node) int { return a.Order - b.Order })
	return slices.Compact(nodes)
}

// binary returns the expression for an operator between a and b.
func binary(operator string, a, b *Expr) *Expr {
	switch operator {
	case "or":
		return &Expr{Boolean, func(c context) Value { return boolean(a.eval(c).Bool() || b.eval(c).Bool()) }}
	case "and":
		return &Expr{Boolean, func(c context) Value { return boolean(a.eval(c).Bool() && b.eval(c).Bool()) }}
	case "|":
		return &Expr{Nodes, func(c context) Value { return Value{Nodes: inOrder(slices.Concat(a.eval(c).Nodes, b.eval(c).Nodes))} }}
	}
	if f := arithmetic[operator]; f != nil {
		return &Expr{Number, func(c context) Value { return number(f(a.eval(c).Number(), b.eval(c).Number())) }}
	}
	return &Expr{Boolean, func(c context) Value { return boolean(compare(operator, a.eval(c), b.eval(c))) }}
}

var arithmetic = map[string]func(x, y float64) float64{
	"+": func(x, y float64) float64 { return x + y }, "-": func(x, y float64) float64 { return x - y },
	"*": func(x, y float64) float64 { return x * y }, "div": func(x, y float64) float64 { return x / y }, "mod": math.Mod,
}

// compare applies a comparison operator. A comparison with a node set is true if it is true for the text of any node in
// the set (XPath 1.0, section 3.4).
func compare(operator string, a, b Value) bool {
	left, right := comparands(a, b), comparands(b, a)
	return slices.ContainsFunc(left, func(x Value) bool {
		return slices.ContainsFunc(right, func(y Value) bool { return compareOne(operator, x, y) })
	})
}

func comparands(v, other Value) (all []Value) {
	if v.Kind != Nodes {
		return []Value{v}
	} else if other.Kind == Boolean {
		return []Value{boolean(v.Bool())}
	}
	for _, n := range v.Nodes {
		all = append(all, text(n.String()))
	}
	return all
}

func compareOne(operator string, a, b Value) bool {
	switch operator {
	case "<":
		return a.Number() < b.Number()
	case "<=":
		return a.Number() <= b.Number()
	case ">":
		return a.Number() > b.Number()
	case ">=":
		return a.Number() >= b.Number()
	case "!=":
		return !compareOne("=", a, b)
	}
	switch max(a.Kind, b.Kind) {
	case Boolean:
		return a.Bool() == b.Bool()
	case Number:
		return a.Number() == b.Number()
	default:
		return a.text == b.text
	}
}
