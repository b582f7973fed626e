//go:build linux

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sakia-go/sakia/internal/testenv"
)

// BenchmarkObserverDown takes 1,000,000 messages of 1 KB through one runner with the observer up,
// and then the same through another with the observer down. It fails unless all the copies of the
// second arrive afterwards, once and in order.
func BenchmarkObserverDown(b *testing.B) {
	const count = 1_000_000
	for _, s := range []setup{kafkaSQLite, kafkaPostgres} {
		b.Run(s.name, func(b *testing.B) {
			r := s.rig(b)
			k := r.broker.(*kafka)
			k.Fill(k.in, count, 1000)

			// pass returns the main flow's rate after the first tenth, and the runner's memory at each tenth.
			pass := func(observer testenv.Weather) (rate float64, memory []float64) {
				k.topics = [2]string{k.Topic(6), k.Topic(6)}
				r.write(fmt.Sprintf("- from: {uri: '%s', steps: [wireTap: {uri: 'kafka:%s?brokers=%s', delivery: durable}, to: 'kafka:%s?brokers=%s']}",
					"kafka:"+k.in+"?autoOffsetReset=earliest&groupId="+k.topics[mainPath]+"&brokers="+k.Brokers,
					k.topics[tapPath], k.proxies[tapPath].Address, k.topics[mainPath], k.Brokers))
				k.proxies[tapPath].Set(observer)
				r.start()
				var start time.Time
				for tenth := 1; tenth <= 10; tenth++ {
					testenv.Eventually(b, "the main flow", func() bool { return k.count(mainPath) >= tenth*count/10 })
					if memory = append(memory, residentMiB(r.runners[0])); tenth == 1 {
						start = time.Now()
					}
				}
				return 0.9 * count / time.Since(start).Seconds(), memory
			}
			up, _ := pass(testenv.Clear)
			testenv.Eventually(b, "the spool to drain", r.spoolIsEmpty)
			r.stop(syscall.SIGTERM)
			down, memory := pass(testenv.Down)
			peak, start := r.store.size(), time.Now()
			k.proxies[tapPath].Set(testenv.Clear)
			testenv.Eventually(b, "the spool to drain", r.spoolIsEmpty)
			drain := count / time.Since(start).Seconds()
			testenv.Eventually(b, "the disk space to come back", func() bool { return r.store.size() < peak/50 })
			testenv.ExpectOnceInOrder(b, k.Read(k.topics[tapPath], count), count)

			b.Log("MiB resident at each tenth:", strings.Trim(fmt.Sprintf("%.0f", memory), "[]"))
			for unit, value := range map[string]float64{
				"ns/op": 0, "up-msgs/s": up, "down-msgs/s": down, "down/up": down / up, "drain-msgs/s": drain,
				"memory-last/first-half": slices.Max(memory[5:]) / slices.Max(memory[:5]),
				"peak-disk-MiB":          float64(peak >> 20), "final-disk-MiB": float64(r.store.size() >> 20),
			} {
				b.ReportMetric(value, unit)
			}
		})
	}
}

func residentMiB(p *testenv.Process) float64 {
	status := testenv.Must(os.ReadFile(filepath.Join("/proc", strconv.Itoa(p.ID()), "status")))
	return testenv.Must(strconv.ParseFloat(string(regexp.MustCompile(`VmRSS:\s+(\d+)`).FindSubmatch(status)[1]), 64)) / 1024
}
