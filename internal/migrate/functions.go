package migrate

import (
	"cmp"
	"context"
	"fmt"
	"go/token"
	"slices"
	"strings"
	"unicode"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
)

// A role says how a route uses a function. Its value is the name of the runner.Runner field that registers such
// functions.
type role string

const (
	asProcessor  role = "Processors"
	asExpression role = "Expressions"
	asStrategy   role = "Strategies"
)

// A function is a Go stub that the user must fill in to replace a Java method or a script.
type function struct {
	role role
	// name is the key under which the runner registers the function, and identifier is its name in Go.
	name, identifier string
	origin           string // what the function replaces, as shown in the report
	script           string
	provided         bool // the runner that is migrating already has this function
	shape
	uses []*yaml.Node
}

var (
	scriptLanguages = strings.Fields("groovy java joor js javaScript jactl python mvel ognl spel el")
	// predicates are the keys whose expression is a condition.
	predicates = strings.Fields("when filter validate onWhen handled continued retryWhile completionPredicate")
)

// findFunctions records the Go functions that the entries need. It names each script and class, and registers a no-op
// placeholder for it so that the routes can load.
func (m *Migration) findFunctions(s *routefile.Survey) {
	m.Survey, m.beans = *s, map[string]*yaml.Node{}
	for _, e := range s.Entries {
		list := cmp.Or(routefile.Get(e.Value, "beans"), routefile.Get(e.Value, "spec", "template", "beans"))
		if e.Key.Value == "beans" {
			list = e.Value
		} else if !isRoute(e) || routefile.Get(e.Value, "openApi") != nil {
			m.shared = append(m.shared, e)
		}
		for _, keys := range routefile.Items(list) {
			m.beans[routefile.Value(keys, "name")] = keys
		}
	}
	for _, e := range s.Entries {
		if e.Key.Value != "beans" {
			m.walk(e.Key.Value, e.Value)
		}
	}
}

// walk finds the uses of Java and scripts in n, and rewrites them to refer to named functions. under is the key that n
// is the value of. The key expression is skipped over, so that under still names the enclosing step.
func (m *Migration) walk(under string, n *yaml.Node) {
	if n.Kind == yaml.SequenceNode {
		for _, item := range n.Content {
			if under == "steps" && len(item.Content) == 2 {
				m.step(item.Content[0], item.Content[1])
			}
			m.walk(under, item)
		}
	}
	if strategy := routefile.Get(n, "aggregationStrategy"); strategy != nil && !routefile.IsCamels(m.classOf(strategy.Value)) {
		routefile.Take(n, "aggregationStrategyMethodAllowNull")
		method := routefile.Value(routefile.Take(n, "aggregationStrategyMethodName"))
		strategy.Value = m.need(asStrategy, strategy, strategy.Value, method, under).name
	}
	for key, value := range routefile.Pairs(n) {
		switch name := option.CamelCase(key.Value); {
		case slices.Contains([]string{"parameters", "properties", "beans", "bean", "definition", "metadata", "namespace", "keys"}, name):
		case name == "method" && (value.Kind == yaml.MappingNode || under != "steps"):
			bean, method := callOf(value)
			*value = *routefile.Map(value, "ref", m.need(asExpression, key, bean, method, under).name)
		case slices.Contains(scriptLanguages, name):
			key.Value, *value = "method", *routefile.Map(value, "ref", m.needScript(asExpression, key, name, value, under).name)
		case name == "uri" || name == "deadLetterUri" || value.Kind == yaml.ScalarNode && slices.Contains([]string{"to", "toD", "wireTap", "constant", "deadLetterChannel"}, name):
			if u, ok := beanEndpoint(value, routefile.Get(n, "parameters")); ok {
				m.need(asProcessor, value, u[0], u[1], under)
			}
		case name == "expression":
			m.walk(under, value)
		default:
			m.walk(name, value)
		}
	}
}

// step rewrites a step that runs Java or a script as a process step.
func (m *Migration) step(key, value *yaml.Node) {
	var f *function
	switch name := option.CamelCase(key.Value); name {
	case "bean", "process":
		bean, method := callOf(value)
		f = m.need(asProcessor, key, bean, method, name)
	case "to":
		if u, ok := beanEndpoint(cmp.Or(routefile.Get(value, "uri"), value), routefile.Get(value, "parameters")); ok && routefile.Get(value, "variableReceive") == nil && routefile.Get(value, "variableSend") == nil {
			f = m.need(asProcessor, key, u[0], u[1], "bean")
		}
	case "script":
		for language, source := range routefile.Pairs(cmp.Or(routefile.Get(value, "expression"), value)) {
			if slices.Contains(scriptLanguages, language.Value) {
				f = m.needScript(asProcessor, key, language.Value, source, "process")
			}
		}
	}
	if f != nil {
		keys := routefile.Map(value)
		for _, kept := range []string{"id", "description", "disabled"} {
			if v := routefile.Get(value, kept); v != nil {
				routefile.Put(keys, kept, v)
			}
		}
		key.Value, *value = "process", *routefile.Put(keys, "ref", routefile.Text(value, f.name))
	}
}

