package file_test

import (
	"os"
	"testing"
	"testing/synctest"

	"github.com/sakia-go/sakia/components/file"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

func TestAnIdempotentSourceLeavesARepeatWhereItIs(t *testing.T) {
	for options, want := range map[string][]string{
		"idempotent=true":                                   {"1"},
		"idempotent=true&noop=true":                         {"1"},
		"idempotentKey=${file:name}-${file:size}":           {"1", "12"},
		"idempotentKey=${file:name}-${file:size}&noop=true": {"1", "12"},
		"idempotent=false&noop=true&delay=2s":               {"1", "1", "1", "12", "12"},
	} {
		onBench(t, func(b bench) {
			b.write("a.csv", "1", 0)
			b.Start(dsl.From("file:" + b.dir + "?" + options).To("mock:out"))
			b.poll()
			b.write("a.csv", "12", os.O_TRUNC)
			b.poll()
			b.Mock("mock:out").ExpectBodies(want...)
			if _, err := os.Stat(b.path("a.csv")); len(want) == 1 && err != nil {
				t.Errorf("%s: %v", options, err)
			}
		})
	}
}

func TestKeysInARepositoryOutlastARestart(t *testing.T) {
	dir, state := t.TempDir(), t.TempDir()
	for _, name := range []string{"a", "b"} {
		synctest.Test(t, func(t *testing.T) {
			store := testenv.Must(sqlite.Open(t.Context(), state))
			defer store.Close()
			b := bench{t: t, dir: dir, Harness: routetest.New(t, route.With(file.New()), route.WithState(store))}
			b.write(name, name, 0)
			b.Start(dsl.From("file:" + dir + "?noop=true&idempotentRepository=seen").To("mock:out"))
			b.poll()
			b.Mock("mock:out").ExpectBodies(name)
			testenv.Check(t, b.Stop())
		})
	}
}

func TestALookTakesOnlySoManyFiles(t *testing.T) {
	onBench(t, func(b bench) {
		for _, name := range []string{"c", "b", "a"} {
			b.write(name, name, 0)
		}
		b.Start(dsl.From("file:" + b.dir + "?maxMessagesPerPoll=2&delay=1h&initialDelay=6s").To("mock:out"))
		b.poll()
		b.Mock("mock:out").ExpectBodies()
		b.poll()
		b.Mock("mock:out").ExpectBodies("a", "b")
	})
}
