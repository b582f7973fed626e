package state_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route/state"
	"github.com/sakia-go/sakia/route/state/postgres"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// onEach runs a test on both implementations. Each call of open opens the same store.
func onEach(t *testing.T, test func(t *testing.T, open func() state.Store)) {
	run := func(t *testing.T, open func() (state.Store, error)) {
		test(t, func() state.Store {
			s, err := open()
			testenv.Check(t, err)
			t.Cleanup(func() { _ = s.Close() })
			return s
		})
	}
	t.Run("sqlite", func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "a folder?with#odd%20marks")
		run(t, func() (state.Store, error) { return sqlite.Open(t.Context(), dir) })
	})
	t.Run("postgres", func(t *testing.T) {
		url := testenv.Postgres(t)
		run(t, func() (state.Store, error) { return postgres.Open(t.Context(), url) })
	})
}

func add(l state.List, data ...string) state.Addition {
	a := state.Addition{List: l}
	for _, d := range data {
		a.Entries = append(a.Entries, state.Entry{Count: 2, Data: []byte(d)})
	}
	return a
}

func TestListsKeepTheirOrderAndTotals(t *testing.T) {
	onEach(t, func(t *testing.T, open func() state.Store) {
		s, ctx := open(), t.Context()
		a, b := state.List{Kind: "k", Name: "n'; --", Part: "\x00\xff"}, state.List{Kind: "k", Name: "other"}
		testenv.Check(t, s.Write(ctx, state.Batch{Append: []state.Addition{add(a, "one", "two"), add(b, ""), add(a, "three")}}))
		testenv.Check(t, s.Close())
		s = open()
		read := func(after int64, maxBytes int) (entries []state.Entry, text string) {
			entries = testenv.Must(s.Read(ctx, a, after, maxBytes))
			for _, e := range entries {
				text += string(e.Data) + " "
			}
			return entries, text
		}
		all, _ := read(0, 100)
		for maxBytes, want := range map[int]string{0: "one ", 6: "one two ", 10: "one two ", 11: "one two three "} {
			if _, got := read(0, maxBytes); got != want {
				t.Errorf("Read(%d bytes) = %q, want %q", maxBytes, got, want)
			}
		}

		testenv.Check(t, s.Write(ctx, state.Batch{Remove: []state.Removal{{List: a, Through: all[1].Seq}}}))
		want := []state.Summary{{List: b, First: all[1].Seq + 1, Count: 2}, {List: a, First: all[2].Seq, Count: 2, Bytes: 5}}
		if got := testenv.Must(s.Lists(ctx, "k", "")); !reflect.DeepEqual(got, want) {
			t.Errorf("Lists() = %+v, want %+v", got, want)
		}
		testenv.Check(t, s.Write(ctx, state.Batch{Remove: []state.Removal{{List: a, Through: all[2].Seq}}}))
		if got := testenv.Must(s.Lists(ctx, "k", a.Name)); got != nil {
			t.Errorf("an empty list is still there: %+v", got)
		}
		testenv.Check(t, s.Write(ctx, state.Batch{Append: []state.Addition{add(a, "four")}}))
		if _, got := read(all[2].Seq, 100); got != "four " {
			t.Errorf("after the list was empty, a reader that goes on from its place gets %q", got)
		}
	})
}

func TestAReaderSkipsNothingThatWritersAddAtOnce(t *testing.T) {
	onEach(t, func(t *testing.T, open func() state.Store) {
		s, l := open(), state.List{Kind: "k", Name: "n"}
		var writers sync.WaitGroup
		defer writers.Wait()
		for range 4 {
			writers.Go(func() {
				for range 25 {
					if err := s.Write(t.Context(), state.Batch{Append: []state.Addition{add(l, "x")}}); err != nil {
						t.Error(err)
					}
				}
			})
		}
		var after int64
		count := 0
		for done := false; !done; {
			lists := testenv.Must(s.Lists(t.Context(), "k", "n"))
			done = t.Failed() || len(lists) > 0 && lists[0].Count == 200
			for _, e := range testenv.Must(s.Read(t.Context(), l, after, 1000)) {
				after, count = e.Seq, count+1
			}
		}
		if count != 100 {
			t.Errorf("the reader got %d of 100 entries", count)
		}
	})
}

