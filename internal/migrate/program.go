package migrate

import (
	"errors"
	"fmt"
	"go/format"
	"go/scanner"
	"go/token"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/routefile"
)

// Go returns the project as a runner of its own, with the routes in the builder's calls. A route that needs more than those,
// such as a Kamelet, stays in YAML beside it.
func (m *Migration) Go() (Output, error) {
	g := &generator{Migration: m, ruleSets: map[string]string{}}
	var kept []routefile.Entry
	var routes, notes []string
	for _, e := range m.Entries {
		if !isRoute(e) {
			kept = append(kept, e)
		} else if code, obstacle := g.route(e); obstacle == "" {
			routes = append(routes, code)
		} else {
			kept, notes = append(kept, e), append(notes, fmt.Sprintf("%s:%d: %s stays in YAML, because of %s", e.File, e.Key.Line, titleOf(e), obstacle))
		}
	}
	if !slices.ContainsFunc(kept, isRoute) { // the rules are in Go too
		kept = slices.DeleteFunc(kept, func(e routefile.Entry) bool { return isRule(e) || nameOf(e) == "routeConfiguration" })
	}
	o, err := m.asFiles(kept)
	if len(kept) == 0 { // a runner is given a folder or a file
		o.Files[o.freeName(m.Routes[0])] = []byte("# The routes are in routes.go. More can be added here.\n[]\n")
	}
	o.Notes = append(o.Notes, notes...)
	body := strings.Join(slices.Concat(g.rules, routes), "\n\n")
	names := identifiers(body)
	for _, method := range []string{"Fill", "Endpoint"} {
		if helper := strings.ToLower(method); names[helper] {
			body = fmt.Sprintf("%s := func(text string) string {\ntext, missing := project.%s(text)\nerr = errors.Join(err, missing)\nreturn text\n}\n", helper, method) + body
		}
	}
	return o, errors.Join(err, m.addProgram(o, "Routes: routes,\n"),
		o.addSource("routes.go", "// routes gets the project for its properties.\nfunc routes(project yaml.Project) (all []route.Definition, err error) {\n"+body+"\nreturn all, err\n}\n"))
}

// addProgram adds main, with these fields in its runner, and the functions to fill in.
func (m *Migration) addProgram(o Output, fields string) error {
	var declarations []string
	for _, r := range []struct {
		role
		kind string
	}{{asProcessor, "route.Processor"}, {asExpression, "route.Expression"}, {asStrategy, "processors.Strategy"}} {
		named := ""
		for _, f := range m.functions {
			if f.role == r.role {
				named, declarations = named+fmt.Sprintf("%q: %s,\n", f.name, f.adapted()), append(declarations, f.declaration())
			}
		}
		if named != "" {
			fields += fmt.Sprintf("%s: map[string]%s{\n%s},\n", r.role, r.kind, named)
		}
	}
	err := o.addSource("main.go", "// main has the commands of sakia. Try: go run . check .\nfunc main() {\nrunner.Runner{\n"+fields+"}.Main()\n}\n")
	for _, name := range slices.Sorted(maps.Keys(m.java.structs)) {
		declarations = append(declarations, m.java.structs[name])
	}
	if len(m.functions) == 0 {
		return err
	}
	return errors.Join(err, o.addSource("functions.go", strings.Join(declarations, "\n")))
}

// imports has the packages that written code may use, the standard library's first.
var imports = [][]string{
	{"context", "encoding/json", "errors", "log/slog", "time"},
	{"cmd/runner", "dsl", "dsl/lang", "dsl/yaml", "processors", "processors/format", "processors/wiretap", "route"},
}

// addSource adds a file of package main, with the imports that its code uses.
func (o Output) addSource(name, code string) error {
	used := identifiers(code)
	list := ""
	for i, group := range imports {
		for _, path := range group {
			if used[filepath.Base(path)+"."] {
				list += fmt.Sprintf("%q\n", []string{"", "github.com/sakia-go/sakia/"}[i]+path)
			}
		}
		list += "\n"
	}
	if strings.TrimSpace(list) != "" {
		code = "import (\n" + strings.TrimSpace(list) + "\n)\n\n" + code
	}
	source, err := format.Source([]byte("package main\n\n" + code))
	if o.Files[name] = source; err != nil {
		return fmt.Errorf("the Go for %s is not valid, which is a fault of Sakia's: %w", name, err)
	}
	return nil
}

// identifiers has those that code uses. One that a dot follows is there with the dot too.
func identifiers(code string) map[string]bool {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(code)), []byte(code), nil, 0)
	names, last := map[string]bool{}, ""
	for _, kind, text := s.Scan(); kind != token.EOF; _, kind, text = s.Scan() {
		if names[text] = names[text] || kind == token.IDENT; kind == token.PERIOD {
			names[last+"."] = true
		}
		last = text
	}
	return names
}
