package yaml

import (
	"cmp"
	"slices"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
)

// definitions are what routes refer to, from any file.
type definitions struct {
	beans          map[string]bean
	templates      map[string]*template
	configurations []configuration
	fileRules      map[string]*dsl.Chain
	governance     *wiretap.Governance
	rest           restConfiguration
	calls          int // of Kamelets
}

// define reads the entries of all files, kind by kind, so that each may stand anywhere.
func (l *loader) define(entries []entry) {
	l.definitions = definitions{beans: map[string]bean{}, templates: map[string]*template{}, fileRules: map[string]*dsl.Chain{}}
	var known []string
	each := func(read func(name string, e entry), names ...string) {
		known = append(known, names...)
		for _, e := range entries {
			if name := option.CamelCase(e.key.Value); slices.Contains(names, name) {
				l.file = e.file
				read(name, e)
			}
		}
	}
	each(func(_ string, e entry) { l.defineBeans(e.value, l.beans) }, "beans")
	each(func(_ string, e entry) { l.defineTemplate(e.value) }, "routeTemplate")
	each(func(_ string, e entry) { l.defineKamelet(e.value) }, "Kamelet")
	l.defineBuiltIns()
	each(func(_ string, e entry) { l.defineConfiguration(e.value) }, "routeConfiguration")
	each(func(_ string, e entry) { l.defineGovernance(e.value) }, "governance")
	each(func(name string, e entry) { l.decode(name, e.value, &l.rest) }, "restConfiguration")
	handlers := map[string]bool{}
	each(func(name string, e entry) {
		if name == "errorHandler" && handlers[e.file] {
			l.failf(e.key, "a file has one errorHandler; give a route its own under route")
		}
		handlers[e.file], l.fileRules[e.file] = handlers[e.file] || name == "errorHandler", cmp.Or(l.fileRules[e.file], dsl.Rules())
		l.rule(l.fileRules[e.file], name, e.value)
	}, ruleNames...)
	each(func(name string, e entry) {
		switch name {
		case "route":
			l.addRoute(l.routeKeys(e.value), e.file)
		case "from":
			l.addRoute(routeKeys{From: e.value}, e.file)
		case "templatedRoute":
			l.templatedRoute(e.value)
		case "rest":
			l.defineRest(e.value)
		default:
			l.tapFile(e.value)
		}
	}, "route", "from", "templatedRoute", "rest", "tap")
	for _, e := range entries {
		if l.file = e.file; !slices.Contains(known, option.CamelCase(e.key.Value)) {
			l.fail(e.key, unknown("key", e.key.Value, known))
		}
	}
}

type routeKeys struct {
	described
	From           *yaml.Node `yaml:"from,required" of:"from" doc:"The source, and the steps."`
	Steps          *yaml.Node `yaml:"steps" of:"steps" doc:"The steps, if from does not hold them."`
	ErrorHandler   *yaml.Node `yaml:"errorHandler" of:"errorHandler" doc:"The route's own error handler."`
	Configurations []string   `yaml:"routeConfigurationId" doc:"The route configurations that apply, in the place of those with no ID."`
	Precondition   string     `yaml:"precondition" doc:"A predicate on placeholders. If it is false, the route is left out."`
	History        bool       `yaml:"messageHistory" doc:"Record each step that a message enters."`
	AutoStartup    string     `yaml:"autoStartup" enum:"true,false" doc:"If false, the route waits until the control bus starts it."`
	Tuning         struct{}   `inert:"nodePrefixId group startupOrder streamCache trace shutdownRoute shutdownRunningTask"`
}

func (l *loader) routeKeys(n *yaml.Node) (keys routeKeys) {
	l.decode("route", n, &keys)
	return keys
}

type fromKeys struct {
	described
	endpointKeys
	Receive string     `yaml:"variableReceive" doc:"The variable that gets the body, which is then null."`
	Steps   *yaml.Node `yaml:"steps" of:"steps" doc:"What each message goes through."`
}

// addRoute adds a route, under the configurations that apply and the rules of a file.
func (l *loader) addRoute(keys routeKeys, file string) {
	if keys.From == nil || !l.applies(keys.From, keys.Precondition) {
		return
	}
	c, ok := l.from(keys)
	if c == nil {
		return
	}
	if c.ID(keys.ID); keys.ErrorHandler != nil {
		l.errorHandler(c, keys.ErrorHandler)
	}
	if l.applyRules(c, keys.From, keys.Configurations, file); keys.History {
		c.MessageHistory()
	}
	if keys.AutoStartup == "false" {
		c.NoAutoStartup()
	}
	if ok {
		l.routes = append(l.routes, c)
	}
}

func (l *loader) applyRules(c *dsl.Chain, at *yaml.Node, configurations []string, file string) {
	if l.configure(c, at, configurations); l.fileRules[file] != nil {
		l.fileRules[file].Apply(c)
	}
}

// from returns a route's chain, or nil, and whether its URI could be read.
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
		return l.routeSteps(c, append(l.items(from.Steps), l.items(keys.Steps)...))
	}
	uri, ok := l.written(from.endpointKeys)
	switch u, _ := route.ParseURI(uri); {
	case uri == kameletSource && l.instance != nil && l.instance.entrance != "":
		uri = l.instance.entrance
	case u.Scheme == "kamelet":
		return l.readKamelet(from.URI, u, steps)
	}
	return steps(dsl.From(uri).At(l.place(from.URI))), ok
}