func TestValuesExpireAndCanBeKeptFromReplacement(t *testing.T) {
	onEach(t, func(t *testing.T, open func() state.Store) {
		s, k := open(), state.Key{Space: "s", ID: "\x00id"}
		expect := func(b state.Batch, want []byte) {
			t.Helper()
			testenv.Check(t, s.Write(t.Context(), b))
			if got := testenv.Must(s.Get(t.Context(), k)); !reflect.DeepEqual(got, want) {
				t.Errorf("Get() = %#v, want %#v", got, want)
			}
		}
		put := func(data string, lifetime time.Duration, ifAbsent bool) state.Batch {
			return state.Batch{Put: []state.Value{{Key: k, Data: []byte(data), Lifetime: lifetime, IfAbsent: ifAbsent}}}
		}
		expect(state.Batch{}, nil)
		expect(put("", 0, true), []byte{})
		expect(put("second", 0, true), []byte{})
		expect(put("third", time.Hour, false), []byte("third"))
		expect(state.Batch{Delete: []state.Key{k}}, nil)
		testenv.Check(t, s.Write(t.Context(), put("brief", 50*time.Millisecond, false)))
		testenv.Eventually(t, "the value to expire", func() bool { return testenv.Must(s.Get(t.Context(), k)) == nil })
		expect(put("next", 0, true), []byte("next"))
	})
}

func TestALeaseHasOneHolder(t *testing.T) {
	onEach(t, func(t *testing.T, open func() state.Store) {
		s := open()
		for i, step := range []struct {
			holder string
			term   time.Duration
			want   bool
		}{{"a", time.Hour, true}, {"b", time.Hour, false}, {"b", 0, false}, {"b", time.Hour, false}, {"a", time.Hour, true}, {"a", 0, false}, {"b", time.Hour, true}} {
			if got := testenv.Must(s.Lease(t.Context(), "job", step.holder, step.term)); got != step.want {
				t.Errorf("step %d, %+v, gave %v", i+1, step, got)
			}
		}
	})
}

func TestInstancesMayStartOnAnEmptyDatabaseAtOnce(t *testing.T) {
	url := testenv.Postgres(t)
	var instances sync.WaitGroup
	for range 4 {
		instances.Go(func() {
			s, err := postgres.Open(t.Context(), url)
			if err != nil || s.Close() != nil {
				t.Error(err)
			}
		})
	}
	instances.Wait()
}

func TestALaterSchemaIsRefused(t *testing.T) {
	url := testenv.Postgres(t)
	testenv.Check(t, testenv.Must(postgres.Open(t.Context(), url)).Close())
	testenv.SQL(t, url, "INSERT INTO sakia_schema VALUES (99)")()
	if _, err := postgres.Open(t.Context(), url); !strings.Contains(fmt.Sprint(err), "version 99, from a later Sakia") {
		t.Errorf("Open() = %v", err)
	}
}

func TestOnlyAServerThatIsDownIsWorthWaitingFor(t *testing.T) {
	server := testenv.Need(t, "POSTGRES_URL")
	down := testenv.NewProxy(t, "127.0.0.1:0", "")
	down.Set(testenv.Down)
	for url, want := range map[string]bool{
		"postgres://u:hunter2@" + down.Address + "/db":            true,
		strings.Replace(server, "sakia@", "stranger:hunter2@", 1): false,
		"postgres://u:hunter2/x@" + down.Address + "/db":          false,
	} {
		if _, err := postgres.Open(t.Context(), url); err == nil || errors.Is(err, state.ErrUnreachable) != want || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Open(%s) = %v", url, err)
		}
	}
}

