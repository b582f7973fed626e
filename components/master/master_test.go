package master_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/sakia-go/sakia/components/file"
	"github.com/sakia-go/sakia/components/master"
	"github.com/sakia-go/sakia/components/timer"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
	"github.com/sakia-go/sakia/route/state/postgres"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func instance(t *testing.T, database, source string) *routetest.Harness {
	store := testenv.Must(postgres.Open(t.Context(), database))
	t.Cleanup(func() { _ = store.Close() })
	return routetest.New(t, route.WithState(store), route.With(master.New(), file.New(), timer.New())).Start(dsl.From(source).To("mock:out"))
}

func TestOneInstanceReadsAFolderAndAnotherTakesOver(t *testing.T) {
	database, dir := testenv.Postgres(t), t.TempDir()
	source := "master:inbox:file:" + dir + "?delay=10"
	leader, standby := instance(t, database, source), instance(t, database, source)
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "a"), []byte("a"), 0o600))
	leader.Mock("mock:out").ExpectBodies("a")
	if !standby.Engine.Health().Ready {
		t.Errorf("an instance that stands by is unready: %+v", standby.Engine.Health())
	}
	testenv.Check(t, leader.Stop())
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "b"), []byte("b"), 0o600))
	standby.Mock("mock:out").ExpectBodies("b")
}

func TestALeaderThatIsCutOffStopsBeforeTheNextStarts(t *testing.T) {
	const source = "master:clock:timer:tick?delay=0&period=20"
	database := testenv.Postgres(t)
	u := testenv.Must(url.Parse(database))
	proxy := testenv.NewProxy(t, "127.0.0.1:0", u.Host)
	u.Host = proxy.Address
	leader, standby := instance(t, u.String(), source), instance(t, database, source)
	leader.Mock("mock:out").Await(1)
	proxy.Set(testenv.Stalled)
	standby.Mock("mock:out").Await(1)
	before := len(leader.Mock("mock:out").Await(0))
	proxy.Set(testenv.Clear)
	standby.Mock("mock:out").Await(100)
	if after := len(leader.Mock("mock:out").Await(0)); after != before {
		t.Errorf("the old leader had %d ticks after the new one's first", after-before)
	}
}

func TestMistakes(t *testing.T) {
	for uri, want := range map[string]string{
		"master:timer":               "write master:NAME:URI",
		"master:a:timer:t":           "needs a state layer",
		"master:a:timer:t?peroid=1s": `did you mean "period"`,
		"master:a:direct:in":         "reads nothing from outside",
	} {
		if err := routetest.New(t, route.With(master.New(), timer.New())).Engine.Add(dsl.From(uri).To("mock:out")); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: Add() = %v, want %q", uri, err, want)
		}
	}
}
