package jsonpath

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/option"
)

// ErrSyntax is wrapped by the errors for a path that does not follow Jayway's grammar.
var ErrSyntax = errors.New("not a JSONPath")

// Parse compiles a path. The leading $ is optional, so a.b means $.a.b.
func Parse(source string) (*Path, error) {
	if source = strings.TrimSpace(source); !strings.HasPrefix(source, "$") && !strings.HasPrefix(source, "@") {
		source = "$." + source
	}
	p := &parser{source: source, rest: source}
	path := p.path("")
	if p.rest != "" {
		p.expected("a dot or a bracket")
	}
	return path, p.err
}

// A parser parses one path. After the first error it discards the remaining input, and keeps only that error.
type parser struct {
	source, rest string
	err          error
}

func (p *parser) fail(err error) {
	if p.rest = ""; p.err == nil {
		p.err = err
	}
}

func (p *parser) expected(what string) {
	p.fail(fmt.Errorf("%w: expected %s at column %d", ErrSyntax, what, len(p.source)-len(p.rest)+1))
}

func (p *parser) skipSpace() { p.rest = strings.TrimLeft(p.rest, " \t\r\n") }

// take consumes text if the input continues with it after any white space, and reports whether it did.
func (p *parser) take(text string) (found bool) {
	rest, found := strings.CutPrefix(strings.TrimLeft(p.rest, " \t\r\n"), text)
	if found {
		p.rest = rest
	}
	return found
}

func (p *parser) need(text string) {
	if !p.take(text) {
		p.expected(text)
	}
}

func (p *parser) match(pattern *regexp.Regexp) []string {
	p.skipSpace()
	m := pattern.FindStringSubmatch(p.rest)
	if m != nil {
		p.rest = p.rest[len(m[0]):]
	}
	return m
}

// path parses a path that starts with $ or @. Any character in enders ends a name.
func (p *parser) path(enders string) *Path {
	path := &Path{relative: p.take("@")}
	if !path.relative {
		p.need("$")
	}
	for {
		dotted := true
		switch {
		case strings.HasPrefix(p.rest, ".."):
			p.rest, path.steps = p.rest[2:], append(path.steps, step{kind: scan})
		case strings.HasPrefix(p.rest, "."):
			p.rest = p.rest[1:]
		default:
			dotted = false
		}
		switch {
		case strings.HasPrefix(p.rest, "["):
			path.steps = append(path.steps, p.bracket())
		case !dotted:
			return path
		case p.take("*"):
			path.steps = append(path.steps, step{kind: wildcard})
		default:
			path.steps = append(path.steps, p.nameOrCall(enders))
		}
	}
}

func (p *parser) nameOrCall(enders string) step {
	name := p.rest[:strings.IndexAny(p.rest+" ", ".[( \t\r\n"+enders)]
	if name == "" {
		p.expected("a name")
	}
	if p.rest = p.rest[len(name):]; !strings.HasPrefix(p.rest, "(") {
		return step{kind: members, names: []string{name}}
	}
	s := step{kind: call, function: name}
	if functions[name] == nil {
		p.fail(option.Unknown("function", name, slices.Sorted(maps.Keys(functions))))
	}
	p.need("(")
	for p.err == nil && !p.take(")") {
		if s.arguments != nil {
			p.need(",")
		}
		s.arguments = append(s.arguments, p.operand(",)"))
	}
	if name == "index" && len(s.arguments) != 1 {
		p.fail(errors.New("index needs a number, as in index(0)"))
	}
	return s
}

var (
	indexList = regexp.MustCompile(`^-?\d{1,9}(?:\s*,\s*-?\d{1,9})*`)
	slicing   = regexp.MustCompile(`^(-?\d{1,9})?:(-?\d{1,9})?`)
	quoted    = regexp.MustCompile(`^(?s:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")`)
	escape    = regexp.MustCompile(`\\(?:u[0-9a-fA-F]{4}|.)`)
)

func (p *parser) bracket() (s step) {
	p.need("[")
	defer p.need("]")
	if p.take("*") {
		return step{kind: wildcard}
	} else if p.take("?") {
		p.need("(")
		defer p.need(")")
		return step{kind: filter, test: p.or()}
	} else if m := p.match(slicing); m != nil {
		s.from, _ = strconv.Atoi(m[1])
		s.to, _ = strconv.Atoi(m[2])
		s.kind, s.open = slice, m[2] == ""
		return s
	} else if m := p.match(indexList); m != nil {
		for text := range strings.SplitSeq(m[0], ",") {
			n, _ := strconv.Atoi(strings.TrimSpace(text))
			s.kind, s.indexes = elements, append(s.indexes, n)
		}
		return s
	}
	for more := true; more; more = p.take(",") {
		name, ok := p.text()
		if s.names = append(s.names, name); !ok {
			p.expected("a name in quotes, an index, * or a filter")
		}
	}
	return s
}

// text reads a string in either kind of quotes.
func (p *parser) text() (string, bool) {
	m := p.match(quoted)
	if m == nil {
		return "", false
	}
	return escape.ReplaceAllStringFunc(m[1]+m[2], func(escaped string) string {
		if v := literal(`"` + escaped + `"`); v.Kind() == jsondoc.String {
			return v.Text()
		}
		return escaped[1:]
	}), true
}
