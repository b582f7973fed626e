package lang

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/route"
)

// Condition returns the template as a predicate, in which the text between the functions is parsed as Simple's
// operators. As in Camel, && and || have the same precedence and are left-associative.
func (t *Template) Condition() (route.Expression, error) {
	p, err := parsePredicate(strings.ReplaceAll(t.source, "$simple{", "${"), false)
	if err != nil {
		return nil, fmt.Errorf("simple %q: %w", t.source, err)
	}
	return route.ExpressionFunc(func(ctx context.Context, ex *route.Exchange) (any, error) {
		v, err := p(frame{ctx: ctx, ex: ex})
		return v, explainSimple(t.source, err)
	}), nil
}

// parsePredicate returns a term that gives a bool. If bare is true, the left operand may be a function without ${ and
// }, as in the condition of ${header.n > 5 ? 'a' : 'b'}.
func parsePredicate(text string, bare bool) (term, error) {
	all, rest, err := parseClause(text, bare)
	for err == nil && rest != "" {
		operator, after := word(rest)
		if operator != "&&" && operator != "||" {
			return nil, fmt.Errorf("expected && or || before %q", operator)
		}
		var right term
		left, decisive := all, operator == "||"
		right, rest, err = parseClause(after, bare)
		all = func(f frame) (any, error) {
			if v, err := left(f); err != nil || v == decisive {
				return v, err
			}
			return right(f)
		}
	}
	return all, err
}

// word returns the text up to the first space outside any brackets and quotes, and what follows.
func word(text string) (first, rest string) {
	text = strings.TrimSpace(text)
	if end := indexOutside(text, " ", "\n", "\t"); end >= 0 {
		return text[:end], strings.TrimSpace(text[end:])
	}
	return text, ""
}

// indexOutside finds the first of the marks that is outside any brackets and quotes, or returns -1.
func indexOutside(text string, marks ...string) int {
	depth, quote := 0, byte(0)
	for i := range len(text) {
		switch c := text[i]; {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case depth == 0 && slices.ContainsFunc(marks, func(mark string) bool { return strings.HasPrefix(text[i:], mark) }):
			return i
		case (c == '\'' || c == '"') && strings.IndexByte(text[i+1:], c) >= 0:
			quote = c
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth--
		}
	}
	return -1
}

func parseClause(text string, bare bool) (t term, rest string, err error) {
	first, after := word(text)
	if bare && !strings.ContainsAny(first[:min(1, len(first))], `$'"`) && first != "true" && first != "false" {
		text = "${" + first + "} " + after
	} else if !strings.ContainsAny(first[:min(1, len(first))], `$'"`) && literal(first) == any(first) {
		return nil, "", errors.New("a condition starts with a function, as in ${header.type} == 'paid'")
	}
	left, rest, err := parseValue(strings.TrimSpace(text))
	if err != nil {
		return nil, "", err
	}
	name, after := word(rest)
	if name == "" || name == "&&" || name == "||" {
		return left.then(func(v any) (any, error) { return java.Truthy(v), nil }), strings.TrimSpace(rest), nil
	}
	if next, rest := word(after); name == "not" && next != "" { // as in Camel 2
		name, after = "!"+next, rest
	}
	positive, negated := strings.CutPrefix(strings.Replace(name, "!=", "!==", 1), "!")
	if positive == "==~" {
		positive = "=~"
	}
	if rest, older := strings.CutPrefix(after, "with "); older && (positive == "starts" || positive == "ends") { // as in Camel 2
		positive, after = positive+"With", strings.TrimSpace(rest)
	}
	prepare, ok := operators[positive]
	if !ok || negated && strings.ContainsAny(positive, "<>") {
		return nil, "", fmt.Errorf("%w; an operator needs a space on either side", option.Unknown("operator", name, slices.Collect(maps.Keys(operators))))
	} else if after == "" {
		return nil, "", fmt.Errorf("%s has no right side", name)
	}
	right, rest, err := parseValue(after)
	if err != nil {
		return nil, "", err
	}
	test := right.then(func(v any) (any, error) { return prepare(v) })
	if !strings.Contains(strings.TrimSuffix(after, rest), "${") { // prepare a constant operand at compile time, to report an invalid pattern early
		fixed, err := test(frame{})
		if test = constant(fixed); err != nil {
			return nil, "", fmt.Errorf("%s: %w", name, err)
		}
	}
	return func(f frame) (any, error) {
		v, err := left(f)
		if err != nil {
			return nil, err
		}
		holds, err := test(f)
		return err == nil && holds.(func(any) bool)(v) != negated, err
	}, strings.TrimSpace(rest), nil
}

