package yaml

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/dsl/yaml/internal/kamelet"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/route"
)

// Within a Kamelet, these URIs refer to the route that uses the Kamelet.
const kameletSource, kameletSink = "kamelet:source", "kamelet:sink"

// A template is a route template or a Kamelet.
type template struct {
	id, file   string // file is empty for a built-in Kamelet
	parameters []parameterKeys
	templateKeys
}

type parameterKeys struct {
	Name        string  `yaml:"name,required" doc:"The parameter's name, which the template uses as the placeholder {{NAME}}."`
	Default     *string `yaml:"defaultValue" doc:"The value to use if the route does not supply the parameter."`
	Required    bool    `yaml:"required" default:"true" doc:"Whether it is an error for the parameter to have no value."`
	Description string  `yaml:"description,blank" doc:"A note for readers of the file. Sakia ignores it."`
}

type templateKeys struct {
	described
	Parameters *yaml.Node `yaml:"parameters" of:"[]parameter" doc:"The template's parameters, which each route that is created from the template supplies."`
	Beans      *yaml.Node `yaml:"beans" of:"[]beans.bean" doc:"Beans that are created separately for each use of the template."`
	From       *yaml.Node `yaml:"from" of:"from" doc:"The endpoint that the template's route reads, and the route's steps. Use either from or route."`
	Route      *yaml.Node `yaml:"route" of:"route" doc:"The template's complete route, including options such as errorHandler. Use either from or route."`
}

