// Package yaml loads Camel route files and Sakia tap files. Routes may be written in Camel's YAML or XML DSL, in a
// Spring or Blueprint file, or in a Camel K resource.
//
// The loader calls the builder in package dsl, so a pattern behaves the same in a file as in Go. It never skips an
// unsupported step or option silently, but reports an error with the file and line. Options that only tune Camel's
// runtime are accepted and ignored, with a warning if they would change a result. Start with [Load].
package yaml

import (
	"cmp"
	"errors"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"time"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
)

// Config provides the properties, components and Go code that route files can refer to.
type Config struct {
	// Properties are values for placeholders. They take precedence over the environment and application.properties.
	Properties map[string]string
	// Components are the engine's components. The camel.component.* properties are checked against their options.
	Components []route.Component
	// Processors are the processors that a process step can name in ref. They also replace Java beans: a bean step or a
	// bean: URI calls the processor named BEAN.METHOD, or BEAN if no method is given.
	Processors map[string]route.Processor
	// Expressions are the functions that the method language can call. They are named BEAN.METHOD or BEAN too.
	Expressions map[string]route.Expression
	// Steps are custom steps with typed keys. See [NewStep].
	Steps []Step
	// Strategies are the strategies that a step can name as its aggregationStrategy.
	Strategies map[string]processors.Strategy
	// Pure lists the names of the Processors, Expressions, Steps and Strategies that have no side effects. A shadow
	// does not run custom code that is missing from this list.
	Pure []string
	// Key returns the key for pseudonyms. It is called only if something is redacted.
	Key func() ([]byte, error)
	// Keyring holds the keys for the fields that a redaction policy encrypts.
	Keyring redact.Keyring
	// XML makes [Load] read a folder's XML routes even if the folder also has routes in YAML.
	XML bool
}

// Project holds the routes and settings that a set of files defines.
type Project struct {
	// Routes are the routes to pass to [route.Engine.Add].
	Routes []route.Definition
	// Defaults are the components' default options, to pass to [route.WithDefaults].
	Defaults route.Defaults
	// Governance holds the rules for taps from a governance entry. Loading does not enforce them.
	Governance wiretap.Governance
	// Files lists every file that was read or looked for, including policies and schemas.
	Files []string
	// Warnings describe what was ignored, such as keys that would change a result in Camel. Each starts with a
	// location.
	Warnings []string
	// Duration holds the camel.main.* properties that say when to stop. Loading does not enforce them.
	Duration Duration

	loader *loader
}

// Duration says when an engine should stop. A field is 0 if its property is not set.
type Duration struct {
	// MaxMessages, MaxIdle and ShutdownTimeout are the values for the engine options of the same names.
	MaxMessages              int
	MaxIdle, ShutdownTimeout time.Duration
	// Max is the longest time for which the engine should run.
	Max time.Duration
}

// Fill returns text with its placeholders resolved. It lets routes in Go share the project's properties.
func (p Project) Fill(text string) (string, error) { return p.loader.resolve(text) }

// Endpoint is like [Project.Fill], for a URI. It also replaces references to beans with the beans' settings, and
// resolves the path of a schema or a stylesheet relative to the project's first file.
func (p Project) Endpoint(uri string) (string, error) {
	l := p.loader
	l.mu.Lock()
	defer l.mu.Unlock()
	l.file, l.errs, l.mistakes, l.budget, l.basis = "", nil, 0, spareNodes, &basis{}
	uri, _ = l.written(endpointKeys{URI: &yaml.Node{Kind: yaml.ScalarNode, Value: uri}})
	return uri, errors.Join(l.errs...)
}

// Load reads route files and tap files.
//
// For a folder, Load reads the .yaml and .yml files in it. If those files have no routes, it also reads the .xml files
// whose root is a Camel element. It reads the application.properties in the folder of each route file too. A
// .properties file in paths takes precedence over application.properties.
//
// The error joins all the problems that were found, each as a [route.Mistake]. Load returns the routes that it could
// read even then, so that the caller can add them to an engine to find the errors in their URIs too.
func Load(c Config, paths ...string) (Project, error) {
	l := newLoader(c)
	if l.load(paths, nil); l.lacksProperty && l.skippedClasspath {
		// YAML routes get the properties of their Maven project only if a placeholder needs them. Reading those
		// properties unconditionally could change the settings of routes that work without them.
		l = newLoader(c)
		l.onClasspath = true
		l.load(paths, nil)
	}
	return l.project()
}

