package archive_test

import (
	"database/sql"
	"flag"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/archive"
	"github.com/sakia-go/sakia/route/state"
	"github.com/sakia-go/sakia/route/state/postgres"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

var entries = flag.Int("entries", 500_000, "the size of the benchmark's smaller store; the larger has ten times as many")

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var start = time.Date(2026, 4, 7, 0, 0, 0, 0, time.UTC)

// open returns an empty store, and plain SQL on its database.
func open(t testing.TB, database string) (store *archive.Store, execute func(script string)) {
	var s state.Store
	if dir := t.TempDir(); database == "sqlite" {
		s, execute = testenv.Must(sqlite.Open(t.Context(), dir)), func(script string) {
			db := testenv.Must(sql.Open("sqlite", dir+"/state.db"))
			defer db.Close()
			testenv.Must(db.Exec(script))
		}
	} else {
		url := testenv.Postgres(t)
		s, execute = testenv.Must(postgres.Open(t.Context(), url)), func(script string) { testenv.SQL(t, url, script)() }
	}
	t.Cleanup(func() { _ = s.Close() })
	return testenv.Must(archive.Open(s, "audit", "")), execute
}

func onEach(t *testing.T, test func(*testing.T, *archive.Store)) {
	for _, database := range []string{"sqlite", "postgres"} {
		t.Run(database, func(t *testing.T) { s, _ := open(t, database); test(t, s) })
	}
}

// add stores the copies numbered from up to until. Copy n comes n seconds after the start.
func add(t testing.TB, s *archive.Store, from, until int) {
	var rows []state.Row
	for n := from; n < until; n++ {
		ex := route.NewExchange(fmt.Appendf(nil, `{"n":%d}`, n))
		ex.Headers = route.Headers{{Name: "tap_copy_id", Value: fmt.Sprint("C-", n)}, {Name: "tap_original_message_id", Value: fmt.Sprint("M-", n)}}
		row := testenv.Must(s.Row(ex, start.Add(time.Duration(n)*time.Second), false))
		if until-from > 100_000 { // an index takes far less time to fill in order, and no query uses this one
			row.Copy = fmt.Appendf(nil, "%016d", n)
		}
		if rows = append(rows, row); len(rows) == 500 || n == until-1 {
			if err := s.Append(t.Context(), rows); err != nil {
				t.Error(err)
				return
			}
			rows = nil
		}
	}
}

func found(t testing.TB, s *archive.Store, sel archive.Selection) (ids []string) {
	for e, err := range s.Query(t.Context(), sel) {
		testenv.Check(t, err)
		ids = append(ids, e.MessageID)
	}
	return ids
}

func TestRepeatsFromSeveralWritersAreStoredOnce(t *testing.T) {
	onEach(t, func(t *testing.T, s *archive.Store) {
		var writers sync.WaitGroup
		for w := range 4 {
			writers.Go(func() {
				for n := w * 50; n < 450; n += 90 {
					add(t, s, n, min(n+150, 450))
				}
			})
		}
		writers.Wait()
		ids := found(t, s, archive.Selection{})
		if slices.Sort(ids); len(ids) != 450 || len(slices.Compact(ids)) != 450 || testenv.Must(s.Verify(t.Context(), nil)).Last != 450 {
			t.Errorf("the store has %d entries, want 450 that differ", len(ids))
		}
	})
}

func TestMessagesThatOnlyLookAlikeAreNoRepeats(t *testing.T) {
	s, _ := open(t, "sqlite")
	for _, position := range []string{"lab/0/1", "lab/0/2", "lab/0/1"} {
		ex := route.NewExchange([]byte("the same"))
		ex.Origin = route.Origin{Channel: "lab", Position: position, ID: position}
		testenv.Check(t, s.Append(t.Context(), []state.Row{testenv.Must(s.Row(ex, time.Now(), false))}))
	}
	if ids := found(t, s, archive.Selection{Channel: "lab"}); !slices.Equal(ids, []string{"lab/0/1", "lab/0/2"}) {
		t.Errorf("the store has %v", ids)
	}
}

func TestRetentionLeavesAStoreThatVerifiesAndAHoldStopsIt(t *testing.T) {
	onEach(t, func(t *testing.T, s *archive.Store) {
		ctx, now := t.Context(), start.Add(5000*time.Second)
		add(t, s, 0, 5000)
		testenv.Check(t, s.Hold(ctx, "legal", "a lawsuit"))
		if removed := testenv.Must(s.Expire(ctx, now, 500*time.Second)); removed != 0 {
			t.Errorf("%d entries were removed under a hold", removed)
		}
		testenv.Check(t, s.Hold(ctx, "legal", ""))
		removed, ids := testenv.Must(s.Expire(ctx, now, 500*time.Second)), found(t, s, archive.Selection{})
		if report := testenv.Must(s.Verify(ctx, nil)); removed != 4500 || len(ids) != 500 || ids[0] != "M-4500" || report.First != 4501 {
			t.Errorf("%d were removed and %d are left, from %s on: %+v", removed, len(ids), ids[0], report)
		}
		if ids := found(t, s, archive.Selection{Since: now.Add(-3 * time.Second), Until: now.Add(-time.Second)}); !slices.Equal(ids, []string{"M-4997", "M-4998"}) {
			t.Errorf("two seconds have %v", ids)
		}
	})
}

// BenchmarkQuery asks a store and one of ten times its size in turn, and reports the ratio of their times.
func BenchmarkQuery(b *testing.B) {
	second := func(n int) time.Time { return start.Add(time.Duration(n) * time.Second) }
	for _, database := range []string{"sqlite", "postgres"} {
		b.Run(database, func(b *testing.B) {
			sizes, stores := []int{*entries, 10 * *entries}, make([]*archive.Store, 2)
			for i, size := range sizes {
				var execute func(string)
				stores[i], execute = open(b, database)
				execute("DROP INDEX sakia_messages_by_id") // and made again at the end, which saves most of the filling
				add(b, stores[i], 0, size)
				execute("CREATE INDEX sakia_messages_by_id ON sakia_messages (message_id)")
			}
			for want, around := range map[int]func(int) archive.Selection{
				3600: func(n int) archive.Selection { return archive.Selection{Since: second(n), Until: second(n + 3600)} },
				1:    func(n int) archive.Selection { return archive.Selection{MessageID: fmt.Sprint("M-", n)} },
			} {
				b.Run(map[int]string{3600: "hour", 1: "id"}[want], func(b *testing.B) {
					var spent [2]time.Duration
					for n := 0; b.Loop(); n += 1_000_003 {
						for i, s := range stores {
							began := time.Now()
							if got := len(found(b, s, around(n%(sizes[i]-3600)))); got != want {
								b.Fatalf("%d entries, want %d", got, want)
							}
							spent[i] += time.Since(began)
						}
					}
					b.ReportMetric(spent[0].Seconds()*1000/float64(b.N), "ms/small")
					b.ReportMetric(float64(spent[1])/float64(spent[0]), "large/small")
				})
			}
		})
	}
}
