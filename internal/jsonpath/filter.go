package jsonpath

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/jsondoc"
)

// A test is a compiled filter expression, or a part of one.
type test func(r *reading, current jsondoc.Value) verdict

// A verdict is the result of a test.
type verdict uint8

const (
	no verdict = iota
	yes
	// wrongType means that an operand had the wrong type. The whole filter then does not match, even under a negation.
	wrongType
)

func verdictOf(holds bool) verdict {
	if holds {
		return yes
	}
	return no
}

func (v verdict) negated() verdict { return [...]verdict{no: yes, yes: no, wrongType: wrongType}[v] }

func (r *reading) passes(t test, v jsondoc.Value) bool { return t(r, v) == yes }

// An operand is a path or a constant.
type operand struct {
	path  *Path
	value jsondoc.Value
}

func (o operand) in(r *reading, current jsondoc.Value) result {
	if o.path == nil {
		return result{o.value, true}
	}
	known, ok := r.absolute[o.path]
	if !ok {
		known.value, known.found = r.read(o.path, current)
	}
	if !ok && !o.path.relative {
		if r.absolute == nil {
			r.absolute = map[*Path]result{}
		}
		r.absolute[o.path] = known
	}
	return known
}

func (p *parser) or() test  { return p.chain("||", no, p.and) }
func (p *parser) and() test { return p.chain("&&", yes, p.factor) }

// chain parses tests joined by operator, which is && or ||. Evaluation short-circuits: the first test whose verdict
// differs from undecided gives the result.
func (p *parser) chain(operator string, undecided verdict, part func() test) test {
	parts := []test{part()}
	for p.take(operator) {
		parts = append(parts, part())
	}
	return func(r *reading, current jsondoc.Value) verdict {
		for _, t := range parts {
			if v := t(r, current); v != undecided {
				return v
			}
		}
		return undecided
	}
}

var (
	operatorPattern = regexp.MustCompile(`^(?:[<>=!~]+|[a-zA-Z]+\b)`)
	regexpPattern   = regexp.MustCompile(`^/((?:[^/\\]|\\.)*)/([a-zA-Z]*)`)
	barePattern     = regexp.MustCompile(`^[^\s,:\]})&|<>=!]+`)
)

const operandEnders = "<>=~!)&|"

func (p *parser) factor() test {
	if p.take("!") {
		t := p.factor()
		return func(r *reading, current jsondoc.Value) verdict { return t(r, current).negated() }
	} else if p.take("(") {
		defer p.need(")")
		return p.or()
	} else if pattern := p.pattern(); pattern != nil {
		p.need("=~")
		return matching(p.operand(operandEnders), pattern)
	}
	left := p.operand(operandEnders)
	m := p.match(operatorPattern)
	if m == nil {
		if left.path == nil {
			p.expected("an operator")
		}
		return func(r *reading, current jsondoc.Value) verdict {
			// This is an existence test. The options that turn a missing member into null must not apply.
			strict := reading{root: r.root}
			return verdictOf(left.in(&strict, current).found)
		}
	} else if m[0] == "=~" {
		pattern := p.pattern()
		if pattern == nil {
			p.expected("a pattern between slashes")
		}
		return matching(left, pattern)
	}
	compare := operators[strings.ToLower(m[0])]
	if compare == nil {
		p.fail(fmt.Errorf("%w: %q is not an operator; use ==, !=, <, <=, >, >=, =~, in, nin, subsetof, anyof, noneof, contains, size or empty", ErrSyntax, m[0]))
	}
	right := p.operand(operandEnders)
	return func(r *reading, current jsondoc.Value) verdict {
		return compare(left.in(r, current).value, right.in(r, current).value)
	}
}

func (p *parser) operand(enders string) operand {
	if p.skipSpace(); strings.HasPrefix(p.rest, "$") || strings.HasPrefix(p.rest, "@") {
		return operand{path: p.path(enders)}
	}
	return operand{value: literal(p.constant(false))}
}

// constant parses a literal value, and returns it as JSON. Text may be in single quotes, and may be unquoted inside a
// list or a map.
func (p *parser) constant(nested bool) string {
	if text, ok := p.text(); ok {
		return jsondoc.Quote(text)
	}
	for _, brackets := range [...]string{"[]", "{}"} {
		if !p.take(brackets[:1]) {
			continue
		}
		var all []string
		for p.err == nil && !p.take(brackets[1:]) {
			if all != nil {
				p.need(",")
			}
			if all = append(all, p.constant(true)); brackets == "{}" {
				p.need(":")
				all[len(all)-1] += ":" + p.constant(true)
			}
		}
		return brackets[:1] + strings.Join(all, ",") + brackets[1:]
	}
	before := p.rest
	m := p.match(barePattern)
	switch {
	case m != nil && literal(m[0]).Kind() != jsondoc.Missing:
		return m[0]
	case m != nil && decimalPattern.MatchString(m[0]):
		return decimal(m[0]).Text('f', -1)
	case m != nil && nested:
		return jsondoc.Quote(m[0])
	}
	p.rest = before
	p.expected("a path, a number or text in quotes")
	return ""
}

// pattern parses a regular expression, or returns nil if the input does not continue with one. The result is anchored,
// so it must match a whole value.
func (p *parser) pattern() *regexp.Regexp {
	m := p.match(regexpPattern)
	if m == nil {
		return nil
	}
	flags := strings.NewReplacer("u", "", "d", "").Replace(m[2]) // RE2 always behaves as if u and d were set
	if strings.Trim(flags, "ims") != "" {
		p.fail(fmt.Errorf("the pattern has the flags %s; use only i, m and s (a Unicode class such as \\pL needs no flag)", m[2]))
	}
	if _, err := regexp.Compile(m[1]); err != nil {
		p.fail(fmt.Errorf("%w; patterns are RE2's, with no look-around and no back-references", err))
	}
	pattern, _ := regexp.Compile(`\A(?` + flags + `:` + m[1] + `)\z`)
	return pattern
}

func matching(o operand, pattern *regexp.Regexp) test {
	matches := func(v jsondoc.Value) bool {
		if k := v.Kind(); k == jsondoc.String || k == jsondoc.Number || k == jsondoc.Bool {
			return pattern.MatchString(v.Text())
		}
		return pattern.MatchString("")
	}
	return func(r *reading, current jsondoc.Value) verdict {
		v := o.in(r, current).value
		if v.Kind() == jsondoc.Array {
			return verdictOf(slices.ContainsFunc(children(v), matches))
		}
		return verdictOf(matches(v))
	}
}
