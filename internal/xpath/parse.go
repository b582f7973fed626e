package xpath

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/xmldoc"
)

// Compile parses an expression. namespaces maps each prefix in the expression to its URI. If namespaces is empty, a
// prefix matches the same prefix in the document, whatever its URI.
func Compile(source string, namespaces map[string]string) (*Expr, error) {
	p := &parser{source: source, rest: source, namespaces: namespaces}
	p.advance()
	e := p.expression(0)
	if p.token != "" {
		p.unexpected()
	}
	return e, p.err
}

const ncName = `[\pL_][\pL\pM\pN_.·-]*`

var (
	tokenPattern = regexp.MustCompile(`^(?:'[^']*'|"[^"]*"|\d+\.?\d*|\.\d+|\$?` + ncName + `(?::` + ncName + `|:\*)?|::|\.\.|//|[!<>]=|(?s:.))`)
	namePattern  = regexp.MustCompile(`^` + ncName)
)

// A parser parses one expression. After the first error it discards the remaining input, and keeps only that error.
type parser struct {
	source, rest string
	token        string // "" at the end
	namespaces   map[string]string
	err          error
}

func (p *parser) advance() (passed string) {
	passed, p.rest = p.token, strings.TrimLeft(p.rest, whiteSpace)
	p.token = tokenPattern.FindString(p.rest)
	p.rest = p.rest[len(p.token):]
	return passed
}

func (p *parser) fail(err error) {
	if p.token, p.rest = "", ""; p.err == nil {
		p.err = err
	}
}

func (p *parser) unexpected() {
	if p.token == "" {
		p.fail(fmt.Errorf("the expression ends too soon, at column %d", len(p.source)+1))
	} else {
		p.fail(fmt.Errorf("unexpected %q at column %d; this is XPath 1.0", p.token, len(p.source)-len(p.rest)-len(p.token)+1))
	}
}

func (p *parser) take(token string) bool { return p.token == token && p.advance() != "" }

func (p *parser) need(token string) {
	if !p.take(token) {
		p.unexpected()
	}
}

func (p *parser) isBefore(text string) bool {
	return strings.HasPrefix(strings.TrimLeft(p.rest, whiteSpace), text)
}

func (p *parser) nodes(e *Expr, user string) *Expr {
	if e.kind != Nodes {
		p.fail(fmt.Errorf("%s needs nodes, but is given a string, a number or a boolean", user))
	}
	return e
}

// precedence lists the binary operators, from the lowest precedence to the highest.
var precedence = [][]string{{"or"}, {"and"}, {"=", "!="}, {"<", "<=", ">", ">="}, {"+", "-"}, {"*", "div", "mod"}}

func (p *parser) expression(level int) *Expr {
	if level == len(precedence) {
		return p.unary()
	}
	e := p.expression(level + 1)
	for slices.Contains(precedence[level], p.token) {
		operator := p.advance()
		e = binary(operator, e, p.expression(level+1))
	}
	return e
}

func (p *parser) unary() *Expr {
	if p.take("-") {
		return binary("*", constant(number(-1)), p.unary())
	}
	e := p.path()
	for p.take("|") {
		e = binary("|", p.nodes(e, "|"), p.nodes(p.path(), "|"))
	}
	return e
}

func (p *parser) path() (e *Expr) {
	switch {
	case p.take("/"):
		if e = root; namePattern.MatchString(p.token) || slices.Contains([]string{"*", "@", ".", "..", "("}, p.token) {
			e = then(e, p.step())
		}
	case p.token == "//":
		e = root
	default:
		if e = p.primary(); e == nil {
			e = p.step()
		} else if p.token == "[" {
			all, predicates := p.nodes(e, "a predicate"), p.predicates()
			e = &Expr{Nodes, func(c context) Value { return Value{Nodes: filtered(c, all.eval(c).Nodes, predicates)} }}
		}
	}
	for p.token == "/" || p.token == "//" {
		if p.nodes(e, "a path"); p.advance() == "//" {
			e = then(e, anyDepth)
		}
		e = then(e, p.step())
	}
	return e
}

