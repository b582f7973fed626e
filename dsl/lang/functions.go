//go:build !sakia_lean

package lang

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/vm/runtime"

	"github.com/sakia-go/sakia/internal/edi"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// An evaluation is the environment of one run of an expression.
type evaluation struct {
	ctx        context.Context
	source, ex *route.Exchange // ex is replaced by the decoded view of source once the body is read
	documents  []*document     // every JSON document that the expression has read
	unreadable error           // why the body could not be parsed
}

// functions declares the internal functions that the rewriter substitutes for variables, member access and comparisons.
func functions() []expr.Option {
	reader := func(name string, read func(*evaluation) (any, error)) expr.Option {
		return expr.Function(name, func(args ...any) (any, error) { return read(args[0].(*evaluation)) })
	}
	return []expr.Option{
		reader("$body", (*evaluation).body),
		expr.Function("$document", func(args ...any) (any, error) { return args[0].(*evaluation).document(args[1:]...) }),
		reader("$text", (*evaluation).text),
		reader("$bytes", (*evaluation).bytes),
		reader("$headers", (*evaluation).headers),
		reader("$properties", func(e *evaluation) (any, error) { return e.values(e.ex.Properties()), nil }),
		reader("$variables", func(e *evaluation) (any, error) { return e.values(e.ex.Variables()), nil }),
		expr.Function("$header", func(args ...any) (any, error) {
			e := args[0].(*evaluation)
			v, err := header(e.ctx, e.ex, route.Text(args[1]))
			return e.value(v), err
		}),
		expr.Function("$field", func(args ...any) (any, error) { return args[0].(*evaluation).field(args[1]) }),
		expr.Function("$member", func(args ...any) (any, error) { return member(args[0], args[1]), nil }),
		// $nil replaces a literal nil in one arm of a conditional. With the literal, expr would assume that the result
		// has the type of the other arm.
		expr.Function("$nil", func(...any) (any, error) { return nil, nil }),
		expr.Function("$like", func(args ...any) (any, error) { return like(args[0], args[1]), nil }),
	}
}

// view decodes a body that has a schema into JSON. It is called only when the expression reads the body, so that an
// expression on the headers does not need the schema registry.
func (e *evaluation) view() error {
	view, err := e.ex.View(e.ctx)
	if e.unreadable = err; err == nil {
		e.ex = view
	}
	return err
}

// body returns the body for a context that accepts any type: decoded if it is a JSON object or array, and text
// otherwise.
func (e *evaluation) body() (any, error) {
	if err := e.view(); err != nil {
		return nil, err
	} else if jsondoc.IsContainer(e.ex.Text()) {
		return e.document()
	}
	return e.text()
}

// text returns the body for a context that expects text. It does not decode JSON, so that a JSON body can be searched
// and a body such as "[INFO] up" is not a syntax error.
func (e *evaluation) text() (any, error) {
	if err := e.view(); err != nil {
		return nil, err
	}
	v := e.ex.Value()
	if j, ok := v.(route.JSON); ok && jsondoc.IsContainer(string(j)) {
		return string(j), nil
	}
	return e.value(v), nil
}

// bytes returns the body for toBase64, which needs the original bytes, without charset decoding.
func (e *evaluation) bytes() (any, error) {
	if typed, err := e.source.Typed(e.ctx); typed != nil || err != nil || e.source.IsNull() {
		return e.text()
	}
	return e.source.Text(), nil
}

// document returns the body for a context that requires JSON, or the value at a path of member names within the body.
// If that value is a scalar, the rest of the body is not decoded.
func (e *evaluation) document(path ...any) (any, error) {
	if err := e.view(); err != nil || e.ex.Text() == "" { // null, or a copy with headers only
		return nil, err
	}
	doc, err := parsedBody(e.ex)
	if err != nil {
		e.unreadable = fmt.Errorf("body: %w", err)
		return nil, err
	}
	v := doc.root
	for _, name := range path {
		v = v.Get(name.(string))
	}
	switch v.Kind() {
	case jsondoc.Object, jsondoc.Array:
	case jsondoc.Number:
		doc, path = &document{root: v}, nil
	default:
		return decode(v), nil
	}
	e.documents = append(e.documents, doc)
	found := doc.tree()
	for _, name := range path {
		found = member(found, name)
	}
	return found, nil
}

// field implements the field function of expr and jq. path is either text or a path that the rewriter has compiled.
func (e *evaluation) field(path any) (v any, err error) {
	f, compiled := path.(field)
	if !compiled {
		if f.path, err = edi.ParsePath(route.Text(path)); err != nil { // err is dropped, because it could quote text from a message
			e.unreadable = route.Permanent(errors.New("field: its argument is not a path, such as PID-5-1"))
			return nil, e.unreadable
		}
	}
	v, e.unreadable = f.values(e.ctx, e.source)
	return v, e.unreadable
}

func (e *evaluation) headers() (any, error) {
	all := make(map[string]any, len(e.ex.Headers))
	for _, h := range e.ex.Headers {
		all[h.Name] = e.value(h.Value)
	}
	return all, nil
}

func (e *evaluation) values(m map[string]any) map[string]any {
	all := make(map[string]any, len(m))
	for name, v := range m {
		all[name] = e.value(v)
	}
	return all
}

// value converts a header, property or variable to a type that expr can work with.
func (e *evaluation) value(v any) any {
	switch v := v.(type) {
	case []byte:
		return string(v)
	case textio.Encoded:
		return v.Text
	case json.Number:
		return e.value(route.JSON(v))
	case route.JSON:
		doc, err := parseDocument(string(v), e.ex.Limits().Depth)
		if err != nil {
			return string(v)
		}
		e.documents = append(e.documents, doc)
		return doc.tree()
	}
	return v
}

// member returns the member or element of from that key selects, or nil if there is none.
func member(from, key any) any {
	_, named := key.(string)
	switch from := from.(type) {
	case nil, bool, int, float64:
		return nil
	case map[string]any:
		return from[route.Text(key)]
	case string:
		if named {
			return nil
		}
	case []any:
		if i, ok := key.(int); named || ok && (i >= len(from) || i < -len(from)) {
			return nil
		}
	}
	return runtime.Fetch(from, key)
}

// like converts v to a number if v is numeric text and other is a number. Ordering comparisons use it, because all
// Kafka headers are text, and expr would otherwise fail on headers.attempts > 3.
func like(v, other any) any {
	text, ok := v.(string)
	if !ok {
		return v
	}
	switch other.(type) {
	case int, float64:
		text = strings.TrimSpace(text)
		if _, err := strconv.ParseFloat(text, 64); err == nil {
			return number(text)
		}
	}
	return v
}
