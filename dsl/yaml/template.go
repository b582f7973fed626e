package yaml

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/route"
)

// Within a Kamelet, these stand for the route that uses it.
const kameletSource, kameletSink = "kamelet:source", "kamelet:sink"

// A template is a route template or a Kamelet.
type template struct {
	id, file   string
	parameters []parameterKeys
	templateKeys
}

type parameterKeys struct {
	Name        string  `yaml:"name,required" doc:"What the template's placeholders call it."`
	Default     *string `yaml:"defaultValue" doc:"Its value unless one is given."`
	Required    bool    `yaml:"required" default:"true" doc:"Whether it must have a value."`
	Description string  `yaml:"description,blank" doc:"A note for readers."`
}

type templateKeys struct {
	described
	Parameters *yaml.Node `yaml:"parameters" of:"[]parameter" doc:"What each use fills in."`
	Beans      *yaml.Node `yaml:"beans" of:"[]bean" doc:"Beans that each use has for itself."`
	From       *yaml.Node `yaml:"from" of:"from" doc:"The source, and the steps."`
	Route      *yaml.Node `yaml:"route" of:"route" doc:"Or else the whole route."`
}

// An instance is one use of a template, while it is read.
type instance struct {
	parameters map[string]string
	beans      map[string]bean
	entrance   string                      // the URI that kamelet:source stands for
	sink       func(*dsl.Chain) *dsl.Chain // adds what kamelet:sink stands for
}

func (l *loader) addTemplate(at *yaml.Node, t *template) {
	if name, _ := l.one("template", at, map[string]*yaml.Node{"from": t.From, "route": t.Route}); name == "" {
		return
	} else if t.id == "" || l.templates[t.id] != nil {
		l.failf(at, "a template needs an ID that no other has")
	}
	l.templates[t.id] = t
}

func (l *loader) defineTemplate(n *yaml.Node) {
	t := &template{file: l.file}
	l.decode("routeTemplate", n, &t.templateKeys)
	for _, item := range l.items(t.Parameters) {
		var p parameterKeys
		l.decode("parameter", item, &p)
		t.parameters = append(t.parameters, p)
	}
	t.id = t.ID
	l.addTemplate(n, t)
}

//go:embed kamelets.yaml
var builtIns []byte

// defineBuiltIns adds those whose names the user's own templates have left free.
func (l *loader) defineBuiltIns() {
	var file yaml.Node
	_ = yaml.Unmarshal(builtIns, &file) // a test uses each of them
	defer l.resume()()
	if l.file = "the built-in Kamelets"; l.budget < 0 {
		return
	}
	l.budget += allowance(&file)
	for _, item := range file.Content[0].Content {
		if definition := item.Content[1]; l.templates[l.member(definition, "id").Value] == nil {
			l.defineTemplate(definition)
		}
	}
}

// defineKamelet reads what bears on the route. The rest of a Kamelet is for catalogues and for Java.
func (l *loader) defineKamelet(root *yaml.Node) {
	spec := l.member(root, "spec")
	name, body, definition := l.member(l.member(root, "metadata"), "name"), l.member(spec, "template"), l.member(spec, "definition")
	if name == nil || body == nil {
		l.failf(root, "a Kamelet needs metadata.name and spec.template")
		return
	}
	t := &template{id: name.Value, file: l.file}
	l.decode("template", body, &t.templateKeys)
	if properties := l.member(definition, "properties"); properties != nil {
		for _, p := range l.pairs("properties", properties) {
			required := slices.ContainsFunc(l.items(l.member(definition, "required")), func(n *yaml.Node) bool { return n.Value == p.key.Value })
			t.parameters = append(t.parameters, parameterKeys{Name: p.key.Value, Required: required})
			if value := l.member(p.value, "default"); value != nil {
				t.parameters[len(t.parameters)-1].Default = &value.Value
			}
		}
	}
	l.addTemplate(body, t)
}

