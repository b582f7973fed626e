//go:build !sakia_lean

package lang

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/itchyny/gojq"

	"github.com/sakia-go/sakia/internal/headername"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/route"
)

// jqPrelude defines the functions that Camel adds to jq, and Sakia's field function.
const jqPrelude = `def header($name): $__headers[$name | ascii_downcase]; def header($name; $other): header($name) // $other;
	def property($name): $__properties[$name]; def property($name; $other): property($name) // $other;
	def variable($name): $__variables[$name]; def variable($name; $other): variable($name) // $other;
	def constant($value): $value; def field($path): _field($__evaluation; $path); `

// JQ compiles a jq program that runs on the body. If the program has several outputs, the value is a list of them. The
// members of an object that the program builds are sorted by name. HL7, EDIFACT and X12 are read as in [Expr].
func JQ(source string) (route.Expression, error) {
	_, err := gojq.Parse(source) // without the prelude, so that an error's position refers to source
	var code *gojq.Code
	if err == nil {
		query, _ := gojq.Parse(jqPrelude + source)
		if query == nil {
			query, _ = gojq.Parse(source) // source starts with a directive, which cannot follow the prelude
		}
		code, err = gojq.Compile(query, gojq.WithVariables([]string{"$__headers", "$__properties", "$__variables", "$__evaluation"}),
			gojq.WithFunction("_field", 2, 2, func(_ any, args []any) any {
				e, ok := args[0].(*evaluation)
				if !ok {
					return errors.ErrUnsupported
				}
				v, err := e.field(args[1])
				if err != nil {
					return err
				}
				return v
			}))
	}
	if err != nil {
		return nil, fmt.Errorf("jq: %s%w", jqPosition(source, err), err)
	}
	return jqProgram{source, code}, nil
}

var jqUndefined = regexp.MustCompile(`not defined: (\$?[\w:]+)`)

// jqPosition returns the position of a compile error in source, followed by a colon, or "" if the position is unknown.
func jqPosition(source string, err error) string {
	offset := -1
	if parse, ok := errors.AsType[*gojq.ParseError](err); ok {
		offset = min(parse.Offset, len(source)) - len(parse.Token)
	} else if m := jqUndefined.FindStringSubmatch(err.Error()); m != nil { // the compiler keeps no positions
		if use := regexp.MustCompile(`(?:^|[^\w.$"])(` + regexp.QuoteMeta(m[1]) + `)\b`).FindStringSubmatchIndex(source); use != nil {
			offset = use[2]
		}
	}
	if offset < 0 {
		return ""
	}
	before := source[:offset]
	column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
	if !strings.Contains(source, "\n") {
		return fmt.Sprintf("column %d: ", column)
	}
	return fmt.Sprintf("line %d, column %d: ", strings.Count(before, "\n")+1, column)
}

// opening returns the start of the program, so that an error can identify it among the route's other programs. gojq
// does not report the position of a run-time error.
func (p jqProgram) opening() string {
	const longest = 60
	text := []rune(strings.Join(strings.Fields(p.source), " "))
	if len(text) > longest {
		return string(text[:longest]) + "…"
	}
	return string(text)
}

func (p jqProgram) Source() string { return p.source }

type jqProgram struct {
	source string
	code   *gojq.Code
}

func (p jqProgram) Condition() (route.Expression, error) { return truthy(p), nil }

func (p jqProgram) Evaluate(ctx context.Context, ex *route.Exchange) (any, error) {
	e := &evaluation{ctx: ctx, source: ex, ex: ex}
	body, err := e.document()
	if err != nil {
		return nil, java.Raise(java.JSONParse, fmt.Errorf("jq %q: %w", p.opening(), e.unreadable))
	}
	// gojq accepts only JSON types, so plain converts the values. It skips that work if the program never calls
	// function.
	plain := func(function string, named map[string]any) map[string]any {
		all := map[string]any{}
		for name, v := range named {
			if strings.Contains(p.source, function) {
				all[name] = e.value(route.JSON(java.JSON(v)))
			}
		}
		return all
	}
	headers := map[string]any{}
	for _, h := range ex.Headers {
		headers[strings.ToLower(h.Name)], headers[strings.ToLower(headername.Camel(h.Name))] = h.Value, h.Value
	}
	for h := range ex.Hidden() {
		headers[strings.ToLower(h.Name)] = h.Value
	}
	var results []any
	outputs := p.code.RunWithContext(ctx, body, plain("header", headers), plain("property", ex.Properties()), plain("variable", ex.Variables()), e)
	for v, more := outputs.Next(); more; v, more = outputs.Next() {
		if _, failed := v.(error); failed && ctx.Err() != nil {
			return nil, ctx.Err()
		} else if failed && e.unreadable != nil {
			return nil, java.Evaluation(fmt.Errorf("jq %q: %w", p.opening(), e.unreadable))
		} else if failed { // gojq's message is omitted, because it quotes the values involved
			return nil, java.Evaluation(fmt.Errorf("jq %q: a value is missing, or has a type or form that does not fit", p.opening()))
		}
		results = append(results, v)
	}
	if len(results) > 1 {
		return e.export(results)
	}
	return e.export(append(results, nil)[0])
}
