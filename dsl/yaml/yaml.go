// Package yaml reads route files in Camel's YAML DSL, and tap files.
//
// It calls the builder in package dsl, so a pattern behaves the same in YAML as in Go. What it does
// not support it refuses, with the file and line; it never skips anything. Start with [Load].
package yaml

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/textio"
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
	// Processors are what process steps name in ref.
	Processors map[string]route.Processor
	// Steps are a team's own, with typed keys.
	Steps []Step
	// Strategies are what steps can name as their aggregationStrategy.
	Strategies map[string]processors.Strategy
	// Key returns the key for pseudonyms. It is called only if something is redacted.
	Key func() ([]byte, error)
	// Keyring has the keys for the fields that a policy encrypts.
	Keyring redact.Keyring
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
}

// Load reads route files and tap files. A folder stands for the .yaml and .yml files in it, and the
// application.properties beside a file is read too.
//
// The error has every mistake, each a [route.Mistake]. The project is returned even then, with what
// could be read, so that adding it to an engine finds the mistakes in its URIs too.
func Load(c Config, paths ...string) (Project, error) {
	l := newLoader(c)
	l.errs = append(l.errs, c.CheckSteps())
	files := l.list(paths)
	l.readProperties(files)
	unrecognised := map[string]error{}
	var all []entry
	for _, file := range files {
		entries, err := l.readFile(file)
		all, unrecognised[file] = append(all, entries...), err
	}
	l.define(all)
	sound := errors.Join(l.errs...) == nil
	for _, file := range files {
		// A policy may lie in the same folder as the routes that use it, and after a mistake may not have been reached.
		if !l.policies[file] && (sound || !errors.Is(unrecognised[file], errUnusedPolicy)) {
			l.errs = append(l.errs, unrecognised[file])
		}
	}
	governance := *cmp.Or(l.governance, &wiretap.Governance{})
	return Project{
		Routes: l.routes, Defaults: l.componentDefault, Governance: governance, Files: append(l.read, files...), Warnings: l.warnings,
	}, errors.Join(l.errs...)
}

// Endpoint is [Load] for a tool that has a single URI. It returns that with its placeholders filled in,
// and the components' defaults, by the application.properties in dir.
func Endpoint(c Config, dir, uri string) (string, route.Defaults, error) {
	l := newLoader(c)
	l.readProperties([]string{filepath.Join(dir, "any")})
	uri, _ = l.written(endpointKeys{URI: &yaml.Node{Kind: yaml.ScalarNode, Value: uri}})
	return uri, l.componentDefault, errors.Join(l.errs...)
}

func newLoader(c Config) *loader {
	return &loader{Config: c, properties: map[string]property{}, policies: map[string]bool{}, lent: map[*yaml.Node]bool{}, budget: spareNodes}
}

type loader struct {
	Config
	properties map[string]property
	defaults   sync.Map        // by scheme and option
	policies   map[string]bool // the files that were read as policies
	definitions
	routes   []route.Definition
	read     []string // besides the route files
	errs     []error
	warnings []string

	file     string // being read
	budget   int    // of nodes that may still be visited
	depth    int
	mistakes int
	lent     map[*yaml.Node]bool
	instance *instance // of the template that is being read
}

func (l *loader) list(paths []string) (files []string) {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil || !info.IsDir() {
			files = append(files, filepath.Clean(path)) // reading it gives the error
			continue
		}
		entries, err := os.ReadDir(path)
		before := len(files)
		for _, entry := range entries {
			ext := strings.ToLower(filepath.Ext(entry.Name()))
			if (ext == ".yaml" || ext == ".yml") && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
		if err == nil && len(files) == before {
			err = errors.New("this folder has no .yaml or .yml file")
		}
		l.errs = append(l.errs, route.At(path, err))
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(files, func(file string) bool {
		defer func() { seen[file] = true }()
		return seen[file]
	})
}

// An entry is one of a file's top-level keys.
type entry struct {
	file string
	pair
}

var errUnusedPolicy = errors.New("this is a redaction policy that no route uses, or a vocabulary that no policy does; name the file in a tap's redact")

// readFile returns a file's entries, or an error if it is neither routes, a tap nor a Kamelet.
func (l *loader) readFile(file string) (entries []entry, err error) {
	documents, ok := l.open(file)
	for _, root := range documents {
		switch {
		case strings.HasPrefix(root.Value, "<"):
			return nil, route.At(l.place(root), errors.New("this is XML, and Sakia reads Camel's YAML; Camel JBang converts it: camel transform route FILE"))
		case root.Kind == yaml.ScalarNode || root.Kind == yaml.MappingNode && len(root.Content) == 0:
			return nil, route.At(l.place(root), errors.New("a route file is a list of route or from entries, and a tap file has the one key tap"))
		case root.Kind == yaml.MappingNode && l.isPolicy(root):
			return nil, route.At(l.place(root), errUnusedPolicy)
		}
		if kind := l.member(root, "kind"); kind != nil && kind.Value == "Kamelet" {
			entries = append(entries, entry{file, pair{kind, root}})
			continue
		}
		for _, item := range l.items(root) {
			for _, p := range l.pairs("a route file's entry", item) {
				entries = append(entries, entry{file, p})
			}
		}
	}
	if ok && len(documents) == 0 {
		return nil, route.At(file, errors.New("this file is empty"))
	}
	return entries, nil
}

var syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

// open parses a file and makes it the current one. It returns the documents that are not empty.
func (l *loader) open(file string) (documents []*yaml.Node, ok bool) {
	text, err := textio.ReadFile(file)
	l.file, err = file, cmp.Or(err, checkSize(text))
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for err == nil {
		var document yaml.Node
		if err = decoder.Decode(&document); err == nil && !isNull(document.Content[0]) {
			if documents = append(documents, document.Content[0]); l.budget >= 0 {
				l.budget += allowance(&document)
			}
		}
	}
	if errors.Is(err, io.EOF) {
		return documents, true
	}
	if m := syntaxError.FindStringSubmatch(err.Error()); m != nil {
		file, err = strings.TrimSuffix(file+":"+m[1], ":"), fmt.Errorf("not valid YAML: %s%s", m[2], syntaxHint(text))
	}
	l.errs = append(l.errs, route.At(file, err))
	return nil, false
}

var tabIndent = regexp.MustCompile(`(?m)^ *\t`)

func syntaxHint(text string) string {
	switch {
	case tabIndent.MatchString(text):
		return "; the file is indented with tabs, and YAML allows only spaces"
	case strings.Contains(text, "\u00a0"):
		return "; the file has non-breaking spaces, as text from a web page does, and YAML needs plain ones"
	case strings.HasPrefix(strings.TrimSpace(text), "```"):
		return "; remove the ``` lines that came with it from Markdown"
	}
	return ""
}

// beside returns a path that a route file gives, which starts from that file's folder.
func (l *loader) beside(path string) string {
	if path = strings.TrimPrefix(strings.TrimPrefix(path, "classpath:"), "file:"); path != "" && !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(l.file), path)
	}
	l.read = append(l.read, path)
	return path
}
