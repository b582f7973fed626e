package lang

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// A frame is the context in which a Simple term is evaluated. Within a ~> chain or a forEach, hasBody is set, and
// ${body} refers to the body field instead of to the exchange's body.
type frame struct {
	ctx     context.Context
	ex      *route.Exchange
	body    any
	hasBody bool
}

func (f frame) with(body any) frame {
	f.body, f.hasBody = body, true
	return f
}

// A term is a compiled part of a Simple expression. Its value has one of the types that [java.Of] returns.
type term func(frame) (any, error)

func constant(v any) term { return func(frame) (any, error) { return v, nil } }

// then returns a term that evaluates t and passes the value to next.
func (t term) then(next func(any) (any, error)) term {
	return func(f frame) (any, error) {
		v, err := t(f)
		if err != nil {
			return nil, err
		}
		return next(v)
	}
}

// Template is a compiled expression in Camel's Simple language: text that contains ${...} functions.
type Template struct {
	source    string
	texts     []string // the literal text around the functions; one longer than functions
	functions []term
}

// Simple compiles an expression in Camel's Simple language. When the expression is used as a predicate, the text
// between its functions is parsed as operators: see [Template.Condition].
func Simple(source string) (*Template, error) {
	t, err := parseTemplate(source, true)
	if err != nil {
		return nil, fmt.Errorf("simple: %w", err)
	}
	return t, nil
}

var simpleEscapes = strings.NewReplacer(`\\`, `\\`, `\n`, "\n", `\r`, "\r", `\t`, "\t", `\}`, "}")

func parseTemplate(source string, escapes bool) (*Template, error) {
	t := &Template{source: source}
	source = strings.ReplaceAll(source, "$simple{", "${") // Camel's alternative syntax, for files in which another tool expands ${
	if strings.HasPrefix(source, "$init{") || strings.HasPrefix(source, "resource:") {
		return nil, errors.New("init blocks are not supported, and resource: is allowed only as a whole expression in a route file; use setVariable, or write the text inline")
	}
	for rest := source; ; {
		text, _, found := strings.Cut(rest, "${")
		if rest = rest[len(text):]; escapes {
			text = simpleEscapes.Replace(text)
		}
		if t.texts = append(t.texts, text); !found {
			return t, nil
		}
		function, after, err := parseOperand(rest)
		if errors.Is(err, errNotClosed) {
			err = fmt.Errorf("the ${ at column %d is not closed", len(source)-len(rest)+1)
		}
		if err != nil {
			return nil, err
		}
		t.functions, rest = append(t.functions, function), after
	}
}

var errNotClosed = errors.New("a ${ is not closed")

// parseOperand parses the function at the start of text, and any ++, --, ?: and ~> operators that follow it.
func parseOperand(text string) (t term, rest string, err error) {
	if t, rest, err = parseBraces(text); err != nil {
		return nil, "", err
	}
	for err == nil {
		operator, after, _ := strings.Cut(strings.TrimLeft(rest, " \n"), " ")
		left, right := t, term(nil)
		switch after = strings.TrimLeft(after, " \n"); {
		case (operator == "++" || operator == "--") && strings.HasPrefix(rest, operator):
			t, rest = increment(t, operator), rest[len(operator):]
		case operator == "?:" && after != "":
			right, rest, err = parseValue(after)
			t = orElse(left, right)
		case (operator == "~>" || operator == "?~>") && strings.HasPrefix(after, "${"):
			right, rest, err = parseBraces(after)
			t = chain(left, right, operator == "?~>")
		default:
			return t, rest, nil
		}
	}
	return nil, "", err
}

func parseBraces(text string) (t term, rest string, err error) {
	depth := 0
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '{':
			depth++
		case '}':
			if depth--; depth > 0 {
				continue
			}
			if t, err = parseFunction(strings.TrimSpace(text[2:i])); err != nil {
				return nil, "", fmt.Errorf("%s: %w", text[:i+1], err)
			}
			return t, text[i+1:], nil
		}
	}
	return nil, "", errNotClosed
}

func increment(t term, operator string) term {
	return t.then(func(v any) (any, error) {
		n, err := java.Int(v)
		if operator == "--" {
			return n - 1, err
		}
		return n + 1, err
	})
}

func orElse(left, right term) term {
	return func(f frame) (any, error) {
		if v, err := left(f); err != nil || v != nil && v != false && v != 0 && strings.TrimSpace(java.Text(v)) != "" {
			return v, err
		}
		return right(f)
	}
}

func chain(left, right term, stopAtNil bool) term {
	return func(f frame) (any, error) {
		v, err := left(f)
		if err != nil || v == nil && stopAtNil {
			return nil, err
		}
		return right(f.with(v))
	}
}

// Source returns the text that the template was compiled from.
func (t *Template) Source() string { return t.source }

// isFunction reports whether the template is one function and no text.
func (t *Template) isFunction() bool {
	return len(t.functions) == 1 && t.texts[0] == "" && t.texts[1] == ""
}

func (t *Template) value(f frame) (any, error) {
	if t.isFunction() {
		return t.functions[0](f)
	}
	return t.fill(f, nil)
}

// Evaluate returns the filled-in text. A template that is one function keeps that value's type.
func (t *Template) Evaluate(ctx context.Context, ex *route.Exchange) (any, error) {
	if t.source == "${body}" { // fast path: the body need not be parsed, and may be a stream
		if stream := ex.Stream(); stream != nil {
			return stream, nil
		}
		view, err := ex.View(ctx)
		if errors.Is(err, textio.ErrUnknown) { // a body in an unknown charset can still be passed on
			err = nil
		}
		return ex.Verbatim(view.Value()), err
	}
	v, err := t.value(frame{ctx: ctx, ex: ex})
	return ex.Verbatim(java.Export(v)), explainSimple(t.source, err)
}

func explainSimple(source string, err error) error {
	if err == nil || errors.As(err, new(thrown)) {
		return err
	}
	return java.Evaluation(fmt.Errorf("simple %q: %w", source, err))
}

// fill returns the template's text with its functions evaluated. If fit is not nil, it validates or escapes the text of
// each function.
func (t *Template) fill(f frame, fit func(string) (string, error)) (string, error) {
	var out strings.Builder
	out.WriteString(t.texts[0])
	for i, function := range t.functions {
		v, err := function(f)
		text := java.Text(v)
		if err == nil && fit != nil {
			text, err = fit(text)
		}
		if err != nil {
			return "", err
		}
		out.WriteString(text)
		out.WriteString(t.texts[i+1])
	}
	return out.String(), nil
}
