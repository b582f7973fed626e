package yaml

import (
	"errors"
	"maps"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/route"
)

var escapes = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t")

var languages = map[string]func(source string) (route.Expression, error){
	"expr":             lang.Expr,
	"simple":           simple,
	"constant":         func(text string) (route.Expression, error) { return lang.Constant(text), nil },
	"header":           func(name string) (route.Expression, error) { return lang.Header(name), nil },
	"exchangeProperty": func(name string) (route.Expression, error) { return simple("${exchangeProperty[" + name + "]}") },
	"variable":         func(name string) (route.Expression, error) { return simple("${variable[" + name + "]}") },
	"tokenize": func(token string) (route.Expression, error) {
		if token == "" {
			return nil, errors.New("tokenize: the token is empty")
		}
		return lang.Tokenize(escapes.Replace(token)), nil
	},
}

func simple(source string) (route.Expression, error) { return lang.Simple(escapes.Replace(source)) }

func languageNames() []string { return slices.Sorted(maps.Keys(languages)) }

func isLanguage(name string) bool { return languages[option.CamelCase(name)] != nil }

type languageKeys struct {
	ID         string `yaml:"id" doc:"A name for editors."`
	Expression string `yaml:"expression,short" doc:"The expression."`
	Token      string `yaml:"token" doc:"For tokenize, the text to cut at."`
	Trim       bool   `yaml:"trim" default:"true" doc:"Remove the white space around the expression."`
}

// expression compiles a node such as {expr: body.id}. A single value is expr. After a mistake it
// returns a stand-in, so that the rest of the route can still be checked.
func (l *loader) expression(n *yaml.Node) route.Expression {
	standIn := lang.Constant(nil)
	if n == nil {
		return standIn
	}
	language, value := "expr", n
	if n.Kind != yaml.ScalarNode {
		pairs := l.pairs("expression", n)
		if len(pairs) != 1 {
			l.failf(n, "expected one language with its expression, as in expr: body.id")
			return standIn
		}
		if language, value = option.CamelCase(pairs[0].key.Value), pairs[0].value; !isLanguage(language) {
			l.fail(pairs[0].key, unknown("language", language, languageNames()))
			return standIn
		}
	}
	var keys languageKeys
	if !l.decode(language, value, &keys) {
		return standIn
	}
	source := keys.Token + keys.Expression
	if keys.Trim && language != "tokenize" {
		source = strings.TrimSpace(source)
	}
	e, err := languages[language](source)
	if l.fail(value, err) {
		return standIn
	}
	return e
}

// predicate is expression for a condition. A Simple template with text in it is never true or
// false, so its author meant the operators, which would otherwise be taken for text.
func (l *loader) predicate(n *yaml.Node) route.Expression {
	e := l.expression(n)
	if t, ok := e.(*lang.Template); ok && t.Functions() > 0 && !t.IsFunction() {
		l.failf(n, `Simple's operators are not supported; use expr, as in expr: headers.type == "paid"`)
	}
	return e
}
