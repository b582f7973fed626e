package yaml

import (
	"cmp"
	"slices"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
)

// definitions is the part of the loader that holds what routes can refer to from any file.
type definitions struct {
	beans          map[string]*declaration
	templates      map[string]*template
	configurations []configuration
	scopeRules     map[string]ruleSet
	governance     *wiretap.Governance
	rest           restConfiguration
	preflights     map[string]bool // the paths that already have a route for OPTIONS
	calls          map[string]bool // the IDs of the helper routes that call Kamelets and beans
}

type entry = routefile.Entry

// define processes the entries of all files, one kind at a time, so that their order in the files does not matter.
func (l *loader) define() {
	known := []string{"beans"} // configureComponents has already read these
	each := func(read func(name string, e entry), names ...string) {
		known = append(known, names...)
		for _, e := range l.Entries {
			if name := option.CamelCase(e.Key.Value); slices.Contains(names, name) {
				l.begin(e)
				read(name, e)
			}
		}
	}
	l.configureRest("camel.rest", l.settingsNode("camel.rest."))
	each(func(_ string, e entry) { l.defineTemplate(e.Value) }, "routeTemplate")
	each(func(_ string, e entry) { l.defineKamelet(e.Value) }, "Kamelet")
	each(func(_ string, e entry) { l.defineConfiguration(e.Value) }, "routeConfiguration")
	each(func(_ string, e entry) { l.defineGovernance(e.Value) }, "governance")
	each(func(name string, e entry) { l.configureRest(name, e.Value) }, "restConfiguration")
	handlers := map[string]bool{}
	each(func(name string, e entry) {
		if name == "errorHandler" && handlers[e.Scope] {
			l.failf(e.Key, "a file has one errorHandler; give a route its own under route")
		}
		handlers[e.Scope], l.scopeRules[e.Scope] = handlers[e.Scope] || name == "errorHandler", cmp.Or(l.scopeRules[e.Scope], newRuleSet())
		l.scopeRules[e.Scope].basis.rules = append(l.scopeRules[e.Scope].basis.rules, l.basis)
		l.rule(l.scopeRules[e.Scope].chainFor(name), name, e.Value)
	}, ruleNames...)
	each(func(name string, e entry) {
		switch name {
		case "route":
			l.addRoute(l.routeKeys(e.Value), e.Scope)
		case "from":
			l.addRoute(routeKeys{From: e.Value}, e.Scope)
		case "templatedRoute":
			l.templatedRoute(e.Value, e.Scope)
		case "rest":
			l.defineRest(e.Value, e.Scope)
		default:
			l.tapFile(e.Value)
		}
	}, "route", "from", "templatedRoute", "rest", "tap")
	if l.basis = (&basis{}); l.base == nil {
		l.templatedRoutesOfProperties()
	}
	each(func(_ string, e entry) { l.defineOpenAPI(e.Value, e.Scope) }, "rest") // last, because it looks for the direct: routes that handle operations
	for _, e := range l.Entries {
		if l.file = e.File; !slices.Contains(known, option.CamelCase(e.Key.Value)) {
			l.fail(e.Key, unknown("key", e.Key.Value, slices.Compact(slices.Sorted(slices.Values(known)))))
		}
	}
}

type routeKeys struct {
	described
	From           *yaml.Node `yaml:"from,required" of:"from" doc:"The endpoint that the route reads, and the route's steps."`
	Steps          *yaml.Node `yaml:"steps" of:"steps" doc:"The route's steps, if they are not listed under from."`
	ErrorHandler   *yaml.Node `yaml:"errorHandler" of:"errorHandler" doc:"The error handler for this route. It overrides the error handler of the file or of a route configuration."`
	Configurations []string   `yaml:"routeConfigurationId" doc:"The IDs of the route configurations to apply. By default, the configurations that have no ID apply."`
	Precondition   string     `yaml:"precondition" doc:"A Simple condition on placeholders, evaluated at load time. If it is false, the route is not created."`
	History        bool       `yaml:"messageHistory" doc:"Record each step that a message enters, in the property CamelMessageHistory."`
	AutoStartup    string     `yaml:"autoStartup" enum:"true,false" doc:"Whether the route starts with the engine. If false, the route stays stopped until the control bus starts it."`
	Tuning         struct{}   `inert:"nodePrefixId group startupOrder streamCache trace shutdownRoute shutdownRunningTask logMask=false handleFault=false"`
}

func (l *loader) routeKeys(n *yaml.Node) (keys routeKeys) {
	l.decode("route", n, &keys)
	return keys
}

type fromKeys struct {
	described
	endpointKeys
	Receive string     `yaml:"variableReceive" doc:"The variable in which to store the incoming body. The body is then set to null."`
	Steps   *yaml.Node `yaml:"steps" of:"steps" doc:"The steps that process each message."`
}

// addRoute adds a route, and applies the matching route configurations and the rules of its scope, which is usually its
// file.
func (l *loader) addRoute(keys routeKeys, scope string) {
	if keys.From == nil || !l.applies(keys.From, keys.Precondition) {
		return
	}
	l.current = current{}
	c, ok := l.from(keys)
	if c == nil {
		return
	}
	if c.ID(keys.ID); keys.ErrorHandler != nil {
		l.errorHandler(c, keys.ErrorHandler)
	}
	if l.applyRules(c, keys.From, keys.Configurations, scope); keys.History || l.main.History {
		c.MessageHistory()
	}
	if keys.AutoStartup == "false" || l.main.AutoStartup == "false" {
		c.NoAutoStartup()
	}
	if ok {
		l.add(c)
	}
}

func (l *loader) applyRules(c *dsl.Chain, at *yaml.Node, configurations []string, scope string) {
	for _, rules := range append(l.configured(at, configurations), l.scopeRules[scope]) {
		if rules.others != nil {
			rules.others.Apply(c)
			l.basis.rules = append(l.basis.rules, rules.basis)
		}
		if rules.completions != nil && !l.completes { // as in Camel, a route's own onCompletion replaces shared ones
			rules.completions.Apply(c)
		}
	}
}

// from builds a route's chain, and reports whether the source URI is valid. The chain is nil if it could not be built.
func (l *loader) from(keys routeKeys) (*dsl.Chain, bool) {
	var from fromKeys
	decoded := l.decode("from", keys.From, &from)
	if from.URI == nil {
		return nil, false
	}
	if decoded && len(l.items(from.Steps))+len(l.items(keys.Steps)) == 0 {
		l.failf(keys.From, "from: it has no steps, so it would read messages and drop them")
	}
	steps := func(c *dsl.Chain) *dsl.Chain {
		if from.Receive != "" {
			c.SetVariable(from.Receive, dsl.Simple("${body}")).SetBody(lang.Constant(nil))
		}
		return l.routeSteps(c, l.ownRules(c, append(l.items(from.Steps), l.items(keys.Steps)...)))
	}
	uri, ok := l.written(from.endpointKeys)
	switch u, _ := route.ParseURI(uri); {
	case uri == kameletSource && l.instance != nil && l.instance.entrance != "":
		uri = l.instance.entrance
	case u.Scheme == "kamelet":
		return l.readKamelet(from.URI, u, steps)
	case ok:
		uri, ok = l.listener(from.URI, u, uri)
	}
	return steps(dsl.From(uri).At(l.place(from.URI))), ok
}
