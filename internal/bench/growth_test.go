package bench

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

var soak = flag.Duration("soak", 15*time.Minute, "how long the soak lasts")

var discard = route.ProcessorFunc(func(context.Context, *route.Exchange) error { return nil })

func routeFile(b *testing.B, routes string) string {
	path := filepath.Join(b.TempDir(), "routes.yaml")
	testenv.Check(b, os.WriteFile(path, []byte(routes), 0o600))
	return path
}

func start(b *testing.B, routes ...route.Definition) *route.Engine {
	return routetest.New(b, route.WithLogger(slog.New(slog.DiscardHandler))).Start(append(routes, dsl.From("direct:nowhere").Process(discard))...).Engine
}

func sendText(b *testing.B, e *route.Engine, uri, body string) {
	ex := route.NewExchange(nil)
	_ = ex.SetBody(body) // text always can be set
	if err := e.Send(b.Context(), uri, ex); err != nil {
		b.Fatal(err)
	}
}

// BenchmarkTapOnTheMainPath lets the observer work only while the timer is off. What a tap adds is the
// difference from no-tap.
func BenchmarkTapOnTheMainPath(b *testing.B) {
	const burst = 100 // of which the buffer holds even the largest
	for _, size := range []int{1 << 10, 1 << 20} {
		for _, name := range []string{"no-tap", "tap"} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				var gate chan struct{}
				r := dsl.From("direct:in").Process(discard)
				if name == "tap" {
					r = r.WireTap("direct:observer").Copy().End()
				}
				e, body := start(b, r, dsl.From("direct:observer").Process(dsl.Func(func(context.Context, *route.Exchange) error { <-gate; return nil }))), strings.Repeat("x", size)
				b.ReportAllocs()
				b.ResetTimer()
				for n := 0; n < b.N; n += burst {
					gate = make(chan struct{})
					for range min(burst, b.N-n) {
						sendText(b, e, "direct:in", body)
					}
					b.StopTimer()
					close(gate)
					e.Idle(b.Context())
					b.StartTimer()
				}
			})
		}
	}
}

// BenchmarkGrowth gives the cost of a message at one size of something, and at ten times that.
func BenchmarkGrowth(b *testing.B) {
	grow := func(what string, size int, run func(b *testing.B, size int)) {
		for _, size := range []int{size, 10 * size} {
			b.Run(fmt.Sprint(what, "/", size), func(b *testing.B) { b.ReportAllocs(); run(b, size) })
		}
	}
	tapped := func(b *testing.B, routes, taps int) {
		var all []route.Definition
		var uris []string
		for n := range routes {
			uris = append(uris, fmt.Sprint("direct:", n))
			r := dsl.From(uris[n]).Process(discard)
			for range taps {
				r = r.WireTap("direct:nowhere").Copy().End()
			}
			all = append(all, r)
		}
		e := start(b, all...)
		for n := 0; b.Loop(); n++ {
			if sendText(b, e, uris[n%routes], "a body"); n%1000 == 0 {
				e.Idle(b.Context()) // so that no copy is dropped
			}
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*taps), "ns/copy")
	}
	grow("routes", 100, func(b *testing.B, size int) { tapped(b, size, 1) })
	grow("taps", 2, func(b *testing.B, size int) { tapped(b, 1, size) })
	grow("aggregates", 10_000, func(b *testing.B, size int) {
		before := testenv.LiveHeap()
		e := start(b, dsl.From("direct:in").Aggregate(processors.Aggregation{Key: dsl.Expr("body"), Strategy: processors.UseLatest(), Size: dsl.Constant(2)}, dsl.Steps().Process(discard)))
		for n := range size {
			sendText(b, e, "direct:in", fmt.Sprint(n))
		}
		each := float64(testenv.LiveHeap()-before) / float64(size)
		for n := 0; b.Loop(); n++ { // one message closes a group, and the next opens it again
			sendText(b, e, "direct:in", fmt.Sprint(n/2%size))
		}
		b.ReportMetric(each, "B/group")
	})
}

// BenchmarkKafkaGrowth does the same for messages and partitions. Run it with -benchtime 1x.
func BenchmarkKafkaGrowth(b *testing.B) {
	sakia := programs(filepath.Dir(testenv.BuildRunner(b))).sakia("Sakia", "kafka:")
	for _, size := range [][2]int{{6, 60_000}, {6, 600_000}, {60, 600_000}} {
		b.Run(fmt.Sprintf("partitions-%d-messages-%d", size[0], size[1]), func(b *testing.B) { contest(b, onKafka(b, size[0], size[1]), sakia) })
	}
}

// BenchmarkSoak prints the runner's memory and goroutines under a steady load. Run it with -benchtime 1x.
func BenchmarkSoak(b *testing.B) {
	const rate, looks = 2000, 15
	k, address := testenv.NewKafka(b), testenv.FreeAddress()
	source, main, audit := k.Topic(6), k.Topic(6), k.Topic(6)
	p := testenv.Start(b, testenv.BuildRunner(b), "run", "--admin", address, routeFile(b, fmt.Sprintf(`- from: {uri: "kafka:%s", steps: [
    wireTap: {uri: "kafka:%s", redact: phi, delivery: durable}, wireTap: {uri: "mock:figures", fields: [id]}, to: "kafka:%s"]}`, source, audit, main)))
	count, done := rate*int(soak.Seconds()), make(chan struct{})
	go func() { defer close(done); send(b, k, source, rate, count) }()
	fmt.Print("\n| time | messages | resident MiB | goroutines |\n|---|---|---|---|\n")
	for look := range looks {
		<-time.After(*soak / looks)
		fmt.Printf("| %v | %d | %.0f | %.0f |\n", *soak/looks*time.Duration(look+1), k.Count(main), memory(p, "VmRSS"), figure(get("http://"+address+"/metrics"), `\ngo_goroutines `))
	}
	<-done
	testenv.Eventually(b, "every message and copy", func() bool { return k.Count(main) == count && k.Count(audit) == count })
}