// primary parses a primary expression. It returns nil if the input continues with a location step instead.
func (p *parser) primary() *Expr {
	_, isNodeType := nodeTypes[p.token]
	switch t := p.token; {
	case p.take("("):
		defer p.need(")")
		return p.expression(0)
	case len(t) > 1 && (t[0] == '\'' || t[0] == '"'):
		p.advance()
		return constant(text(t[1 : len(t)-1]))
	case numeral.MatchString(t):
		return constant(number(text(p.advance()).Number()))
	case strings.HasPrefix(t, "$") || strings.Contains(t, ":") && p.isBefore("(") && namePattern.MatchString(t):
		p.fail(fmt.Errorf("%s is not supported; select the value, and compare it in Simple or expr", t))
		return here
	case namePattern.MatchString(t) && p.isBefore("(") && !isNodeType:
		return p.call()
	}
	return nil
}

func (p *parser) call() *Expr {
	name := p.advance()
	var arguments []*Expr
	for p.need("("); p.err == nil && !p.take(")"); arguments = append(arguments, p.expression(0)) {
		if arguments != nil {
			p.need(",")
		}
	}
	f, known := functions[name]
	switch {
	case !known:
		p.fail(fmt.Errorf("%w (of XPath 1.0; for more, select the value and go on in Simple or expr)", option.Unknown("function", name, slices.Sorted(maps.Keys(functions)))))
	case len(arguments) < f.least || len(arguments) > f.most:
		p.fail(fmt.Errorf("%s cannot have %d arguments", name, len(arguments)))
	case arguments == nil && f.most == 1:
		arguments = []*Expr{here}
	case f.ofNodes:
		p.nodes(arguments[0], name)
	}
	return &Expr{f.kind, func(c context) Value {
		values := make([]Value, len(arguments))
		for i, a := range arguments {
			values[i] = a.eval(c)
		}
		return f.do(c, values)
	}}
}

func (p *parser) step() *Expr {
	name := "child"
	switch {
	case p.take("("):
		e := p.nodes(p.expression(0), "a step")
		for p.take(",") {
			e = binary("|", e, p.nodes(p.expression(0), "a step"))
		}
		p.need(")")
		return e
	case p.take("."):
		return along(self, anyNode, 0, p.predicates())
	case p.take(".."):
		return along(axes["parent"], anyNode, 0, p.predicates())
	case p.take("@"):
		name = "attribute"
	case p.isBefore("::"):
		if name = p.advance(); axes[name] == nil {
			p.fail(option.Unknown("axis", name, slices.Sorted(maps.Keys(axes))))
		}
		p.need("::")
	}
	test, most := p.nodeTest(name), 0
	// A numeric predicate limits the search, so following-sibling::a[1] stops at the first match.
	if position, _, _ := strings.Cut(p.rest, "]"); p.token == "[" {
		most, _ = strconv.Atoi(position)
	}
	return along(axes[name], test, most, p.predicates())
}

func (p *parser) predicates() (all []*Expr) {
	for p.take("[") {
		all = append(all, p.expression(0))
		p.need("]")
	}
	return all
}

var nodeTypes = map[string]xmldoc.Kind{"node": xmldoc.Document, "text": xmldoc.Text, "comment": xmldoc.Comment, "processing-instruction": xmldoc.Instruction}

func (p *parser) nodeTest(axis string) func(*xmldoc.Node) bool {
	if kind, ok := nodeTypes[p.token]; ok && p.isBefore("(") {
		p.advance()
		p.need("(")
		target := ""
		if kind == xmldoc.Instruction && p.token != ")" {
			target = strings.Trim(p.advance(), `'"`)
		}
		p.need(")")
		return func(n *xmldoc.Node) bool {
			return kind == xmldoc.Document || n.Kind == kind && (target == "" || n.Name == target)
		}
	}
	if p.token != "*" && !namePattern.MatchString(p.token) || p.isBefore("(") {
		p.unexpected()
	}
	kind := max(map[string]xmldoc.Kind{"attribute": xmldoc.Attribute, "namespace": xmldoc.Declaration}[axis], xmldoc.Element)
	prefix, name, prefixed := strings.Cut(p.advance(), ":")
	if !prefixed {
		prefix, name = "", prefix
	}
	space, bound := p.namespaces[prefix]
	if prefixed && !bound && prefix != "xml" && len(p.namespaces) > 0 {
		p.fail(fmt.Errorf("the prefix %s has no namespace", prefix))
	}
	return func(n *xmldoc.Node) bool {
		if n.Kind != kind || name != "*" && n.Name != name {
			return false
		} else if prefixed && bound {
			return n.Space == space
		}
		return n.Prefix == prefix || name == "*" && !prefixed
	}
}