// An instance holds the state of one use of a template while the loader reads the template.
type instance struct {
	parameters map[string]string
	beans      map[string]*declaration
	// builtIn is the name of the Kamelet, if it is built in. The user cannot see a built-in Kamelet's source, so its
	// errors are reported at place, the location where it is used.
	builtIn, place string
	entrance       string                      // the URI that replaces kamelet:source
	sink           func(*dsl.Chain) *dsl.Chain // adds the steps that replace kamelet:sink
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

// template returns the template with the given ID, or nil. A user's template takes precedence over a built-in Kamelet.
func (l *loader) template(id string) *template {
	k := kamelet.Find(id)
	if l.templates[id] == nil && k == nil && filepath.IsLocal(id) {
		l.findKamelet(id)
	}
	if l.templates[id] != nil || k == nil {
		return l.templates[id]
	}
	t := &template{id: id, templateKeys: templateKeys{From: &k.From}}
	for _, p := range k.Properties() {
		t.parameters = append(t.parameters, parameterKeys{Name: p.Name, Default: p.Default, Required: true})
	}
	return t
}

// findKamelet loads the file ID.kamelet.yaml from the locations that Camel searches, unless the file has been read
// already.
func (l *loader) findKamelet(id string) {
	defer l.resume()()
	for _, name := range []string{id + ".kamelet.yaml", "kamelets/" + id + ".kamelet.yaml"} {
		if file := routefile.Locate(l.file, name); routefile.Exists(file) && !slices.Contains(l.files, file) && !slices.Contains(l.read, file) {
			l.instance, l.read = nil, append(l.read, file)
			documents, _ := l.open(file) // open records any error
			for _, root := range documents {
				l.defineKamelet(root)
			}
			return
		}
	}
}

// defineKamelet reads a Kamelet's name, properties and template. The rest of the resource is for catalogues and for
// Java, and is ignored.
func (l *loader) defineKamelet(root *yaml.Node) {
	spec := l.member(root, "spec")
	name, body, definition := l.member(l.member(root, "metadata"), "name"), cmp.Or(l.member(spec, "template"), l.member(spec, "flow")), l.member(spec, "definition")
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

// use instantiates a template. It checks the given parameters, and calls read with the template's route. During that
// call, placeholders resolve to the parameters, and the template's file is the current file.
func (l *loader) use(at *yaml.Node, id, routeID string, given map[string]string, in instance, read func(routeKeys)) {
	t := l.template(id)
	if t == nil {
		if near := option.Nearest(id, slices.AppendSeq(kamelet.Names(), maps.Keys(l.templates))); near != "" {
			l.failf(at, "unknown template %q; did you mean %q?", id, near)
		} else {
			l.failf(at, "unknown template %q; it is not built in, and there is no %s.kamelet.yaml", id, id)
		}
		return
	}
	in.parameters, in.beans = map[string]string{}, map[string]*declaration{}
	before := len(l.errs)
	var names []string
	for _, p := range t.parameters {
		value, ok := given[p.Name]
		if !ok {
			value, ok = l.kameletProperty(at, id, routeID, p.Name)
		}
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
	if len(l.errs) > before || l.visit(at) != at { // visit enforces the depth limit, which stops a recursive template
		return
	}
	if t.file == "" {
		if in.builtIn, in.place, l.rerouted = id, l.place(at), l.rerouted || kamelet.IsRouter(id); l.fail(at, prefixed(id, kamelet.Complete(id, in.parameters))) {
			return
		}
	}
	defer l.resume()()
	defer l.lend(at)()
	if t.file != "" {
		l.basis.templates = append(l.basis.templates, t.From, t.Route, t.Beans)
	}
	for _, name := range slices.Sorted(maps.Keys(in.parameters)) {
		l.basis.facts = append(l.basis.facts, name, in.parameters[name])
	}
	l.file, l.instance = cmp.Or(t.file, l.file), &in
	l.declareBeans(t.Beans, in.beans, false)
	for name := range in.beans { // steps may also refer to a template's bean as {{NAME}}
		in.parameters[name] = name
	}
	defer l.checkUnused(in.beans)
	if t.Route != nil {
		read(l.routeKeys(t.Route))
	} else {
		read(routeKeys{From: t.From})
	}
}

func prefixed(what string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

// kameletProperty returns the property camel.kamelet.ID.ROUTE.NAME, or camel.kamelet.ID.NAME if the first is not set.
func (l *loader) kameletProperty(at *yaml.Node, id, routeID, name string) (string, bool) {
	names := slices.Concat(spellings("camel.kamelet."+id+"."+routeID+".", name), spellings("camel.kamelet."+id+".", name))
	for _, name := range names {
		l.used[name] = true
	}
	value, found, err := l.property(0, names...)
	l.fail(at, err)
	return withoutRaw(value), found
}

// resume saves the current file and template instance, and returns a function that restores them.
func (l *loader) resume() func() {
	file, in := l.file, l.instance
	return func() { l.file, l.instance = file, in }
}

type templatedRouteKeys struct {
	Template   string     `yaml:"routeTemplateRef,required" doc:"The ID of the route template from which to create the route."`
	ID         string     `yaml:"routeId" doc:"The ID of the route that is created."`
	Parameters *yaml.Node `yaml:"parameters" of:"values" doc:"The values of the template's parameters, as a map or as a list of entries with name and value."`
	Tuning     struct{}   `inert:"prefixId group"`
}

func (l *loader) templatedRoute(n *yaml.Node, scope string) {
	var k templatedRouteKeys
	if l.decode("templatedRoute", n, &k) {
		l.addTemplated(n, k.Template, k.ID, l.namedValues("parameter", k.Parameters), scope)
	}
}

func (l *loader) addTemplated(at *yaml.Node, template, routeID string, parameters map[string]string, scope string) {
	l.use(at, template, routeID, parameters, instance{}, func(keys routeKeys) {
		keys.ID = routeID
		l.addRoute(keys, scope)
	})
}

// templatedRoutesOfProperties adds a route for each camel.route-template[NAME].
func (l *loader) templatedRoutesOfProperties() {
	uses, at := map[string]map[string]string{}, map[string]*yaml.Node{}
	for key, value := range routefile.Pairs(l.settingsNode("camel.routeTemplate.")) {
		name, parameter, _ := strings.Cut(key.Value, ".")
		if uses[name] == nil {
			uses[name], at[name] = map[string]string{}, key
		}
		uses[name][option.CamelCase(parameter)], _ = l.text(key.Value, value)
	}
	for _, name := range slices.Sorted(maps.Keys(uses)) {
		template, routeID := uses[name]["templateId"], uses[name]["routeId"]
		delete(uses[name], "templateId")
		delete(uses[name], "routeId")
		l.addTemplated(at[name], template, routeID, uses[name], "")
	}
}

func (l *loader) kameletCall(u route.URI) (id, routeID string, parameters map[string]string) {
	parameters = map[string]string{}
	for _, o := range u.Options {
		parameters[o.Name] = o.Value
	}
	id, routeID, _ = strings.Cut(cmp.Or(u.Path, parameters["templateId"]), "/")
	delete(parameters, "templateId")
	if t := l.template(id); t != nil && !slices.ContainsFunc(t.parameters, func(p parameterKeys) bool { return p.Name == "routeId" }) {
		routeID = cmp.Or(routeID, parameters["routeId"])
		delete(parameters, "routeId")
	}
	return id, routeID, parameters
}

// callKamelet adds a helper route for one use of a sink or action Kamelet, and returns the URI that calls the route.
// Errors in that route are returned to the calling route, unless the Kamelet has its own error handler.
func (l *loader) callKamelet(at *yaml.Node, u route.URI) (uri string, ok bool) {
	if u.String() == kameletSink && l.instance != nil && l.instance.sink != nil {
		return kameletSink, true
	}
	id, routeID, parameters := l.kameletCall(u)
	name := l.helperName(id, routeID)
	in := instance{entrance: "direct:" + name, sink: func(c *dsl.Chain) *dsl.Chain { return c.Pipeline(dsl.Steps()) }}
	l.use(at, id, routeID, parameters, in, func(keys routeKeys) {
		var c *dsl.Chain
		if c, ok = l.from(keys); ok && c.Definition().From != in.entrance {
			l.failf(keys.From, "%s is used as a destination, so its route must read %s", id, kameletSource)
		} else if ok {
			if c.ID(name).NoErrorHandler(); keys.ErrorHandler != nil {
				l.errorHandler(c, keys.ErrorHandler)
			}
			l.add(c)
		}
	})
	return in.entrance, ok
}

// readKamelet returns the route of a source Kamelet. It calls steps to add the steps that replace kamelet:sink.
func (l *loader) readKamelet(at *yaml.Node, u route.URI, steps func(*dsl.Chain) *dsl.Chain) (c *dsl.Chain, ok bool) {
	id, routeID, parameters := l.kameletCall(u)
	outside, sunk := l.resume(), false
	l.depth++
	defer func() { l.depth-- }()
	l.use(at, id, routeID, parameters, instance{sink: func(c *dsl.Chain) *dsl.Chain {
		defer l.resume()()
		outside()
		sunk = true
		return steps(c)
	}}, func(keys routeKeys) { c, ok = l.from(keys) })
	if ok && !sunk {
		l.failf(at, "%s is used as a source, so its route must send to %s", id, kameletSink)
	}
	return c, ok
}

type kameletStep struct {
	stepKeys
	Name       *yaml.Node `yaml:"name,short required" of:"text" doc:"The name of the Kamelet or route template to call."`
	Parameters *yaml.Node `yaml:"parameters,blank" of:"values" doc:"The Kamelet's properties, by name."`
}

func (s *kameletStep) addTo(l *loader, c *dsl.Chain) {
	if s.Name != nil {
		uri := *s.Name
		uri.Value = "kamelet:" + uri.Value
		l.send(c, endpointKeys{&uri, s.Parameters}, c.To)
	}
}
