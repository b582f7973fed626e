package yaml

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// A language is the keys of an expression in one language.
type language interface {
	compile(l *loader, source string) (route.Expression, error)
	keys() *languageKeys
}

type languageKeys struct {
	ID         string `yaml:"id" doc:"A name for editors."`
	Expression string `yaml:"expression,short" doc:"The expression."`
	Trim       bool   `yaml:"trim" default:"true" doc:"Remove the white space around the expression."`
	ResultType string `yaml:"resultType" doc:"A Java type to convert the value to, such as Integer."`
	Source     string `yaml:"source" doc:"What to read in the place of the body: header:NAME, property:NAME or variable:NAME."`
}

func (k *languageKeys) keys() *languageKeys { return k }

// A plain language has no keys of its own.
type plain struct {
	languageKeys
	parse func(string) (route.Expression, error)
}

func (p *plain) compile(_ *loader, source string) (route.Expression, error) { return p.parse(source) }

func infallible[T any](parse func(T) route.Expression) *plain {
	return &plain{parse: func(source string) (route.Expression, error) { return parse(any(source).(T)), nil }}
}

// languages returns a blank language for each name.
func languages() map[string]language {
	return map[string]language{
		"expr": &plain{parse: lang.Expr}, "jq": &plain{parse: lang.JQ},
		"simple":   &plain{parse: func(source string) (route.Expression, error) { return lang.Simple(source) }},
		"constant": infallible(lang.Constant), "header": infallible(lang.Header),
		"exchangeProperty": infallible(lang.Property), "variable": infallible(lang.Variable),
		"tokenize": &tokenize{}, "jsonpath": &jsonpath{}, "xpath": &xpath{},
		"hl7terser": &plain{parse: lang.Field}, "field": &plain{parse: lang.Field}, "messages": &messages{}, "method": &method{},
	}
}

func languageNames() []string { return slices.Sorted(maps.Keys(languages())) }

func isLanguage(name string) bool { return languages()[option.CamelCase(name)] != nil }

// expression compiles a node such as {expr: body.id}. A single value is expr. After a mistake it
// returns a stand-in, so that the rest of the route can still be checked.
func (l *loader) expression(n *yaml.Node) route.Expression {
	standIn := lang.Constant(nil)
	if n == nil {
		return standIn
	}
	name, value := "expr", n
	if n.Kind != yaml.ScalarNode {
		pairs := slices.DeleteFunc(l.pairs("expression", n), func(p pair) bool { return p.key.Value == "id" || p.key.Value == "description" })
		if len(pairs) != 1 {
			l.failf(n, "expected one language with its expression, as in expr: body.id")
			return standIn
		}
		if name, value = option.CamelCase(pairs[0].key.Value), pairs[0].value; name == "expression" {
			return l.expression(value)
		} else if !isLanguage(name) {
			l.fail(pairs[0].key, unknown("language", name, languageNames()))
			return standIn
		}
	}
	language := languages()[name]
	if !l.decode(name, value, language) {
		return standIn
	}
	keys := language.keys()
	source := keys.Expression
	if keys.Trim && name != "tokenize" {
		source = strings.TrimSpace(source)
	}
	source, err := l.resource(source)
	if l.fail(value, err) {
		return standIn
	}
	e, err := language.compile(l, source)
	if err == nil && keys.ResultType != "" {
		e, err = lang.As(e, keys.ResultType)
	}
	if err == nil && keys.Source != "" {
		e, err = lang.From(keys.Source, e)
	}
	if l.fail(value, err) {
		return standIn
	}
	return e
}

// resource returns the text of the file that an expression names in its place, or else the expression.
func (l *loader) resource(source string) (string, error) {
	path, _ := strings.CutPrefix(source, "resource:")
	if path == source || !strings.HasPrefix(path, "classpath:") && !strings.HasPrefix(path, "file:") {
		return source, nil
	} else if strings.Contains(path, "${") {
		return "", errors.New("a resource is read when its route is loaded, so a message cannot choose it; use pollEnrich on a file: endpoint")
	}
	text, err := textio.ReadFile(l.beside(path))
	if err != nil {
		return "", fmt.Errorf("%s: %w", source, err)
	}
	return text, nil
}

// A keptExpression can be kept in the state layer, and compiled again by [Expression].
type keptExpression struct {
	route.Expression
	yaml string
}

func (k keptExpression) YAML() string { return k.yaml }

// Expr returns its text if it is in expr.
func (k keptExpression) Expr() string {
	if e, ok := k.Expression.(interface{ Expr() string }); ok {
		return e.Expr()
	}
	return ""
}

func (l *loader) keptExpression(n *yaml.Node) route.Expression {
	e := l.expression(n)
	var plain any // which has no aliases
	if errors.Join(l.errs...) != nil || n.Decode(&plain) != nil {
		return e
	}
	text, _ := yaml.Marshal(plain) // it has just come from YAML
	return keptExpression{e, string(text)}
}

// Expression compiles one as a route file has it, such as {jsonpath: $.id}.
func Expression(text string) (route.Expression, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil || len(document.Content) != 1 {
		return nil, cmp.Or(err, errors.New("there is no expression"))
	}
	l := newLoader(Config{})
	e := l.expression(document.Content[0])
	return e, errors.Join(l.errs...)
}

