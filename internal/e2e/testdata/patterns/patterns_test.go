// Package patterns runs the examples of docs/patterns.md. A test in package e2e adds the file that has them.
package patterns

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/dsl/yaml"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

type example struct {
	name   string
	routes []route.Definition
	yaml   string
	in     []string
	want   map[string][]string
}

var out = dsl.Steps().To("mock:out")

func routes(all ...route.Definition) []route.Definition { return all }

func TestExamples(t *testing.T) {
	double := dsl.JSON(func(_ context.Context, n int) (int, error) { return 2 * n, nil })
	for _, e := range examples {
		t.Run(e.name+"/Go", func(t *testing.T) { e.run(t, e.routes) })
		t.Run(e.name+"/YAML", func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "routes.yaml")
			testenv.Check(t, os.WriteFile(path, []byte(e.yaml), 0o600))
			project, err := yaml.Load(yaml.Config{Processors: map[string]route.Processor{"double": double}}, path)
			testenv.Check(t, err)
			e.run(t, project.Routes)
		})
	}
}

func (e example) run(t *testing.T, routes []route.Definition) {
	store := testenv.Must(sqlite.Open(t.Context(), t.TempDir()))
	defer store.Close()
	h := routetest.New(t, route.WithState(store)).Start(routes...)
	for _, body := range e.in {
		h.Send("direct:in", body)
	}
	testenv.Check(t, h.Stop())
	for name, bodies := range e.want {
		h.Mock("mock:" + name).ExpectBodies(bodies...)
	}
}