func callOf(n *yaml.Node) (bean, method string) {
	return cmp.Or(routefile.Value(n, "ref"), routefile.Value(n, "beanType"), routefile.Value(n, "expression"), n.Value), routefile.Value(n, "method")
}

// beanEndpoint returns the bean and the method of a bean: URI.
func beanEndpoint(uri, parameters *yaml.Node) (call [2]string, ok bool) {
	u, _ := route.ParseURI(uri.Value)
	call = [2]string{cmp.Or(u.Path, routefile.Value(parameters, "beanName")), routefile.Value(parameters, "method")}
	for _, o := range u.Options {
		if o.Name == "method" {
			call[1] = o.Value
		}
	}
	return call, u.Scheme == "bean" && !strings.Contains(uri.Value, "{{") && !strings.Contains(u.Path, "${")
}

// classOf returns the Java class of a bean reference, or "" if the class is not known.
func (m *Migration) classOf(reference string) string {
	name := routefile.Referred(reference)
	if class, ok := strings.CutPrefix(name, "class:"); ok {
		return class
	}
	name, _, _ = strings.Cut(strings.Replace(strings.Trim(name, "{}"), "?method=", "::", 1), "::")
	if keys := m.beans[name]; keys != nil {
		return strings.TrimPrefix(routefile.Value(keys, "type"), "#class:")
	} else if i := slices.IndexFunc(m.Properties, func(p routefile.Property) bool { return p.Name == "camel.beans."+name }); i >= 0 {
		return strings.TrimPrefix(m.Properties[i].Value, "#class:")
	} else if routefile.FunctionName(name, "") != name {
		return name
	}
	return m.java.named(name)
}

// need records that the node at uses a bean's method, and returns the function that replaces the method. under is the
// enclosing key, which determines the function's result type.
func (m *Migration) need(r role, at *yaml.Node, bean, method, under string) *function {
	name := routefile.FunctionName(strings.NewReplacer("{{", "", "}}", "").Replace(bean), method)
	class := m.classOf(bean)
	_, inline, _ := strings.Cut(name, ".")
	return m.note(&function{
		role: r, name: name, origin: strings.TrimSuffix(cmp.Or(class, "the bean "+strings.TrimSuffix(name, "."+inline))+"."+inline, "."),
		shape: m.java.shapeOf(r, class, inline, under),
	}, at)
}

func (m *Migration) needScript(r role, at *yaml.Node, language string, source *yaml.Node, under string) *function {
	m.scripts++
	return m.note(&function{
		role: r, name: fmt.Sprint(language, m.scripts), origin: "a script in " + language,
		script: cmp.Or(routefile.Value(source, "expression"), source.Value), shape: shape{out: resultFor(under), wholeExchange: true},
	}, at)
}

// note records that the node at uses f. It returns the function already known under the same name and role, or f if
// there is none.
func (m *Migration) note(f *function, at *yaml.Node) *function {
	if i := slices.IndexFunc(m.functions, func(other *function) bool { return other.name == f.name && other.role == f.role }); i >= 0 {
		m.functions[i].uses = append(m.functions[i].uses, at)
		return m.functions[i]
	}
	var has bool
	switch f.role {
	case asProcessor:
		_, has = m.config.Processors[f.name]
		m.config.Processors[f.name] = route.ProcessorFunc(func(context.Context, *route.Exchange) error { return nil })
	case asExpression:
		_, has = m.config.Expressions[f.name]
		m.config.Expressions[f.name] = route.ExpressionFunc(func(context.Context, *route.Exchange) (any, error) { return nil, nil })
	case asStrategy:
		_, has = m.config.Strategies[f.name]
		m.config.Strategies[f.name] = processors.UseLatest()
	}
	f.identifier, f.uses, f.provided = m.identifierFor(f.name), []*yaml.Node{at}, has
	m.functions = append(m.functions, f)
	return f
}

// reserved lists the identifiers that a stub must not use, because the generated program needs them.
var reserved = strings.Fields("main init routes rules project fill endpoint all err context errors time slog dsl lang yaml route runner processors format wiretap " +
	"string int bool error any byte len new nil true false append panic min max copy delete print close")

// identifierFor returns a Go identifier for a function's name, such as orderServiceCheck for orderService.check(…). If
// that identifier is taken, it adds a numbered suffix.
func (m *Migration) identifierFor(name string) string {
	name, _, _ = strings.Cut(name, "(")
	words := strings.FieldsFunc(name, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	base := option.CamelCase(strings.Join(words, "-"))
	if base == "" || unicode.IsDigit(rune(base[0])) {
		base = "bean" + base
	}
	base = strings.ToLower(base[:1]) + base[1:]
	for n, identifier := 2, base; ; n, identifier = n+1, fmt.Sprint(base, "Func", n) {
		taken := slices.ContainsFunc(m.functions, func(f *function) bool { return f.identifier == identifier })
		if !taken && !token.IsKeyword(identifier) && !slices.Contains(reserved, strings.TrimRight(identifier, "0123456789")) {
			return identifier
		}
	}
}
