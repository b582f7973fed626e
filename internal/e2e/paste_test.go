package e2e

import (
	"fmt"
	"go/ast"
	"go/doc"
	"go/format"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
)

// newModule returns the folder of a module with these files, which needs Sakia as the README says.
func newModule(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		testenv.Check(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o750))
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	testenv.Run(t, dir, nil, "go", "mod", "init", "example.com/own")
	testenv.Run(t, dir, nil, "go", "mod", "edit", "-require", module+"@v0.0.0", "-replace", module+"="+testenv.Root())
	testenv.Run(t, dir, nil, "go", "mod", "tidy")
	return dir
}

// Each example is taken as the documentation shows it. They become packages of one program, since a link for each would be slow.
func TestTheExamplesRunInAModuleOfTheirOwn(t *testing.T) {
	t.Parallel()
	var all []*doc.Example
	files, imports, calls := map[string]string{}, "", ""
	for _, pkg := range []string{"route", "route/routetest", "processors/wiretap", "processors/redact", "dsl"} {
		set, before := token.NewFileSet(), len(all)
		for _, path := range testenv.Must(filepath.Glob(testenv.Root(pkg, "*_test.go"))) {
			for _, e := range doc.Examples(testenv.Must(parser.ParseFile(set, path, nil, parser.ParseComments))) {
				isHelper := func(d ast.Decl) bool {
					f, isFunc := d.(*ast.FuncDecl)
					return isFunc && f.Name.Name != "main" || !isFunc && d.(*ast.GenDecl).Tok != token.IMPORT
				}
				if e.Play == nil || slices.ContainsFunc(e.Play.Decls, isHelper) || e.Output == "" {
					t.Fatalf("%s: Example%s needs more than its own text, or has no output", pkg, e.Name)
				}
				var text strings.Builder
				testenv.Check(t, format.Node(&text, set, e.Play))
				name := fmt.Sprint("e", len(all))
				files[name+"/main.go"] = strings.NewReplacer("package main", "package "+name, "func main()", "func Main()").Replace(text.String())
				imports, calls, all = imports+`import "example.com/own/`+name+"\"\n", calls+name+".Main(); fmt.Print(\"\\f\")\n", append(all, e)
			}
		}
		if len(all) == before {
			t.Errorf("%s has no example", pkg)
		}
	}
	files["main.go"] = "package main\nimport \"fmt\"\n" + imports + "func main() {\n" + calls + "}"
	dir := newModule(t, files)
	testenv.Run(t, dir, nil, "go", "build", "-o", "examples")
	outputs := strings.Split(testenv.Run(t, dir, nil, testenv.Tool(t, "bash"), "-c", "./examples 2>log || cat log"), "\f")
	for i, e := range all {
		got, want := strings.Split(outputs[min(i, len(outputs)-1)], "\n"), strings.Split(e.Output, "\n")
		if e.Unordered {
			slices.Sort(got)
			slices.Sort(want)
		}
		if !slices.Equal(got, want) {
			t.Errorf("Example%s has printed %q, want %q", e.Name, got, want)
		}
	}
}
