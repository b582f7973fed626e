// Package yaml reads Camel's route files, and tap files. Routes may be in the YAML or the XML DSL, in a Spring or Blueprint
// file, or in one of Camel K's resources.
//
// It calls the builder in package dsl, so a pattern behaves the same in a file as in Go. What it does
// not support it refuses, with the file and line; it never skips anything. Start with [Load].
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

// Config is what route files can refer to.
type Config struct {
	// Properties fill placeholders. They come before the environment and application.properties.
	Properties map[string]string
	// Components are the engine's. The camel.component.* properties are checked against them.
	Components []route.Component
	// Processors are what process steps name in ref. They also stand for Java beans: a bean step or a bean: URI calls
	// the one named BEAN.METHOD, or BEAN if it names no method.
	Processors map[string]route.Processor
	// Expressions are what the language method calls, by the same names.
	Expressions map[string]route.Expression
	// Steps are a team's own, with typed keys.
	Steps []Step
	// Strategies are what steps can name as their aggregationStrategy.
	Strategies map[string]processors.Strategy
	// Pure names those of the four above that have no side effects. A shadow runs no others.
	Pure []string
	// Key returns the key for pseudonyms. It is called only if something is redacted.
	Key func() ([]byte, error)
	// Keyring has the keys for the fields that a policy encrypts.
	Keyring redact.Keyring
	// XML loads a folder's XML routes even if it has routes in YAML.
	XML bool
}

// Project is what a set of files defines.
type Project struct {
	// Routes are for [route.Engine.Add].
	Routes []route.Definition
	// Defaults are for [route.WithDefaults].
	Defaults route.Defaults
	// Governance is what a file with that key requires of the taps. Loading does not enforce it.
	Governance wiretap.Governance
	// Files are those that were read or looked for, policies and schemas included.
	Files []string
	// Warnings name the keys that are ignored although they would change a result in Camel, each with its place.
	Warnings []string
	// Duration is what the camel.main.* properties say about when to stop. Loading does not enforce it.
	Duration Duration

	loader *loader
}

// Duration says when an engine is to stop. What is not given is 0.
type Duration struct {
	// MaxMessages, MaxIdle and ShutdownTimeout are for the engine's options of those names.
	MaxMessages              int
	MaxIdle, ShutdownTimeout time.Duration
	// Max is how long it is to run.
	Max time.Duration
}

// Fill returns text with its placeholders filled in, for routes in Go that share a project's properties.
func (p Project) Fill(text string) (string, error) { return p.loader.resolve(text) }

// Endpoint is [Project.Fill] for a URI. It also puts the settings of the beans that the URI names in their place, and finds
// a schema or a stylesheet beside the project's first file.
func (p Project) Endpoint(uri string) (string, error) {
	l := p.loader
	l.mu.Lock()
	defer l.mu.Unlock()
	l.file, l.errs, l.mistakes, l.budget, l.basis = "", nil, 0, spareNodes, &basis{}
	uri, _ = l.written(endpointKeys{URI: &yaml.Node{Kind: yaml.ScalarNode, Value: uri}})
	return uri, errors.Join(l.errs...)
}

// Load reads route files and tap files. A folder stands for the .yaml and .yml files in it. If those have no routes, it
// also stands for the .xml files that have a root of Camel's. The application.properties beside a file is read too, and a
// .properties file that is named comes before that.
//
// The error has every mistake, each a [route.Mistake]. The project is returned even then, with what
// could be read, so that adding it to an engine finds the mistakes in its URIs too.
func Load(c Config, paths ...string) (Project, error) {
	l := newLoader(c)
	if l.load(paths, nil); l.lacksProperty && l.skippedClasspath {
		// Routes in YAML have always run without the properties of their Maven project, so they get those only if they need them.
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

// load lets edit, if that is not nil, change the entries before they are defined.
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
		// A policy may lie in the same folder as the routes that use it, and after a mistake may not have been reached.
		if !l.policies[file] && (sound || !errors.Is(l.unrecognised[file], errUnusedPolicy)) {
			l.errs = append(l.errs, l.unrecognised[file])
		}
	}
	if len(l.Entries) == 0 && len(l.files) == len(l.xml)+l.passedOver && len(paths) > 0 && errors.Join(l.errs...) == nil {
		l.errs = append(l.errs, route.At(paths[0], errors.New("no file has a route")))
	}
	l.loaded = true
}

// Endpoint is [Load] for a tool that has a single URI. It returns that with its placeholders filled in,
// and the components' defaults, by the application.properties in dir.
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

type loader struct {
	Config
	sources
	values
	definitions
	policies  map[string]bool   // the files that were read as policies
	resources map[string]string // the files that routes name, by how they do
	routes    []route.Definition
	bases     []*basis // of each route
	// base is the project that a text is loaded for, or nil.
	base      *loader
	sandboxed bool
	read      []string // besides the route files
	errs      []error
	warnings  []string

	file     string // being read
	budget   int    // of nodes that may still be visited
	depth    int
	mistakes int
	lent     map[*yaml.Node]bool
	places   map[*yaml.Node]string // of the nodes that stand for properties
	instance *instance             // of the template that is being read
	basis    *basis                // of the entry that is being read
	current

	mu sync.Mutex // for what a Project does after the load
}

// current is what the steps of a route that have been read mean for those that follow.
type current struct {
	statement  *string // the body, if that is known to be constant
	transacted bool
	completes  bool // the route has an onCompletion of its own
	rerouted   bool // a Kamelet may have chosen another Kafka topic
}

// shapes tells the XML reader what each element may hold.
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
