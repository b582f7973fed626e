package migrate

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/routefile"
)

// plainLanguages maps each language that has no options to the Go function that compiles its text.
var plainLanguages = map[string]string{
	"simple": "dsl.Simple", "constant": "dsl.Constant", "header": "dsl.Header", "exchangeProperty": "lang.Property", "variable": "lang.Variable",
	"expr": "dsl.Expr", "jq": "dsl.JQ", "hl7terser": "dsl.Field", "field": "dsl.Field",
}

// expression consumes the step's expression and returns its Go code. In YAML, the expression is either under the key
// expression or directly under the name of its language.
func (k *keys) expression() string {
	if n := k.take("expression"); n != nil {
		return k.g.expression(n)
	}
	for key := range routefile.Pairs(k.left) {
		if name := option.CamelCase(key.Value); slices.Contains(k.g.Shapes.Languages, name) {
			return k.g.expression(routefile.Under(name, k.take(name)))
		}
	}
	return k.g.refuse(k.name + ", which has no expression that Sakia can read")
}

// notPlain matches a token that the loader might interpret as a regular expression.
var notPlain = regexp.MustCompile(`[\\\[+*?]|.\|.|\{\{`)

func (g *generator) expression(n *yaml.Node) string {
	if n.Kind == yaml.ScalarNode {
		return call("dsl.Expr", g.text(strings.TrimSpace(n.Value)))
	}
	outer := g.keys("expression", n)
	outer.take("id")
	outer.take("description")
	if len(outer.left.Content) != 2 {
		return g.refuse("a mistake in an expression")
	}
	name, value := option.CamelCase(outer.left.Content[0].Value), outer.left.Content[1]
	if name == "expression" {
		return g.expression(value)
	}
	k := g.keys(name, value)
	defer k.done()
	k.take("id")
	source := k.raw("expression")
	if k.is("trim") && name != "tokenize" {
		source = strings.TrimSpace(source)
	}
	var code string
	switch {
	case strings.HasPrefix(source, "resource:"):
		return g.refuse("resource:")
	case plainLanguages[name] != "":
		code = call(plainLanguages[name], g.text(source))
	case name == "method":
		code = g.function(asExpression, k.raw("ref"))
	case name == "jsonpath" && k.has("resultType"):
		return g.refuse("jsonpath: resultType")
	case name == "jsonpath":
		code = compiled("dsl.JSONPath", g.text(source), k.literal("lang.JSONPath", "Path: "+g.text(source), "Lenient=suppressExceptions Unpack=unpackArray AsJSON=writeAsString"))
	case name == "xpath":
		code = compiled("dsl.XPath", g.text(source), k.literal("lang.XPath", "Path: "+g.text(source), "Type=resultType", "Namespaces: "+g.namespaces(k.take("namespace"))))
	case name == "tokenize":
		token := routefile.Unescape(k.raw("token") + source)
		if notPlain.MatchString(token) && !k.has("regex") {
			return g.refuse("a token that may be a regular expression")
		}
		code = compiled("dsl.Tokenize", g.text(token), k.literal("lang.Tokenizer", "Token: "+g.text(token), "Regex=regex XML=xml InheritNamespaces=inheritNamespaceTagName SkipFirst=skipFirst Group=group"))
	default:
		return g.refuse(name)
	}
	if k.has("resultType") {
		code = call("dsl.Compiled", call("lang.As", code, k.text("resultType")))
	}
	if k.has("source") {
		code = call("dsl.Compiled", call("lang.From", k.text("source"), code))
	}
	return code
}

// compiled returns the code for an expression. That is short(text) if the struct literal sets only the text, and
// otherwise code that compiles the literal.
func compiled(short, text, literal string) string {
	if _, fields, _ := strings.Cut(literal, ": "); strings.TrimRight(fields, ",\n}") == text {
		return call(short, text)
	}
	return call("dsl.Compiled", literal+".Compile()")
}

func (g *generator) namespaces(n *yaml.Node) string {
	var pairs []string
	for prefix, uri := range routefile.Pairs(n) {
		pairs = append(pairs, quote(prefix.Value)+": "+g.text(uri.Value))
	}
	for i := 0; n != nil && n.Kind == yaml.SequenceNode && i < len(n.Content); i++ {
		pairs = append(pairs, quote(cmp.Or(routefile.Value(n.Content[i], "key"), routefile.Value(n.Content[i], "name")))+": "+g.text(routefile.Value(n.Content[i], "value")))
	}
	if pairs == nil {
		return ""
	}
	return "map[string]string{" + strings.Join(pairs, ", ") + "}"
}

// function returns the code that refers to the stub function with that role and name.
func (g *generator) function(r role, name string) string {
	if i := slices.IndexFunc(g.functions, func(f *function) bool { return f.role == r && f.name == name }); i >= 0 {
		return g.functions[i].adapted()
	}
	return g.refuse("the function " + name)
}

var strategies = map[string]string{
	"UseLatest": "UseLatest", "UseOriginal": "UseOriginal", "GroupedBody": "GroupBodies", "GroupedMessage": "GroupMessages", "GroupedExchange": "GroupMessages",
}

// strategy consumes the key aggregationStrategy and returns its Go code, or "" if the key is absent.
func (k *keys) strategy() string {
	if !k.has("aggregationStrategy") {
		return ""
	}
	name := k.fixed("aggregationStrategy")
	class := k.g.classOf(name)
	switch kind := strings.TrimSuffix(java.SimpleName(class), "AggregationStrategy"); {
	case !routefile.IsCamels(class):
		return k.g.function(asStrategy, name)
	case strategies[kind] != "":
		return "processors." + strategies[kind] + "()"
	case kind == "String":
		if delimiter, ok := k.g.beanProperty(name, "delimiter"); ok {
			return call("processors.Join", k.g.text(delimiter))
		}
	}
	return k.g.refuse("the strategy " + name)
}

// beanProperty returns a property of the bean that reference names. It reports false if the bean's properties cannot be
// known, because the bean is not declared in a route file with a plain map of properties.
func (g *generator) beanProperty(reference, property string) (string, bool) {
	keys := g.beans[routefile.FunctionName(reference, "")]
	properties := routefile.Get(keys, "properties")
	return routefile.Value(properties, property),
		strings.HasPrefix(reference, "#class:") || keys != nil && routefile.Get(keys, "constructors") == nil && (properties == nil || properties.Kind == yaml.MappingNode)
}
