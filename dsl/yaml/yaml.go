// Package yaml reads route files in Camel's YAML DSL, and tap files.
//
// It calls the builder in package dsl, so a pattern behaves the same in YAML as in Go. What it does
// not support it refuses, with the file and line; it never skips anything. Start with [Load].
package yaml

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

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
}

// Load reads route files and tap files. A folder stands for the .yaml and .yml files in it, and the
// application.properties beside a file is read too.
//
// The error has every mistake, each a [route.Mistake]. The project is returned even then, with what
// could be read, so that adding it to an engine finds the mistakes in its URIs too.
func Load(c Config, paths ...string) (Project, error) {
	l := &loader{Config: c, properties: map[string]property{}, policies: map[string]bool{}, budget: spareNodes}
	files := l.list(paths)
	l.readProperties(files)
	unrecognised := map[string]error{}
	var all []entry
	for _, file := range files {
		entries, err := l.readFile(file)
		all, unrecognised[file] = append(all, entries...), err
	}
	l.define(all)
	for _, file := range files {
		if !l.policies[file] { // a policy may lie in the same folder as the routes that use it
			l.errs = append(l.errs, unrecognised[file])
		}
	}
	return Project{Routes: l.routes, Defaults: l.componentDefault, Governance: *cmp.Or(l.governance, &wiretap.Governance{})}, errors.Join(l.errs...)
}

type loader struct {
	Config
	properties map[string]property
	policies   map[string]bool // the files that were read as policies
	definitions
	routes []route.Definition
	errs   []error

	file     string // being read
	budget   int    // of nodes that may still be visited
	depth    int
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

// readFile returns a file's entries, or an error if it is neither routes, a tap nor a Kamelet.
func (l *loader) readFile(file string) (entries []entry, err error) {
	documents, ok := l.open(file)
	for _, root := range documents {
		if root.Kind == yaml.ScalarNode || root.Kind == yaml.MappingNode && (len(root.Content) == 0 || isPolicy(root)) {
			return nil, route.At(l.place(root), errors.New("a route file is a list of route or from entries, and a tap file has the one key tap"))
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
	text, err := readText(file)
	if l.file = file; l.budget >= 0 {
		l.budget += 8 * len(text)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for err == nil {
		var document yaml.Node
		if err = decoder.Decode(&document); err == nil && !isNull(document.Content[0]) {
			documents = append(documents, document.Content[0])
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

func syntaxHint(text []byte) string {
	switch {
	case tabIndent.Match(text):
		return "; the file is indented with tabs, and YAML allows only spaces"
	case bytes.Contains(text, []byte("\u00a0")):
		return "; the file has non-breaking spaces, as text from a web page does, and YAML needs plain ones"
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("```")):
		return "; remove the ``` lines that came with it from Markdown"
	}
	return ""
}
