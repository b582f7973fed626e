package bench

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sakia-go/sakia/internal/testenv"
)

var traced = flag.Int("traced", 5_000_000, "the `entries` of BenchmarkTrace's larger store; the smaller has a tenth")

const traceKeys = "keys: {order: {expr: body.order}, patient: {expr: body.patientId}}"

// A clinic is a state layer that the runner fills through a tap, so that it has the tap's trail as well as the store.
type clinic struct {
	b      *testing.B
	state  string
	routes string
	size   int
}

func newClinic(b *testing.B, database, tap string) *clinic {
	c := &clinic{b: b, state: b.TempDir(), routes: b.TempDir() + "/routes.yaml"}
	testenv.BuildRunner(b) // before anything is timed
	if database == "postgres" {
		c.state = testenv.Postgres(b)
	}
	testenv.Check(b, os.WriteFile(c.routes, []byte(`- from: {uri: "stream:in", steps: [wireTap: {uri: "store:audit", `+tap+`}, to: "log:emr?level=OFF"]}`), 0o600))
	return c
}

func (c *clinic) try(input string, args ...string) ([]byte, error) {
	cmd := exec.Command(testenv.BuildRunner(c.b), append(args, "--state", c.state)...)
	cmd.Stdin, cmd.Env = strings.NewReader(input), append(os.Environ(), "SAKIA_KEY=a key for the benchmark")
	return cmd.CombinedOutput()
}

func (c *clinic) sakia(input string, args ...string) string {
	out, err := c.try(input, args...)
	if err != nil {
		c.b.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

// fill adds results of 300 bytes, ten for each patient and far apart, and returns how long the runner has taken.
func (c *clinic) fill(count, patients int) (spent time.Duration) {
	for ; count > 0; count -= 500_000 {
		var lines strings.Builder
		some := min(count, 500_000)
		for range some {
			c.size++
			fmt.Fprintf(&lines, `{"order":%d,"patientId":"MRN-%d","status":"final","result":[%s1]}`+"\n", c.size, c.size%patients, strings.Repeat(`{"code":"2951-2","value":139,"unit":"mmol/L"},`, 5))
		}
		began := time.Now()
		if out := c.sakia(lines.String(), "run", c.routes, "--max-messages", fmt.Sprint(some), "--shutdown-timeout", "10m"); !strings.Contains(out, fmt.Sprintf(`"delivered":%d,`, some)) {
			c.b.Fatal(out)
		}
		spent += time.Since(began)
	}
	return spent
}

// BenchmarkTrace runs sakia trace on a small store and a large one in turn, and times the whole command. Run it with -benchtime 20x.
func BenchmarkTrace(b *testing.B) {
	for _, database := range []string{"sqlite", "postgres"} {
		b.Run(database, func(b *testing.B) {
			sizes, clinics := []int{*traced / 10, *traced}, make([]*clinic, 2)
			for i, size := range sizes {
				clinics[i] = newClinic(b, database, "delivery: block, "+traceKeys)
				clinics[i].fill(size, size/10)
			}
			for key, entries := range map[string]int{"order=": 1, "patient=MRN-": 10} {
				b.Run(strings.Split(key, "=")[0], func(b *testing.B) {
					var spent, worst [2]time.Duration
					for n := 1; b.Loop(); n += 1_000_003 {
						for i, c := range clinics {
							began := time.Now()
							if out := c.sakia("", "trace", fmt.Sprint(key, 1+n%(sizes[i]/entries-1))); strings.Count(out, " stored ") != entries || strings.Count(out, " received ") != entries {
								b.Fatal(out)
							}
							spent[i], worst[i] = spent[i]+time.Since(began), max(worst[i], time.Since(began))
						}
					}
					b.ReportMetric(spent[0].Seconds()*1000/float64(b.N), "ms/small")
					b.ReportMetric(spent[1].Seconds()*1000/float64(b.N), "ms/large")
					b.ReportMetric(worst[1].Seconds()*1000, "ms/worst-large")
					b.ReportMetric(float64(spent[1])/float64(spent[0]), "large/small")
				})
			}
		})
	}
}

// BenchmarkKeyedRoute takes 50,000 results through a durable, redacting tap into a store, with two keys and without, in turn. Its
// ratio has all that keys cost: their expressions, the index and the trail. Run it with -benchtime 5x.
func BenchmarkKeyedRoute(b *testing.B) {
	for _, database := range []string{"sqlite", "postgres"} {
		b.Run(database, func(b *testing.B) {
			const count, tap = 50_000, "delivery: durable, redact: phi"
			clinics := []*clinic{newClinic(b, database, tap), newClinic(b, database, tap+", "+traceKeys)}
			var spent [2]time.Duration
			for b.Loop() {
				for i, c := range clinics {
					spent[i] += c.fill(count, count)
				}
			}
			b.ReportMetric(count*float64(b.N)/spent[0].Seconds(), "plain/s")
			b.ReportMetric(float64(spent[1])/float64(spent[0]), "keyed/plain")
		})
	}
}

// BenchmarkErase erases people from a store of 500,000 entries. Meanwhile another program traces a message each second, which writes
// to the audit log, and tries again if SQLite is locked. Its longest wait is how long an erasure holds up the routes. Run it with
// -benchtime 3x.
func BenchmarkErase(b *testing.B) {
	for _, database := range []string{"sqlite", "postgres"} {
		b.Run(database, func(b *testing.B) {
			c := newClinic(b, database, "delivery: block, "+traceKeys)
			c.fill(*traced/10, *traced/100)
			var longest time.Duration
			var refused int
			var writer sync.WaitGroup
			ctx, stop := context.WithCancel(b.Context())
			defer writer.Wait()
			defer stop()
			writer.Go(func() {
				for tick := time.Tick(time.Second); ctx.Err() == nil; <-tick {
					began := time.Now()
					out, err := c.try("", "trace", "order=1")
					for ; err != nil && strings.Contains(string(out), "database is locked"); refused++ {
						out, err = c.try("", "trace", "order=1")
					}
					if err != nil {
						b.Errorf("%v: %s", err, out)
					}
					longest = max(longest, time.Since(began))
				}
			})
			for n := 2; b.Loop(); n++ {
				if out := c.sakia("", "subject", "erase", fmt.Sprint("patient=MRN-", *traced/100-n), "--reason", "a benchmark", "--yes"); !regexp.MustCompile(`store:audit +10 +erased`).MatchString(out) {
					b.Fatal(out)
				}
			}
			stop()
			writer.Wait()
			b.ReportMetric(longest.Seconds(), "s/longest-write")
			b.ReportMetric(float64(refused)/float64(b.N), "refusals/op")
		})
	}
}
