package dsl

import (
	"context"

	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/route"
)

// Expr is an expression in the expr language, such as body.total > 1000. See [lang.Expr].
func Expr(source string) route.Expression {
	e, err := lang.Expr(source)
	return orMistake(e, err)
}

// Simple is an expression in Camel's Simple language, such as "order ${header.id}", or as a predicate
// "${header.n} > 5". See [lang.Simple].
func Simple(template string) route.Expression {
	t, err := lang.Simple(template)
	return orMistake(t, err)
}

// Constant is an expression that always gives v.
func Constant(v any) route.Expression { return lang.Constant(v) }

// Header is the value of a header.
func Header(name string) route.Expression { return lang.Header(name) }

// Tokenize splits the body at each occurrence of token, for [Chain.Split]. See [lang.Tokenizer] for more options.
func Tokenize(token string) route.Expression {
	return orMistake(lang.Tokenizer{Token: token}.Compile())
}

// JSONPath is a JSONPath on the body, such as $.items[*].id. See [lang.JSONPath].
func JSONPath(path string) route.Expression { return orMistake(lang.JSONPath{Path: path}.Compile()) }

// JQ is a jq program on the body. See [lang.JQ].
func JQ(program string) route.Expression { return orMistake(lang.JQ(program)) }

// XPath is an XPath on the body, such as /order/item. See [lang.XPath].
func XPath(path string) route.Expression { return orMistake(lang.XPath{Path: path}.Compile()) }

// Field is a value in a body of HL7 v2, EDIFACT or X12, such as /.PID-3(1)-1. It is Camel's hl7terser. See [lang.Field].
func Field(path string) route.Expression { return orMistake(lang.Field(path)) }

// Messages gives the individual messages of an HL7 batch or an EDI interchange, for [Chain.Split]. See [lang.Messages].
func Messages() route.Expression { return lang.Messages() }

// Compiled adapts the results of a compile function in package lang, so that the call can be written inline in a chain.
// [route.Engine.Add] reports any error.
func Compiled(e route.Expression, err error) route.Expression { return orMistake(e, err) }

func orMistake(e route.Expression, err error) route.Expression {
	if err != nil {
		return mistake{route.At(caller(2), err)}
	}
	return e
}

// A mistake is an expression that did not compile. It keeps its error for [route.Engine.Add].
type mistake struct{ err error }

func (m mistake) Check() error { return m.err }

func (m mistake) Evaluate(context.Context, *route.Exchange) (any, error) { return nil, m.err }