// use calls read with the route of a template, while its parameters and its file are the current ones.
func (l *loader) use(at *yaml.Node, id string, given map[string]string, in instance, read func(routeKeys)) {
	t := l.templates[id]
	if t == nil {
		l.fail(at, fmt.Errorf("%w; a Kamelet's file must be among those that are loaded", option.Unknown("template", id, slices.Collect(maps.Keys(l.templates)))))
		return
	}
	in.parameters, in.beans = map[string]string{}, map[string]bean{}
	before := len(l.errs)
	var names []string
	for _, p := range t.parameters {
		value, ok := given[p.Name]
		if names = append(names, p.Name); !ok && p.Default != nil {
			value, ok = *p.Default, true
		}
		if ok {
			in.parameters[p.Name] = value
		} else if p.Required {
			l.failf(at, "%s: the parameter %s is missing", id, p.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(names, name) {
			l.fail(at, fmt.Errorf("%s: %w", id, option.Unknown("parameter", name, names)))
		}
	}
	if len(l.errs) > before || l.visit(at) != at { // a template that uses itself meets the limit on depth
		return
	}
	defer l.resume()()
	defer l.lend(at)()
	l.file, l.instance = t.file, &in
	l.defineBeans(t.Beans, in.beans)
	for name := range in.beans { // steps name them as placeholders too
		in.parameters[name] = name
	}
	if t.Route != nil {
		read(l.routeKeys(t.Route))
	} else {
		read(routeKeys{From: t.From})
	}
}

// resume returns the function that makes the current file and template the current ones again.
func (l *loader) resume() func() {
	file, in := l.file, l.instance
	return func() { l.file, l.instance = file, in }
}

type templatedRouteKeys struct {
	Template   string     `yaml:"routeTemplateRef,required" doc:"The template."`
	ID         string     `yaml:"routeId" doc:"The route's ID."`
	Parameters *yaml.Node `yaml:"parameters" of:"values" doc:"Each with a name and a value."`
	Tuning     struct{}   `inert:"prefixId group"`
}

func (l *loader) templatedRoute(n *yaml.Node) {
	var k templatedRouteKeys
	if file := l.file; l.decode("templatedRoute", n, &k) {
		l.use(n, k.Template, l.namedValues("parameter", k.Parameters), instance{}, func(keys routeKeys) {
			keys.ID = k.ID
			l.addRoute(keys, file)
		})
	}
}

func kameletCall(u route.URI) (id, routeID string, parameters map[string]string) {
	parameters = map[string]string{}
	for _, o := range u.Options {
		parameters[o.Name] = o.Value
	}
	id, routeID, _ = strings.Cut(cmp.Or(u.Path, parameters["templateId"]), "/")
	delete(parameters, "templateId")
	return id, routeID, parameters
}

// callKamelet adds a route for one use of a Kamelet, and returns the URI that calls it. Its errors go
// to the caller.
func (l *loader) callKamelet(at *yaml.Node, u route.URI) (uri string, ok bool) {
	if u.String() == kameletSink && l.instance != nil && l.instance.sink != nil {
		return kameletSink, true
	}
	id, routeID, parameters := kameletCall(u)
	l.calls++
	name := cmp.Or(routeID, fmt.Sprint(id, "-", l.calls))
	in := instance{entrance: "direct:" + name, sink: func(c *dsl.Chain) *dsl.Chain { return c.Pipeline(dsl.Steps()) }}
	l.use(at, id, parameters, in, func(keys routeKeys) {
		var c *dsl.Chain
		if c, ok = l.from(keys); ok && c.Definition().From != in.entrance {
			l.failf(keys.From, "%s is sent to, so it must read %s", id, kameletSource)
		} else if ok {
			if c.ID(name).NoErrorHandler(); keys.ErrorHandler != nil {
				l.errorHandler(c, keys.ErrorHandler)
			}
			l.routes = append(l.routes, c)
		}
	})
	return in.entrance, ok
}

// readKamelet returns the route of a source Kamelet, with steps in the place of its kamelet:sink.
func (l *loader) readKamelet(at *yaml.Node, u route.URI, steps func(*dsl.Chain) *dsl.Chain) (c *dsl.Chain, ok bool) {
	id, _, parameters := kameletCall(u)
	outside, sunk := l.resume(), false
	l.depth++
	defer func() { l.depth-- }()
	l.use(at, id, parameters, instance{sink: func(c *dsl.Chain) *dsl.Chain {
		defer l.resume()()
		outside()
		sunk = true
		return steps(c)
	}}, func(keys routeKeys) { c, ok = l.from(keys) })
	if ok && !sunk {
		l.failf(at, "%s is read, so it must send to %s", id, kameletSink)
	}
	return c, ok
}

type kameletStep struct {
	stepKeys
	Name       *yaml.Node `yaml:"name,short required" of:"text" doc:"The Kamelet."`
	Parameters *yaml.Node `yaml:"parameters,blank" of:"values" doc:"Its properties, by name."`
}

func (s *kameletStep) addTo(l *loader, c *dsl.Chain) {
	if s.Name != nil {
		uri := *s.Name
		uri.Value = "kamelet:" + uri.Value
		l.send(c, endpointKeys{&uri, s.Parameters}, c.To)
	}
}
