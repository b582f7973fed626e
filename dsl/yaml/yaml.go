// Package yaml reads route files in Camel's YAML DSL, and tap files.
//
// It calls the builder in package dsl, so a pattern behaves the same in YAML as in Go. What it does
// not support it refuses, with the file and line; it never skips anything. Start with [Load].
package yaml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/processors/redact"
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
}

// Load reads route files and tap files. A folder stands for the .yaml and .yml files in it, and the
// application.properties beside a file is read too.
//
// The error has every mistake, each a [route.Mistake]. The project is returned even then, with what
// could be read, so that adding it to an engine finds the mistakes in its URIs too.
func Load(c Config, paths ...string) (Project, error) {
	l := &loader{Config: c, properties: map[string]property{}, policies: map[string]bool{}}
	files := l.list(paths)
	l.readProperties(files)
	unrecognised := map[string]error{}
	for _, file := range files {
		if err := l.loadFile(file); err != nil {
			unrecognised[file] = err
		}
	}
	for _, file := range files {
		if !l.policies[file] { // a policy may lie in the same folder as the routes that use it
			l.errs = append(l.errs, unrecognised[file])
		}
	}
	return Project{Routes: l.routes, Defaults: l.componentDefault}, errors.Join(l.errs...)
}

type loader struct {
	Config
	properties map[string]property
	policies   map[string]bool // the files that were read as policies
	routes     []route.Definition
	errs       []error

	file   string // being read
	budget int    // of nodes that may still be visited in it
	depth  int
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

// loadFile adds a file's routes. It returns an error if the file is neither routes nor a tap.
func (l *loader) loadFile(file string) error {
	documents, ok := l.open(file)
	var top topLevel
	for _, root := range documents {
		switch {
		case root.Kind == yaml.SequenceNode:
			l.entries(root, &top)
		case root.Kind == yaml.MappingNode && len(root.Content) > 0 && !isPolicy(root):
			l.entry(root, &top)
		default:
			return route.At(l.place(root), errors.New("a route file is a list of route or from entries, and a tap file has the one key tap"))
		}
	}
	if ok && len(documents) == 0 {
		return route.At(file, errors.New("this file is empty"))
	}
	top.finish()
	return nil
}

var syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

// open parses a file and makes it the current one. It returns the documents that are not empty.
func (l *loader) open(file string) (documents []*yaml.Node, ok bool) {
	text, err := readText(file)
	l.file, l.budget = file, 2*len(text)+spareNodes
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
