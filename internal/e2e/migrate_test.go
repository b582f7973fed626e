package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
)

// Linking takes seconds, so the programs become one, whose first argument chooses among them.
func TestTheGoThatMigrateWritesCompilesAndGivesCamelsResults(t *testing.T) {
	t.Parallel()
	in, out := t.TempDir(), t.TempDir()
	testenv.Check(t, os.CopyFS(filepath.Join(in, "shop"), os.DirFS(testenv.Root("cmd/runner/testdata/shop"))))
	names := []string{"shop"}
	for _, file := range testenv.Must(filepath.Glob(testenv.Root("cmd/runner/testdata/camel/*/route.xml"))) {
		names = append(names, filepath.Base(testenv.XMLCase(t, filepath.Dir(file), in)))
	}
	testenv.Run(t, out, nil, testenv.BuildRunner(t), "migrate", in, "--go", out)

	const home = "internal/e2e/migrated" // where the overlay has the files
	overlay, mains := map[string]string{}, ""
	add := func(name, file, code string) {
		testenv.Check(t, os.WriteFile(file, []byte(code), 0o600))
		overlay[testenv.Root(home, name)] = file
	}
	for i, name := range names {
		numbered := strings.NewReplacer("func main(", fmt.Sprint("func main", i, "("), "func routes(", fmt.Sprint("func routes", i, "("), " routes,", fmt.Sprint(" routes", i, ","))
		for _, file := range testenv.Must(filepath.Glob(filepath.Join(out, name, "*.go"))) {
			add(fmt.Sprint("p", i, filepath.Base(file)), file, numbered.Replace(string(testenv.Must(os.ReadFile(file)))))
		}
		mains += fmt.Sprintf("%q: main%d,\n", name, i)
	}
	add("main.go", filepath.Join(out, "main.go"), "package main\nimport \"os\"\nfunc main() {\nos.Args = os.Args[1:]\nmap[string]func(){\n"+mains+"}[os.Args[0]]()\n}")
	testenv.Check(t, os.WriteFile(filepath.Join(out, "overlay.json"), testenv.Must(json.Marshal(map[string]map[string]string{"Replace": overlay})), 0o600))
	program := filepath.Join(out, "program")
	testenv.Run(t, testenv.Root(), nil, "go", "build", "-overlay", filepath.Join(out, "overlay.json"), "-ldflags=-s -w", "-o", program, "./"+home)
	for _, name := range names[1:] {
		testenv.Run(t, out, nil, program, name, "test", name)
	}
}
