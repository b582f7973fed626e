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
	source, ex *route.Exchange // ex becomes the view of source once the body is read
	documents  []*document     // all that it has read
	unreadable error           // why the body could not be parsed
}

// functions declares what the rewriter turns names, members and comparisons into.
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
		// With a literal nil in one arm of a condition, expr would assume the type of the other arm.
		expr.Function("$nil", func(...any) (any, error) { return nil, nil }),
		expr.Function("$like", func(args ...any) (any, error) { return like(args[0], args[1]), nil }),
	}
}

// view turns a body that has a schema into JSON. It waits until the body is read, so that an
// expression on the headers needs no registry.
func (e *evaluation) view() error {
	view, err := e.ex.View(e.ctx)
	if e.unreadable = err; err == nil {
		e.ex = view
	}
	return err
}

// body is the body where it may be anything.
func (e *evaluation) body() (any, error) {
	if err := e.view(); err != nil {
		return nil, err
	} else if jsondoc.IsContainer(e.ex.Text()) {
		return e.document()
	}
	return e.text()
}

// text is the body where text is expected, so that JSON can be searched and "[INFO] up" is no error.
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

// bytes is the body for toBase64, which must not see it decoded.
func (e *evaluation) bytes() (any, error) {
	if typed, err := e.source.Typed(e.ctx); typed != nil || err != nil || e.source.IsNull() {
		return e.text()
	}
	return e.source.Text(), nil
}

// document is the body where it has to be JSON, or what lies in it under a path of names. For a single
// value, the rest is not decoded.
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

// field is the function of that name in expr and jq. Its path is text, or what the rewriter has compiled.
func (e *evaluation) field(path any) (v any, err error) {
	f, compiled := path.(field)
	if !compiled {
		if f.path, err = edi.ParsePath(route.Text(path)); err != nil { // whose text could quote a message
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

// value converts the types that expr would not see through.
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

// member returns a field or an element, or nil if from has none of that name.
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

// like returns v as a number if it is numeric text that is to be ordered against a number. Kafka's
// headers are all text, and expr alone would fail on headers.attempts > 3.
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
