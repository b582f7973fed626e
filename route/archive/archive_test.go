package archive_test

import (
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

var entries = flag.Int("entries", 5_000_000, "the size of the benchmark's larger store; the smaller has 100,000")

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var start = time.Date(2026, 4, 7, 0, 0, 0, 0, time.UTC)

// open returns an empty store.
func open(t testing.TB, database string) *archive.Store {
	var s state.Store
	if database == "sqlite" {
		s = testenv.Must(sqlite.Open(t.Context(), t.TempDir()))
	} else {
		s = testenv.Must(postgres.Open(t.Context(), testenv.Postgres(t)))
	}
	t.Cleanup(func() { _ = s.Close() })
	return testenv.Must(archive.Open(s, "audit", ""))
}

func onEach(t *testing.T, test func(*testing.T, *archive.Store)) {
	for _, database := range []string{"sqlite", "postgres"} {
		t.Run(database, func(t *testing.T) { test(t, open(t, database)) })
	}
}

// add stores the copies numbered from up to until. Copy n comes n seconds after the start.
func add(t testing.TB, s *archive.Store, from, until int) { addWith(t, s, from, until, false) }

func addWith(t testing.TB, s *archive.Store, from, until int, keys bool) {
	var rows []state.Row
	for n := from; n < until; n++ {
		ex := route.NewExchange(fmt.Appendf(nil, `{"n":%d}`, n))
		ex.Headers = route.Headers{{Name: "tap_copy_id", Value: fmt.Sprint("C-", n)}, {Name: "tap_original_message_id", Value: fmt.Sprint("M-", n)}}
		if keys {
			ex.Headers.Add("tap_keys", fmt.Sprintf("order=%d&patient=HASH-%016x", n, n%50_000))
		}
		row := testenv.Must(s.Row(ex, start.Add(time.Duration(n)*time.Second), false))
		if rows = append(rows, row); len(rows) == 2000 || n == until-1 {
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

// SQLite moves a part of its recent hashes to the older ones with every 512th entry.
func TestOldAndRecentEntriesAreFoundAndNotRepeated(t *testing.T) {
	const count = 3000
	s := open(t, "sqlite")
	add(t, s, 0, count)
	add(t, s, 0, count)
	for n := range count {
		if id := fmt.Sprint("M-", n); !slices.Equal(found(t, s, archive.Selection{MessageID: id}), []string{id}) {
			t.Fatalf("%s is not found once", id)
		}
	}
	testenv.Must(s.Expire(t.Context(), start.Add(count*time.Second), 0))
	add(t, s, 0, count)
	if n := len(found(t, s, archive.Selection{})); n != count {
		t.Errorf("%d entries after those that had expired came again, want %d", n, count)
	}
}

func TestMessagesThatOnlyLookAlikeAreNoRepeats(t *testing.T) {
	s := open(t, "sqlite")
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

// BenchmarkGrowth asks a small store and a large one in turn, and then writes to them in turn. It reports the ratio of
// their times. Run it with -benchtime 20x, which adds 40,000 entries.
func BenchmarkGrowth(b *testing.B) {
	second := func(n int) time.Time { return start.Add(time.Duration(n) * time.Second) }
	for _, database := range []string{"sqlite", "postgres"} {
		b.Run(database, func(b *testing.B) {
			sizes, stores := []int{100_000, *entries}, make([]*archive.Store, 2)
			for i, size := range sizes {
				stores[i] = open(b, database)
				add(b, stores[i], 0, size)
			}
			compare := func(name string, job func(b *testing.B, store, somewhere int)) {
				b.Run(name, func(b *testing.B) {
					var spent [2]time.Duration
					for n := 0; b.Loop(); n += 1_000_003 {
						for i := range stores {
							began := time.Now()
							job(b, i, n%(sizes[i]-3600))
							spent[i] += time.Since(began)
						}
					}
					b.ReportMetric(spent[0].Seconds()*1000/float64(b.N), "ms/small")
					b.ReportMetric(float64(spent[1])/float64(spent[0]), "large/small")
				})
			}
			ask := func(b *testing.B, store, want int, sel archive.Selection) {
				if got := len(found(b, stores[store], sel)); got != want {
					b.Fatalf("%d entries, want %d", got, want)
				}
			}
			compare("hour", func(b *testing.B, i, n int) {
				ask(b, i, 3600, archive.Selection{Since: second(n), Until: second(n + 3600)})
			})
			compare("id", func(b *testing.B, i, n int) { ask(b, i, 1, archive.Selection{MessageID: fmt.Sprint("M-", n)}) })
			compare("write", func(b *testing.B, i, _ int) { add(b, stores[i], sizes[i], sizes[i]+2000); sizes[i] += 2000 })
		})
	}
}

// BenchmarkKeys writes 2,000 entries with two keys and as many without, in turn, to stores that start with 500,000. Run it with
// -benchtime 100x, so that the index is sorted a few times too.
func BenchmarkKeys(b *testing.B) {
	for _, database := range []string{"sqlite", "postgres"} {
		b.Run(database, func(b *testing.B) {
			size, stores := 500_000, []*archive.Store{open(b, database), open(b, database)}
			for i, s := range stores {
				addWith(b, s, 0, size, i == 1)
			}
			var spent [2]time.Duration
			for ; b.Loop(); size += 2000 {
				for i, s := range stores {
					began := time.Now()
					addWith(b, s, size, size+2000, i == 1)
					spent[i] += time.Since(began)
				}
			}
			b.ReportMetric(spent[0].Seconds()*1000/float64(b.N), "ms/plain")
			b.ReportMetric(float64(spent[1])/float64(spent[0]), "keyed/plain")
		})
	}
}