func (l *loader) project() (Project, error) {
	governance := *cmp.Or(l.governance, &wiretap.Governance{})
	return Project{
		Routes: l.routes, Defaults: l.componentDefault, Governance: governance, Files: slices.Concat(l.read, l.files), Warnings: l.warnings,
		Duration: l.main.duration(), loader: l,
	}, errors.Join(l.errs...)
}

// load reads paths and builds the routes. If edit is not nil, it is called first, and may change the entries.
func (l *loader) load(paths []string, edit func()) {
	l.errs = append(l.errs, l.CheckSteps())
	l.readPaths(paths)
	if l.readProperties(l.files); edit != nil {
		edit()
	}
	l.configureComponents()
	l.define()
	l.checkUnused(l.beans)
	l.noteSettings()
	sound := errors.Join(l.errs...) == nil
	for _, file := range l.files {
		// A policy file may be in the same folder as the routes that use it. After another error, the loader may not
		// have reached the route that uses the policy, so the policy is not reported as unused.
		if !l.policies[file] && (sound || !errors.Is(l.unrecognised[file], errUnusedPolicy)) {
			l.errs = append(l.errs, l.unrecognised[file])
		}
	}
	if len(l.Entries) == 0 && len(l.files) == len(l.xml)+l.skipped && len(paths) > 0 && errors.Join(l.errs...) == nil {
		l.errs = append(l.errs, route.At(paths[0], errors.New("no file has a route")))
	}
	l.loaded = true
}

// Endpoint prepares a single URI for a tool that has no route files. It returns the URI with its placeholders resolved,
// and the components' defaults. Properties are read from the application.properties in dir.
func Endpoint(c Config, dir, uri string) (string, route.Defaults, error) {
	l := newLoader(c)
	l.readProperties([]string{filepath.Join(dir, "any")})
	l.configureComponents()
	l.file = ""
	uri, _ = l.written(endpointKeys{URI: &yaml.Node{Kind: yaml.ScalarNode, Value: uri}})
	l.loaded = true
	return uri, l.componentDefault, errors.Join(l.errs...)
}

func newLoader(c Config) *loader {
	return &loader{
		Config: c, policies: map[string]bool{}, resources: map[string]string{}, lent: map[*yaml.Node]bool{}, places: map[*yaml.Node]string{}, budget: spareNodes,
		basis: &basis{}, sources: sources{hasRoutes: map[string]bool{}, unrecognised: map[string]error{}, texts: map[string]string{}},
		values:      values{properties: map[string]property{}, used: map[string]bool{}},
		definitions: definitions{beans: map[string]*declaration{}, templates: map[string]*template{}, scopeRules: map[string]ruleSet{}, calls: map[string]bool{}, preflights: map[string]bool{}},
	}
}

// A loader holds the state of one load. It records each error and continues, so that all errors are reported together.
type loader struct {
	Config
	sources
	values
	definitions
	policies  map[string]bool   // the files that were read as policies
	resources map[string]string // the files that routes refer to, keyed by the path as written
	routes    []route.Definition
	bases     []*basis // the basis of each of routes
	// base is the loaded project when [Project.Revise] loads one file on its own, and nil otherwise.
	base      *loader
	sandboxed bool
	read      []string // the files that were read, other than route files
	errs      []error
	warnings  []string

	file     string // the file that is being read
	budget   int    // the number of nodes that may still be visited; negative once loading is abandoned
	depth    int
	mistakes int
	lent     map[*yaml.Node]bool
	places   map[*yaml.Node]string // the locations of the nodes that were made from properties
	instance *instance             // the use of a template that is being read, or nil
	basis    *basis                // the basis of the entry that is being read
	current

	mu sync.Mutex // guards the loader in Project.Endpoint, which runs after the load
}

// current is the state of the route that is being read. Earlier steps set it, and later steps depend on it.
type current struct {
	statement  *string // the body, if it is a known constant; see statementAfter
	transacted bool
	completes  bool // the route has an onCompletion of its own
	rerouted   bool // a Kamelet may have chosen another Kafka topic
}

// shapes returns the keys that each element accepts, which the XML reader needs to convert XML to entries.
func (l *loader) shapes() routefile.Shapes {
	s := routefile.Shapes{Keys: map[string]reflect.Type{}}
	for _, t := range l.Reference() {
		if t.keys != nil && (s.Keys[t.Name] == nil || t.Kind == "pattern") {
			s.Keys[t.Name] = t.keys
		}
		switch t.Kind {
		case "pattern":
			s.Steps = append(s.Steps, t.Name)
		case "language":
			s.Languages = append(s.Languages, t.Name)
		}
	}
	return s
}