// parseValue reads a function, text in quotes, or a word.
func parseValue(text string) (t term, rest string, err error) {
	if strings.HasPrefix(text, "${") {
		return parseOperand(text)
	}
	if text == "" {
		return nil, "", errors.New("a value is missing")
	}
	if quote := text[:1]; quote == "'" || quote == `"` {
		inside, rest, closed := strings.Cut(text[1:], quote)
		if !closed {
			return nil, "", fmt.Errorf("a %s is not closed", quote)
		}
		template, err := parseTemplate(inside, true)
		return func(f frame) (any, error) { return template.fill(f, nil) }, rest, err
	}
	first, _ := word(text)
	return constant(literal(first)), text[len(first):], nil
}

var numberLiteral = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

func literal(text string) any {
	switch {
	case text == "null":
		return nil
	case text == "true" || text == "false":
		return text == "true"
	case numberLiteral.MatchString(text):
		return java.Of(json.Number(text))
	}
	return text
}

// An operator receives its right operand, and returns a function that tests the left operand.
type operator func(right any) (func(left any) bool, error)

// binary returns an operator that applies holds to operands that are not nil. If only one operand is nil the result is
// false, and if both are nil the result is onNils.
func binary(holds func(left, right any) bool, onNils bool) operator {
	return func(right any) (func(any) bool, error) {
		return func(left any) bool {
			if left == nil || right == nil {
				return onNils && left == right
			}
			return holds(left, right)
		}, nil
	}
}

func onText(holds func(left, right string) bool) operator {
	return binary(func(left, right any) bool { return holds(java.Text(left), java.Text(right)) }, true)
}

func containing(equal func(a, b any) bool, within func(text, part string) bool) operator {
	return binary(func(left, right any) bool {
		if list, ok := left.(jsondoc.Value); ok && list.Kind() == jsondoc.Array {
			return slices.ContainsFunc(java.Elements(list), func(element any) bool { return equal(element, right) })
		}
		return within(java.Text(left), java.Text(right))
	}, true)
}

func equalFold(a, b any) bool {
	return java.Equal(a, b) || strings.EqualFold(java.Text(a), java.Text(b))
}

func containsFold(text, part string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(part))
}

var operators = map[string]operator{
	"==":         binary(java.Equal, true),
	"=~":         binary(equalFold, true),
	">":          binary(func(a, b any) bool { return java.Compare(a, b) > 0 }, false),
	">=":         binary(func(a, b any) bool { return java.Compare(a, b) >= 0 }, true),
	"<":          binary(func(a, b any) bool { return java.Compare(a, b) < 0 }, false),
	"<=":         binary(func(a, b any) bool { return java.Compare(a, b) <= 0 }, true),
	"contains":   containing(java.Equal, strings.Contains),
	"~~":         containing(equalFold, containsFold),
	"startsWith": onText(strings.HasPrefix),
	"endsWith":   onText(strings.HasSuffix),
	"in": func(right any) (func(any) bool, error) {
		set := java.Elements(right)
		return func(left any) bool {
			return slices.ContainsFunc(set, func(element any) bool { return java.Equal(left, element) })
		}, nil
	},
	"is": func(right any) (func(any) bool, error) {
		if java.CheckClass(java.Text(right)) == nil {
			return func(left any) bool {
				err, ok := left.(error)
				if ok {
					_, ok = java.Distance(java.Text(right), err)
				}
				return ok
			}, nil
		}
		t, err := java.ParseType(java.Text(right))
		return t.Is, err
	},
	"range": func(right any) (func(any) bool, error) {
		low, high, _ := strings.Cut(java.Text(right), "..")
		if !numberLiteral.MatchString(low) || !numberLiteral.MatchString(high) {
			return nil, errors.New("write a range as '1..9'")
		}
		return func(left any) bool {
			return left != nil && java.Compare(left, low) >= 0 && java.Compare(left, high) <= 0
		}, nil
	},
	"regex": func(right any) (func(any) bool, error) {
		pattern, err := compileRegexp("^(?:" + java.Text(right) + ")$")
		return func(left any) bool { return left != nil && pattern.MatchString(java.Text(left)) }, err
	},
}

// compileRegexp compiles a regular expression. Its error does not quote the pattern, which may come from a message.
func compileRegexp(pattern string) (*regexp.Regexp, error) {
	compiled, err := regexp.Compile(pattern)
	if problem, ok := errors.AsType[*syntax.Error](err); ok {
		err = fmt.Errorf("regular expression: %s; it has RE2's syntax, without look-around and back-references", problem.Code)
	}
	return compiled, err
}
