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

// Go converts the project to a custom runner whose routes are calls of the builder. A route that the builder cannot
// express, such as one that uses a Kamelet, is written as YAML next to the Go code.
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
	if !slices.ContainsFunc(kept, isRoute) { // no route remains in YAML to need the rules
		kept = slices.DeleteFunc(kept, func(e routefile.Entry) bool { return isRule(e) || nameOf(e) == "routeConfiguration" })
	}
	o, err := m.asFiles(kept)
	if len(kept) == 0 { // a runner needs at least one route file to load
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
		o.addSource("routes.go", "// routes returns the routes. It uses project to resolve placeholders.\nfunc routes(project yaml.Project) (all []route.Definition, err error) {\n"+body+"\nreturn all, err\n}\n"))
}

// addProgram adds main.go, whose runner.Runner has the given fields, and functions.go with the stubs to fill in.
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
	err := o.addSource("main.go", "// main provides all the commands of sakia. Try: go run . check .\nfunc main() {\nrunner.Runner{\n"+fields+"}.Main()\n}\n")
	for _, name := range slices.Sorted(maps.Keys(m.java.structs)) {
		declarations = append(declarations, m.java.structs[name])
	}
	if len(m.functions) == 0 {
		return err
	}
	return errors.Join(err, o.addSource("functions.go", strings.Join(declarations, "\n")))
}

// imports lists the packages that generated code may use: first the standard library's, then Sakia's.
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
		return fmt.Errorf("the generated Go code for %s is not valid, which is a bug in Sakia: %w", name, err)
	}
	return nil
}

// identifiers returns the set of identifiers in code. An identifier that is followed by a dot is also included with the
// dot, as in "dsl.".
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
