package runner

import (
	"context"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/spf13/cobra"
	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/components/mock"
	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/deploy"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/route"
)

// described returns a route file whose routes have changed, and do the same.
func described(t *testing.T, file, description string) deploy.Text {
	var document yaml.Node
	testenv.Check(t, yaml.Unmarshal([]byte(testenv.Must(textio.ReadFile(file))), &document))
	for _, item := range routefile.Items(document.Content[0]) {
		for key, value := range routefile.Pairs(item) {
			if slices.Contains([]string{"route", "from"}, key.Value) {
				routefile.Take(value, "description")
				value.Content = append(value.Content, routefile.Text(value, "description"), routefile.Text(value, description))
			}
		}
	}
	return deploy.Text{File: file, Text: string(testenv.Must(yaml.Marshal(&document)))}
}

// unsteady matches what depends on the time or on chance, and a send that changes a saga, which a shadow does not make.
var unsteady = regexp.MustCompile(`(?i)random|sample|throttle|circuitBreaker|delay|timeout|interval|date:|uuid|parallel|threads|timer|"?saga:\w`)

// Each of Camel's cases is deployed over itself and then shadowed by itself. It must still give Camel's results, and no difference.
func TestEveryPatternCanBeReplacedAndShadowed(t *testing.T) {
	for _, file := range testenv.Must(filepath.Glob("testdata/camel/*/route.yaml")) {
		if unsteady.MatchString(testenv.Must(textio.ReadFile(file))) {
			continue
		}
		t.Run(filepath.Base(filepath.Dir(file)), func(t *testing.T) {
			t.Parallel()
			c, cmd, store := testenv.Must(readCase(filepath.Dir(file), false, false)), &cobra.Command{}, testenv.Must(newScratch())
			cmd.SetErr(io.Discard)
			defer store.remove()
			var mu sync.Mutex
			got := outcome{Mocks: map[string][]message{}}
			l := loading{preset: c.set, Runner: Runner{Components: []route.Component{mock.New(func(_ context.Context, name string, ex *route.Exchange) error {
				mu.Lock()
				defer mu.Unlock()
				got.Mocks[name] = append(got.Mocks[name], messageOf(ex))
				return nil
			})}}}
			engine, project, err := l.load(cmd, c.routes, testKey, store.options...)
			testenv.Check(t, err)
			routes := deploy.New(deploy.Config{Engine: engine, Files: filesOf(project), Sandbox: func(routes []route.Definition, _ []byte) (*route.Engine, func(), error) {
				return sandbox(routes, route.Internal(private.Key).Sandbox(engine))
			}})
			ctx, stop := context.WithCancel(t.Context())
			testenv.Check(t, store.open(ctx))
			testenv.Check(t, routes.Restore(ctx, &store.stateLayer))
			var running sync.WaitGroup
			defer running.Wait()
			defer stop()
			running.Go(func() { _ = engine.Run(ctx) })
			running.Go(func() { routes.Follow(ctx) })
			<-engine.Ready()

			if r, err := routes.Deploy(ctx, "test", deploy.Text{File: file, Text: testenv.Must(textio.ReadFile(file))}, deploy.Terms{}); err != nil || r.Versions != nil {
				t.Fatalf("the file as it is: %v, %v", r, err)
			} else if r, err = routes.Deploy(ctx, "test", described(t, file, "one"), deploy.Terms{}); err != nil || r.Replaced == nil || r.Added != nil {
				t.Fatalf("the new version: %v, %v", r, err)
			}
			testenv.Must(routes.Shadow(ctx, "test", deploy.Shadowing{Text: described(t, file, "two"), Redact: redact.PHI(testenv.Must(testKey())), For: time.Minute}))
			got.Results = testenv.Must(send(ctx, engine, c.inputs))
			_ = backoff.Sleep(ctx, c.settle)
			testenv.Eventually(t, "the results", func() bool { mu.Lock(); defer mu.Unlock(); return c.want.compare(got) == nil })
			var r deploy.Report
			testenv.Eventually(t, "the shadow", func() bool {
				r = testenv.Must(routes.Report())
				return r.Same+r.Different+r.NotCompared >= int64(len(c.inputs))
			})
			if r.Different+r.Later.Different+r.NotCompared+r.Later.NotCompared > 0 {
				t.Errorf("%v; %v; %+v", r.Counts, r.Reasons, r.Differences)
			}
		})
	}
}