// optional is expression for a key that may be left out.
func (l *loader) optional(n *yaml.Node) route.Expression {
	if n == nil {
		return nil
	}
	return l.expression(n)
}

// holds evaluates a precondition, which is a predicate in Simple on nothing but placeholders.
func (l *loader) holds(at *yaml.Node, cond route.Expression) bool {
	cond, err := route.Condition(cond)
	match := false
	if err == nil {
		match, err = route.Match(context.Background(), cond, route.NewExchange(nil))
	}
	l.fail(at, err)
	return match
}

type tokenize struct {
	languageKeys
	Token          string `yaml:"token" doc:"The text to cut at, or for xml the name of the elements."`
	Regex          bool   `yaml:"regex" doc:"Read the token as a regular expression."`
	EndToken       string `yaml:"endToken" doc:"Make the parts what stands between the two tokens."`
	IncludeTokens  bool   `yaml:"includeTokens" doc:"Keep those two in each part."`
	XML            bool   `yaml:"xml" doc:"Make the parts the XML elements that the token names."`
	Inherit        string `yaml:"inheritNamespaceTagName" doc:"The element whose namespaces each part gets, or * to wrap each in its ancestors."`
	SkipFirst      bool   `yaml:"skipFirst" doc:"Leave the first part out."`
	Group          int    `yaml:"group" min:"1" doc:"Join so many parts into one."`
	GroupDelimiter string `yaml:"groupDelimiter" doc:"What joins them. The default is the token."`
}

// Camel reads every token as a regular expression. One that is plainly text, such as | or ., is taken as that.
var plainlyAPattern = regexp.MustCompile(`\\.|\[.+\]|[^+*?|(][+*?]|[^|]\|[^|]`)

func (t *tokenize) compile(_ *loader, source string) (route.Expression, error) {
	token := routefile.Unescape(t.Token + source)
	return lang.Tokenizer{
		Token: token, Regex: t.Regex || plainlyAPattern.MatchString(token), EndToken: routefile.Unescape(t.EndToken), IncludeTokens: t.IncludeTokens,
		XML: t.XML, InheritNamespaces: t.Inherit, SkipFirst: t.SkipFirst, Group: t.Group, GroupDelimiter: routefile.Unescape(t.GroupDelimiter),
	}.Compile()
}

type jsonpath struct {
	languageKeys
	Suppress bool     `yaml:"suppressExceptions" doc:"Give null for a place that is missing."`
	Option   string   `yaml:"option" enum:"SUPPRESS_EXCEPTIONS,DEFAULT_PATH_LEAF_TO_NULL" doc:"The first is suppressExceptions. The second gives null wherever an object lacks the path's last member."`
	Unpack   bool     `yaml:"unpackArray" doc:"Give the element of a list that has just one."`
	AsJSON   bool     `yaml:"writeAsString" doc:"Give what is found as JSON text."`
	Tuning   struct{} `inert:"allowSimple allowEasyPredicate"`
}

func (j *jsonpath) compile(_ *loader, source string) (route.Expression, error) {
	to, err := java.ParseType(j.ResultType)
	return lang.JSONPath{
		Path: source, Lenient: j.Suppress || j.Option == "SUPPRESS_EXCEPTIONS", LeafToNull: j.Option == "DEFAULT_PATH_LEAF_TO_NULL", AsJSON: j.AsJSON,
		Unpack: j.Unpack || err == nil && to != java.AList, // as in Camel, a single match takes the result's type
	}.Compile()
}

type xpath struct {
	languageKeys
	Namespace *yaml.Node `yaml:"namespace" of:"values" doc:"The URI for each prefix: a map, or a list of key and value."`
	Result    string     `yaml:"resultQName" enum:"NODESET,NODE,STRING,NUMBER,BOOLEAN" doc:"The kind of result."`
	Tuning    struct{}   `inert:"preCompile threadSafety logNamespaces saxon=false"`
}

func (x *xpath) compile(l *loader, source string) (route.Expression, error) {
	to := cmp.Or(x.ResultType, map[string]string{"STRING": "String", "NUMBER": "Double", "BOOLEAN": "Boolean"}[x.Result])
	if x.ResultType = ""; x.Result == "NODE" {
		source = "(" + source + ")[1]"
	}
	return lang.XPath{Path: source, Namespaces: l.namedValues("namespace", x.Namespace), Type: to}.Compile()
}

// namedValues reads a map, or a list whose entries each have a name or key, and a value.
func (l *loader) namedValues(what string, n *yaml.Node) map[string]string {
	all := map[string]string{}
	if n != nil && n.Kind == yaml.MappingNode {
		for _, p := range l.pairs(what, n) {
			all[p.key.Value], _ = l.parameter(p)
		}
		return all
	}
	for _, item := range l.items(n) {
		var keys struct {
			Name  string `yaml:"name"`
			Key   string `yaml:"key"`
			Value string `yaml:"value,required"`
		}
		if l.decode(what, item, &keys) {
			all[keys.Name+keys.Key] = keys.Value
		}
	}
	return all
}
