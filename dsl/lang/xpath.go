package lang

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/sakia-go/sakia/internal/xpath"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/xmldoc"
	"github.com/sakia-go/sakia/route"
)

// XPath is an XPath 1.0 expression on the body. Its value is the concatenation of the selected nodes: the XML of each
// element, and the text of any other node. A split gets each node as a separate part.
type XPath struct {
	Path string
	// Namespaces maps each prefix in the path to its namespace URI.
	Namespaces map[string]string
	// Type, if set, is a Java type such as String. The value is then the text of the first node, converted to that
	// type.
	Type string
}

// Compile returns the expression.
func (x XPath) Compile() (route.Expression, error) {
	p := xpathProgram{source: x.Path}
	var err error
	if p.compiled, err = xpath.Compile(x.Path, x.Namespaces); err == nil && x.Type != "" {
		p.to, err = java.ParseType(x.Type)
	}
	if err != nil {
		return nil, fmt.Errorf("xpath %q: %w", x.Path, err)
	}
	return p, nil
}

type xpathProgram struct {
	source   string
	compiled *xpath.Expr
	to       java.Type
}

// document parses the body as XML. It returns nil for a null body.
func (p xpathProgram) document(ex *route.Exchange) (*xmldoc.Node, error) {
	if ex.IsNull() {
		return nil, nil
	}
	return route.Parsed(ex, func(ex *route.Exchange) (*xmldoc.Node, error) {
		text, err := ex.Decoded()
		if err != nil {
			return nil, err
		}
		document, err := xmldoc.Parse(text, ex.Limits().Depth)
		if err != nil {
			err = java.Raise(java.TypeConversion, java.Raise(java.SAXParse, fmt.Errorf("xpath %q: body: %w", p.source, err)))
		}
		return document, err
	})
}

func (p xpathProgram) run(ex *route.Exchange) (v xpath.Value, err error) {
	document, err := p.document(ex)
	if document == nil {
		return v, err
	}
	if v, err = p.compiled.Evaluate(document); err != nil {
		err = java.Evaluation(fmt.Errorf("xpath %q: %w", p.source, err))
	}
	return v, err
}

// spelled returns an element as XML, and any other node as its text.
func spelled(n *xmldoc.Node) string {
	switch n.Kind {
	case xmldoc.Document:
		return n.Root().XML()
	case xmldoc.Element:
		return n.XML()
	default:
		return n.Value
	}
}

func (p xpathProgram) Evaluate(_ context.Context, ex *route.Exchange) (any, error) {
	v, err := p.run(ex)
	if err != nil {
		return nil, err
	}
	result := p.plain(v)
	if p.to == "" {
		return java.Of(result), nil
	}
	result, err = p.to.Convert(result)
	return java.Export(result), err
}

// plain converts an XPath value to the Go type that is closest to the requested result type.
func (p xpathProgram) plain(v xpath.Value) any {
	var f float64
	if v.Kind == xpath.Number {
		f = v.Number()
	}
	switch {
	case p.to == java.Boolean && v.Kind == xpath.String:
		return java.Truthy(v.String())
	case p.to == java.Boolean || v.Kind == xpath.Boolean:
		return v.Bool()
	case v.Kind == xpath.Number && p.to != java.String && (f != float64(int(f)) || p.to == java.Double):
		return f
	case v.Kind == xpath.Number && p.to != java.String:
		return int(f)
	case v.Kind != xpath.Nodes || p.to != "":
		return v.String()
	}
	var all strings.Builder
	for _, n := range v.Nodes {
		all.WriteString(spelled(n))
	}
	return all.String()
}

func (p xpathProgram) Source() string { return p.source }

func (p xpathProgram) Condition() (route.Expression, error) {
	p.to = java.Boolean
	return p, nil
}

func (p xpathProgram) Parts(_ context.Context, ex *route.Exchange) iter.Seq2[any, error] {
	return func(yield func(any, error) bool) {
		v, err := p.run(ex)
		if err != nil || v.Kind != xpath.Nodes {
			yield(java.Of(p.plain(v)), err)
		}
		for _, n := range v.Nodes {
			if !yield(spelled(n), nil) {
				return
			}
		}
	}
}
