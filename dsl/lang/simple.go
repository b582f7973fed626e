package lang

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/route"
)

// Template is text with ${...} functions in it, from Camel's Simple language.
type Template struct {
	texts     []string // around the functions, so one more than those
	functions []route.Expression
}

// Simple compiles a template. Its functions are body, body.FIELD, header.NAME, exchangeProperty.NAME,
// variable.NAME, exception.message, messageId and expr(SOURCE).
func Simple(source string) (*Template, error) {
	t := &Template{}
	source = strings.ReplaceAll(source, "$simple{", "${") // the form for files that another tool expands
	for rest := source; ; {
		text, after, found := strings.Cut(rest, "${")
		t.texts = append(t.texts, text)
		if !found {
			return t, nil
		}
		end := closingBrace(after)
		if end < 0 {
			return nil, fmt.Errorf("simple: the ${ at column %d is not closed", len(source)-len(after)-1)
		}
		function, err := simpleFunction(strings.TrimSpace(after[:end]))
		if err != nil {
			return nil, fmt.Errorf("simple: ${%s}: %w", after[:end], err)
		}
		t.functions, rest = append(t.functions, function), after[end+1:]
	}
}

func closingBrace(s string) int {
	depth := 0
	for i := range len(s) {
		switch s[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth < 0 {
				return i
			}
		}
	}
	return -1
}

// Functions returns how many functions the template has.
func (t *Template) Functions() int { return len(t.functions) }

// IsFunction reports whether the template is one function and no text.
func (t *Template) IsFunction() bool {
	return len(t.functions) == 1 && t.texts[0] == "" && t.texts[1] == ""
}

// Evaluate returns the filled-in text. A template that is one function keeps that value's type.
func (t *Template) Evaluate(ctx context.Context, ex *route.Exchange) (any, error) {
	if t.IsFunction() {
		return t.functions[0].Evaluate(ctx, ex)
	}
	return t.Fill(ctx, ex, func(string) error { return nil })
}

// Fill returns the filled-in text, provided that check accepts the text of each function.
func (t *Template) Fill(ctx context.Context, ex *route.Exchange, check func(string) error) (string, error) {
	var out strings.Builder
	out.WriteString(t.texts[0])
	for i, function := range t.functions {
		v, err := function.Evaluate(ctx, ex)
		if err != nil {
			return "", err
		}
		text := route.Text(v)
		if err := check(text); err != nil {
			return "", err
		}
		out.WriteString(text + t.texts[i+1])
	}
	return out.String(), nil
}

var (
	namedValue = regexp.MustCompile(`^(?:in\.)?(headers?|exchangeProperty|variables?)(?:[.:]([^\s()\[\]{}]+)|\[['"]?([^'"\]{}]+)['"]?\])$`)
	bodyPath   = regexp.MustCompile(`^(?:in\.)?body((?:\??\.[\pL_][\pL\d_]*|\[[^\[\]{}]+\])+)$`)
	bareKey    = regexp.MustCompile(`\[([^'"\d\]][^\]]*)\]`)
)

func simpleFunction(name string) (route.Expression, error) {
	if m := namedValue.FindStringSubmatch(name); m != nil {
		return namedValueOf(m[1], m[2]+m[3]), nil
	}
	if m := bodyPath.FindStringSubmatch(name); m != nil {
		return Expr("body" + bareKey.ReplaceAllString(m[1], `["$1"]`))
	}
	if source, ok := strings.CutPrefix(name, "expr("); ok && strings.HasSuffix(source, ")") {
		return Expr(strings.TrimSuffix(source, ")"))
	}
	switch name {
	case "body", "in.body", "bodyAs(String)":
		return reader((*route.Exchange).Value), nil
	case "id", "messageId":
		return reader(func(ex *route.Exchange) any { return ex.Origin.ID }), nil
	case "exception.message":
		return reader(func(ex *route.Exchange) any {
			if f := ex.Failure(); f != nil {
				return f.Err.Error()
			}
			return nil
		}), nil
	}
	return nil, option.Unknown("function", name, []string{
		"body", "body.FIELD", "header.NAME", "exchangeProperty.NAME", "variable.NAME", "exception.message", "messageId", "expr(...)",
	})
}

func namedValueOf(kind, name string) route.Expression {
	switch kind {
	case "header", "headers":
		return Header(name)
	case "exchangeProperty":
		return reader(func(ex *route.Exchange) any { return ex.Properties()[name] })
	default:
		return reader(func(ex *route.Exchange) any { return ex.Variables()[name] })
	}
}
