package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/internal/xmldoc"
)

// BenchmarkPartsGrowth gives the runner's cost for each part of one split, or each line that it sends, at one
// size and at ten times that. Run it with -benchtime 1x.
func BenchmarkPartsGrowth(b *testing.B) {
	runner := testenv.BuildRunner(b)
	split := func(step string, state func(*testing.B) string) func(*testing.B) []string {
		return func(b *testing.B) []string {
			routes := `- from: {uri: "stream:in", steps: [split: {tokenize: ",", steps: [` + step + `]}]}`
			return []string{"run", routeFile(b, routes), "--state", state(b), "--max-messages", "1", "--shutdown-timeout", "10m"}
		}
	}
	const idempotent = `idempotentConsumer: {simple: "${body}", steps: [to: "mock:out"]}`
	const aggregate = `aggregate: {correlationExpression: {simple: "${body}"}, completionTimeout: 1000, forceCompletionOnStop: true,
  aggregationStrategy: "#class:org.apache.camel.processor.aggregate.UseLatestAggregationStrategy", steps: [to: "mock:out"]}`
	for _, job := range []struct {
		name, separator string
		args            func(*testing.B) []string
	}{
		// Its time includes two idle seconds. A source that has ended, as in the next, has every group saved.
		{"aggregate", ",", func(b *testing.B) []string {
			return []string{"run", routeFile(b, `- from: {uri: "file:.?include=parts", steps: [split: {tokenize: ",", steps: [`+aggregate+`]}]}`), "--max-idle", "2s"}
		}},
		{"aggregate-saved", ",", split(aggregate, (*testing.B).TempDir)},
		{"idempotent-SQLite", ",", split(idempotent, (*testing.B).TempDir)},
		{"idempotent-PostgreSQL", ",", split(idempotent, func(b *testing.B) string { return testenv.Postgres(b) })},
		{"send-amqp", "\n", func(b *testing.B) []string {
			return []string{"send", "amqp:queue:" + testenv.NewRabbit(b).Reserve(), "--lines"}
		}},
	} {
		var smaller [2]float64
		for _, size := range []int{4000, 40_000} {
			b.Run(fmt.Sprint(job.name, "/", size), func(b *testing.B) {
				parts := make([]string, size)
				for n := range parts {
					parts[n] = fmt.Sprint("part-", n)
				}
				cmd := exec.Command(runner, job.args(b)...)
				input := strings.Join(parts, job.separator)
				cmd.Dir, cmd.Stdin = b.TempDir(), strings.NewReader(input)
				testenv.Check(b, os.WriteFile(filepath.Join(cmd.Dir, "parts"), []byte(input), 0o600))
				b.ResetTimer()
				if out, err := cmd.CombinedOutput(); err != nil {
					b.Fatalf("%v: %s", err, out)
				}
				cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
				each := [2]float64{b.Elapsed().Seconds() / float64(size), cpu.Seconds() / float64(size)}
				b.ReportMetric(1/each[0], "parts/s")
				b.ReportMetric(1e6*each[1], "CPU-µs/part")
				if smaller[0] > 0 {
					b.ReportMetric(each[0]/smaller[0], "time-ratio")
					b.ReportMetric(each[1]/smaller[1], "CPU-ratio")
				}
				smaller = each
			})
		}
	}
}

// BenchmarkDeepXMLGrowth gives the cost of refusing XML that is nested past the limit.
func BenchmarkDeepXMLGrowth(b *testing.B) {
	for _, depth := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(depth), func(b *testing.B) {
			deep := strings.Repeat("<a>", depth) + strings.Repeat("</a>", depth)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := xmldoc.Parse(deep, 256); err == nil {
					b.Fatal("it was not refused")
				}
			}
		})
	}
}
