package lang

import (
	"context"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"sync"

	"github.com/antchfx/xmlquery"
	"github.com/antchfx/xpath"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/xmldoc"
	"github.com/sakia-go/sakia/route"
)

// XPath is an XPath 1.0 expression on the body. Its value is the XML of the elements that it selects
// and the text of other nodes, one after another. A split gets them one by one.
type XPath struct {
	Path string
	// Namespaces has the URI for each prefix in the path.
	Namespaces map[string]string
	// Type, if set, is a Java type such as String. The value is then the text of the first node, as that type.
	Type string
}

var unsupportedInXPath = regexp.MustCompile(`^(?:[^'"]|'[^']*'|"[^"]*")*?(\$\w+|\b(?:in|function|env|system):\w+\()`)

// Compile returns the expression.
func (x XPath) Compile() (route.Expression, error) {
	p := &xpathProgram{XPath: x}
	_, err := p.compile()
	if m := unsupportedInXPath.FindStringSubmatch(x.Path); m != nil {
		err = fmt.Errorf("%s is not supported; select the value, and compare it in Simple or expr", m[1])
	}
	if err == nil && x.Type != "" {
		p.to, err = java.ParseType(x.Type)
	}
	if err != nil {
		return nil, fmt.Errorf("xpath %q: %w", x.Path, err)
	}
	return p, nil
}

type xpathProgram struct {
	XPath
	to       java.Type
	compiled sync.Pool // a compiled path has state
}

func (p *xpathProgram) compile() (*xpath.Expr, error) {
	if len(p.Namespaces) == 0 {
		return xpath.Compile(p.Path)
	}
	return xpath.CompileWithNS(p.Path, p.Namespaces)
}

type xmlNode struct {
	text    string
	element *xmlquery.Node
}

func (n xmlNode) String() string {
	if n.element != nil {
		return xmldoc.Element(n.element)
	}
	return n.text
}

// run returns the nodes that the path selects, or else its scalar.
func (p *xpathProgram) run(ex *route.Exchange) (nodes []xmlNode, scalar any, err error) {
	if ex.IsNull() {
		return nil, nil, nil
	}
	document, err := route.Parsed(ex, func(ex *route.Exchange) (*xmlquery.Node, error) { return xmldoc.Parse(ex.Text(), ex.Limits().Depth) })
	if err != nil {
		return nil, nil, java.Raise(java.TypeConversion, java.Raise(java.SAXParse, fmt.Errorf("xpath %q: body: %w", p.Path, err)))
	}
	compiled, ok := p.compiled.Get().(*xpath.Expr)
	if !ok {
		compiled, _ = p.compile() // it has compiled before
	}
	defer func() {
		if recover() != nil { // the library's way with a wrong type, and it quotes the value
			err = route.Permanent(fmt.Errorf("xpath %q: a value has a type or form that does not fit", p.Path))
		} else {
			p.compiled.Put(compiled)
		}
	}()
	result := compiled.Evaluate(xmlquery.CreateXPathNavigator(document))
	selected, ok := result.(*xpath.NodeIterator)
	if !ok {
		return nil, result, nil
	}
	for selected.MoveNext() {
		at := selected.Current().(*xmlquery.NodeNavigator)
		n := xmlNode{text: at.Value()}
		if at.NodeType() == xpath.ElementNode {
			n.element = at.Current()
		} else if at.NodeType() == xpath.RootNode {
			n = xmlNode{document.InnerText(), xmldoc.Root(document)}
		}
		nodes = append(nodes, n)
	}
	return nodes, nil, nil
}

func (p *xpathProgram) Evaluate(_ context.Context, ex *route.Exchange) (any, error) {
	nodes, v, err := p.run(ex)
	switch f, isNumber := v.(float64); {
	case err != nil:
		return nil, err
	case p.to == java.Boolean:
		return len(nodes) > 0 || matches(v), nil
	case isNumber && f == float64(int(f)) && p.to != java.Double:
		v = int(f)
	case v == nil && p.to != "":
		v = append(nodes, xmlNode{})[0].text
	case v == nil:
		var all strings.Builder
		for _, n := range nodes {
			all.WriteString(n.String())
		}
		v = all.String()
	}
	if p.to == "" {
		return java.Of(v), nil
	}
	v, err = p.to.Convert(v)
	return java.Export(v), err
}

func matches(scalar any) bool {
	if f, ok := scalar.(float64); ok {
		return f > 0 || f < 0
	}
	return java.Truthy(scalar)
}

func (p *xpathProgram) Condition() (route.Expression, error) {
	return &xpathProgram{XPath: p.XPath, to: java.Boolean}, nil
}

func (p *xpathProgram) Parts(_ context.Context, ex *route.Exchange) iter.Seq2[any, error] {
	return func(yield func(any, error) bool) {
		nodes, scalar, err := p.run(ex)
		if err != nil || scalar != nil {
			yield(scalar, err)
		}
		for _, n := range nodes {
			if !yield(n.String(), nil) {
				return
			}
		}
	}
}
