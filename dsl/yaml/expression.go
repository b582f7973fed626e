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

// A language holds the decoded keys of an expression in one language, and compiles the expression.
type language interface {
	compile(l *loader, source string) (route.Expression, error)
	keys() *languageKeys
}

type languageKeys struct {
	ID         string `yaml:"id" doc:"A name for editors to display. Sakia ignores it."`
	Expression string `yaml:"expression,short" doc:"The text of the expression."`
	Trim       bool   `yaml:"trim" default:"true" doc:"Remove leading and trailing white space from the text of the expression."`
	ResultType string `yaml:"resultType" doc:"The Java type to which the result is converted, such as Integer."`
	Source     string `yaml:"source" doc:"The input to read instead of the body: header:NAME, property:NAME or variable:NAME."`
}

func (k *languageKeys) keys() *languageKeys { return k }

// plain is a language that has only the common keys.
type plain struct {
	languageKeys
	parse func(string) (route.Expression, error)
}

func (p *plain) compile(_ *loader, source string) (route.Expression, error) { return p.parse(source) }

func infallible[T any](parse func(T) route.Expression) *plain {
	return &plain{parse: func(source string) (route.Expression, error) { return parse(any(source).(T)), nil }}
}

// languages returns a new, empty value of each language, by name.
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

// expression compiles a node such as {expr: body.id}. A scalar is compiled as expr. After an error it returns a dummy
// expression, so that the rest of the route can still be checked.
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

// resource returns the content of the file that source names with resource:file: or resource:classpath:. It returns any
// other source unchanged.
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

// A keptExpression is an expression together with its YAML, so that it can be stored in the state layer and compiled
// again by [Expression].
type keptExpression struct {
	route.Expression
	yaml string
}

func (k keptExpression) YAML() string { return k.yaml }

// Expr returns the expression's source if its language is expr, and "" otherwise.
func (k keptExpression) Expr() string {
	if e, ok := k.Expression.(interface{ Expr() string }); ok {
		return e.Expr()
	}
	return ""
}

func (l *loader) keptExpression(n *yaml.Node) route.Expression {
	e := l.expression(n)
	var plain any // decoding expands the aliases
	if errors.Join(l.errs...) != nil || n.Decode(&plain) != nil {
		return e
	}
	text, _ := yaml.Marshal(plain) // cannot fail, because plain was decoded from YAML
	return keptExpression{e, string(text)}
}

// Expression compiles an expression that is written as in a route file, such as {jsonpath: $.id}.
func Expression(text string) (route.Expression, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil || len(document.Content) != 1 {
		return nil, cmp.Or(err, errors.New("there is no expression"))
	}
	l := newLoader(Config{})
	e := l.expression(document.Content[0])
	return e, errors.Join(l.errs...)
}

// optional compiles the expression of an optional key. It returns nil if n is nil.
func (l *loader) optional(n *yaml.Node) route.Expression {
	if n == nil {
		return nil
	}
	return l.expression(n)
}

// holds evaluates a precondition at load time. There is no message, so the condition can depend only on placeholders.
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
	Token          string `yaml:"token" doc:"The delimiter at which the body is split. With xml, the name of the elements to extract."`
	Regex          bool   `yaml:"regex" doc:"Treat token as a regular expression. A token that is clearly a regular expression, such as [,;], is treated as one even without this option."`
	EndToken       string `yaml:"endToken" doc:"The text that ends a part. If it is set, each part is the text between token and the next endToken."`
	IncludeTokens  bool   `yaml:"includeTokens" doc:"Include token and endToken in each part."`
	XML            bool   `yaml:"xml" doc:"Split XML, so that each element named by token is a part."`
	Inherit        string `yaml:"inheritNamespaceTagName" doc:"With xml, the ancestor element whose namespace declarations are copied to each part. * wraps each part in all its ancestors instead."`
	SkipFirst      bool   `yaml:"skipFirst" doc:"Skip the first part, such as a header line."`
	Group          int    `yaml:"group" min:"1" doc:"The number of consecutive parts to join into one."`
	GroupDelimiter string `yaml:"groupDelimiter" doc:"The text between the parts that group joins. The default is the token, unless the token is a regular expression, names XML elements or has an endToken."`
}

// looksLikeRegex matches the tokens that are clearly meant as regular expressions. Camel reads every token as a
// regular expression, but Sakia reads a token such as | or . as literal text.
var looksLikeRegex = regexp.MustCompile(`\\.|\[.+\]|[^+*?|(][+*?]|[^|]\|[^|]`)

func (t *tokenize) compile(_ *loader, source string) (route.Expression, error) {
	token := routefile.Unescape(t.Token + source)
	return lang.Tokenizer{
		Token: token, Regex: t.Regex || looksLikeRegex.MatchString(token), EndToken: routefile.Unescape(t.EndToken), IncludeTokens: t.IncludeTokens,
		XML: t.XML, InheritNamespaces: t.Inherit, SkipFirst: t.SkipFirst, Group: t.Group, GroupDelimiter: routefile.Unescape(t.GroupDelimiter),
	}.Compile()
}

type jsonpath struct {
	languageKeys
	Suppress bool     `yaml:"suppressExceptions" doc:"Return null instead of failing when the path does not exist."`
	Option   string   `yaml:"option" enum:"SUPPRESS_EXCEPTIONS,DEFAULT_PATH_LEAF_TO_NULL" doc:"A Jayway JsonPath option. SUPPRESS_EXCEPTIONS is the same as suppressExceptions. DEFAULT_PATH_LEAF_TO_NULL returns null for each object that lacks the last member of the path."`
	Unpack   bool     `yaml:"unpackArray" doc:"If the result is a list with exactly one element, return that element."`
	AsJSON   bool     `yaml:"writeAsString" doc:"Return each value that is found as JSON text."`
	Tuning   struct{} `inert:"allowSimple allowEasyPredicate"`
}

func (j *jsonpath) compile(_ *loader, source string) (route.Expression, error) {
	to, err := java.ParseType(j.ResultType)
	return lang.JSONPath{
		Path: source, Lenient: j.Suppress || j.Option == "SUPPRESS_EXCEPTIONS", LeafToNull: j.Option == "DEFAULT_PATH_LEAF_TO_NULL", AsJSON: j.AsJSON,
		Unpack: j.Unpack || err == nil && to != java.AList, // as in Camel, resultType applies to a single match, not to its list
	}.Compile()
}

type xpath struct {
	languageKeys
	Namespace *yaml.Node `yaml:"namespace" of:"values" doc:"The namespace URI of each prefix in the path, as a map or as a list of entries with key and value."`
	Result    string     `yaml:"resultQName" enum:"NODESET,NODE,STRING,NUMBER,BOOLEAN" doc:"The XPath type of the result. NODE selects only the first matching node."`
	Tuning    struct{}   `inert:"preCompile threadSafety logNamespaces saxon=false"`
}

func (x *xpath) compile(l *loader, source string) (route.Expression, error) {
	to := cmp.Or(x.ResultType, map[string]string{"STRING": "String", "NUMBER": "Double", "BOOLEAN": "Boolean"}[x.Result])
	if x.ResultType = ""; x.Result == "NODE" {
		source = "(" + source + ")[1]"
	}
	return lang.XPath{Path: source, Namespaces: l.namedValues("namespace", x.Namespace), Type: to}.Compile()
}

// namedValues reads name-value pairs that are written either as a map or as a list. Each entry of a list has a value,
// and either a name or a key.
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
