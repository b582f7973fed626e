//go:build !sakia_lean

package lang

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/sakia-go/sakia/internal/clone"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/route"
)

// Expr compiles an expression in the expr language. The expression can read body, headers, properties and variables.
//
// A body that is a JSON object or array is decoded when the expression reads it. Any other body is text. In HL7,
// EDIFACT and X12, body.PID is a list of segments, and field("PID-5-1") gives the same value as [Field].
//
// A missing field is nil, and a comparison that would fail on nil is false. Objects and arrays are returned as
// [route.JSON], with the same text as in the body.
func Expr(source string) (route.Expression, error) {
	rewriter := &rewriter{}
	program, err := expr.Compile(source, append(functions(), expr.Env(&evaluation{}), expr.Patch(rewriter))...)
	if err = errors.Join(rewriter.err, compileError(err)); err != nil {
		return nil, fmt.Errorf("expr %q: %w", source, err)
	}
	return exprProgram{source, source, program}, nil
}

func compileError(err error) error {
	at, ok := errors.AsType[*file.Error](err)
	if !ok {
		return err
	}
	if name, ok := strings.CutPrefix(at.Message, "unknown name "); ok {
		return fmt.Errorf("column %d: %w", at.Column+1, option.Unknown("name", name, knownNames()))
	}
	return fmt.Errorf("column %d: %s", at.Column+1, at.Message)
}

type exprProgram struct {
	source  string
	shown   string // the form of source that evaluation errors quote
	program *vm.Program
}

// Source returns the expression as it was written.
func (p exprProgram) Source() string { return p.source }

// Expr returns the same text as Source. Its presence tells a caller that the language is expr.
func (p exprProgram) Expr() string { return p.source }

func (p exprProgram) Evaluate(ctx context.Context, ex *route.Exchange) (any, error) {
	e := &evaluation{ctx: ctx, source: ex, ex: ex}
	result, err := expr.Run(p.program, e)
	if err != nil {
		return nil, java.Evaluation(p.explain(err, e.unreadable))
	}
	if result, err = e.export(result); err != nil {
		return nil, java.Evaluation(fmt.Errorf("expr %q: %w", p.shown, err))
	}
	return ex.Verbatim(result), nil
}

// explain returns the error for a failed evaluation. It omits expr's own message, which quotes the values involved.
func (p exprProgram) explain(err, unreadable error) error {
	if unreadable != nil {
		return fmt.Errorf("expr %q: %w", p.shown, unreadable)
	}
	column := 1
	if at, ok := errors.AsType[*file.Error](err); ok {
		column += at.Column
	}
	return fmt.Errorf("expr %q: column %d: a value is missing, or has a type or form that does not fit here", p.shown, column)
}

// export converts an expression's result into a value that shares no memory with the exchange. Values that came from a
// JSON document keep their original text.
func (e *evaluation) export(result any) (any, error) {
	switch result.(type) {
	case float64, map[string]any, []any:
	default:
		return clone.Value(result), nil
	}
	s := spellings{}
	for _, doc := range e.documents {
		s.learn(doc.root, doc.tree())
	}
	var out strings.Builder
	if err := s.write(&out, result); err != nil {
		return nil, err
	}
	if f, ok := result.(float64); ok {
		if out.String() == route.Text(f) {
			return f, nil
		}
		return json.Number(out.String()), nil
	}
	return route.JSON(out.String()), nil
}