func TestAFolderIsPrivateAndHasOneUser(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	s := testenv.Must(sqlite.Open(t.Context(), dir))
	if _, err := sqlite.Open(t.Context(), dir); !errors.Is(err, state.ErrInUse) {
		t.Errorf("a second Open() = %v", err)
	}
	files := testenv.Must(filepath.Glob(filepath.Join(dir, "*")))
	for _, path := range append(files, dir) {
		if mode := testenv.Must(os.Stat(path)).Mode(); mode.Perm()&0o077 != 0 || len(files) != 4 {
			t.Errorf("%s, one of %d files, has the mode %v", path, len(files), mode)
		}
	}
	testenv.Check(t, errors.Join(testenv.Must(sqlite.Visit(t.Context(), dir)).Close(), s.Close()))
	testenv.Check(t, testenv.Must(sqlite.Open(t.Context(), dir)).Close())
}

func TestNothingIsWrittenToADeletedFile(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	s := testenv.Must(sqlite.Open(t.Context(), dir))
	defer s.Close()
	testenv.Check(t, os.RemoveAll(dir))
	if err := s.Write(t.Context(), state.Batch{Append: []state.Addition{add(state.List{}, "x")}}); !strings.Contains(fmt.Sprint(err), "deleted") {
		t.Errorf("Write() = %v", err)
	}
}

func TestRemovalsGiveTheDiskSpaceBack(t *testing.T) {
	dir, l := t.TempDir(), state.List{Kind: "k"}
	s := testenv.Must(sqlite.Open(t.Context(), dir))
	testenv.Check(t, s.Write(t.Context(), state.Batch{Append: []state.Addition{add(l, strings.Repeat("x", 8<<20))}}))
	testenv.Check(t, errors.Join(s.Write(t.Context(), state.Batch{Remove: []state.Removal{{List: l, Through: 1}}}), s.Close()))
	if size := testenv.Must(os.Stat(filepath.Join(dir, "state.db"))).Size(); size > 1<<20 {
		t.Errorf("the empty store has %d bytes", size)
	}
}

func TestALargeBatchIsWrittenAsItsChangesWouldBeOneByOne(t *testing.T) {
	onEach(t, func(t *testing.T, open func() state.Store) {
		const lists = 70
		s, ctx := open(), t.Context()
		var fill, empty state.Batch
		var ids []string
		for n := range 2 * lists {
			l := state.List{Kind: "k", Name: "n", Part: fmt.Sprint(n % lists)}
			fill.Append = append(fill.Append, add(l, fmt.Sprint(n), "x"))
			fill.Put = append(fill.Put, state.Value{Key: state.Key{Space: "s", ID: fmt.Sprint(n / 2)}, Data: fmt.Append(nil, n), IfAbsent: n%4 == 1})
			if ids = append(ids, fmt.Sprint(n)); n%lists > 1 {
				empty.Remove = append(empty.Remove, state.Removal{List: l, Through: math.MaxInt64})
			}
		}
		testenv.Check(t, s.Write(ctx, fill))
		for n, l := range testenv.Must(s.Lists(ctx, "k", "")) {
			if entries := testenv.Must(s.Read(ctx, l.List, 0, 100)); l.Part != fmt.Sprint(n) || l.Count != 8 || string(entries[2].Data) != fmt.Sprint(n+lists) {
				t.Fatalf("list %d is %+v, with %v", n, l, entries)
			}
		}
		testenv.Check(t, s.Write(ctx, empty))
		left, values := testenv.Must(s.Lists(ctx, "k", "")), testenv.Must(state.GetAll(ctx, s, "s", ids))
		if len(left) != 2 || left[1].Count != 8 || len(values) != lists || string(values["68"])+" "+string(values["69"]) != "136 139" {
			t.Errorf("%d lists are left, and the values are %s", len(left), values)
		}
	})
}
