package e2e

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
)

// crashRoutes puts a queue in memory before the last send, so that its hold is tested too.
const crashRoutes = `
- from:
    uri: %s
    steps:
      - wireTap: mock:observer
      - to: seda:next
- from:
    uri: seda:next
    steps:
      - to: %s
`

// crashTwice kills the runner twice under load, and then lets it finish. arrived counts the output.
func crashTwice(t *testing.T, source, destination string, count int, arrived func() int) {
	runner, routes := testenv.BuildRunner(t), writeFile(t, "routes.yaml", fmt.Sprintf(crashRoutes, source, destination))
	for range 2 {
		before := max(arrived(), 0)
		p := testenv.Start(t, runner, "run", routes)
		testenv.Eventually(t, "some output", func() bool { return arrived() > before+count/5 })
		if p.Signal(syscall.SIGKILL); arrived()-before >= count {
			t.Fatal("the runner had finished before it was killed")
		}
	}
	testenv.Run(t, t.TempDir(), nil, runner, "run", routes, "--max-idle", "3s")
}

// expectNoneLost allows repeats, but no message may come before an earlier one of its key has.
func expectNoneLost(t *testing.T, bodies [][]byte, count int) {
	seen := make([]bool, count)
	for _, body := range bodies {
		n := testenv.NumberOf(body)
		if seen[n] = true; n >= 1000 && !seen[n-1000] {
			t.Fatalf("message %d came before message %d, which has the same key", n, n-1000)
		}
	}
	for n, ok := range seen {
		if !ok {
			t.Fatalf("message %d is lost", n)
		}
	}
	t.Logf("%d messages, of which %d came twice", count, len(bodies)-count)
}

func TestAKillLosesNothingOnKafka(t *testing.T) {
	t.Parallel()
	const count = 100_000
	k := testenv.NewKafka(t)
	in, out := k.Topic(6), k.Topic(6)
	k.Fill(in, count, 100)
	crashTwice(t, "kafka:"+in+"?autoOffsetReset=earliest&sessionTimeoutMs=6000", "kafka:"+out, count, func() int { return k.Count(out) })
	var bodies [][]byte
	for _, r := range k.Read(out, 0) {
		bodies = append(bodies, r.Value)
	}
	expectNoneLost(t, bodies, count)
}

func TestAKillLosesNothingOnRabbitMQ(t *testing.T) {
	t.Parallel()
	const count = 20_000
	r := testenv.NewRabbit(t)
	in, out := r.Queue(nil), r.Reserve()
	r.Fill(in, count, 100)
	crashTwice(t, "amqp:queue:"+in, "amqp:queue:"+out, count, func() int { return r.Count(out) })
	var bodies [][]byte
	for _, m := range r.Read(out, 0) {
		bodies = append(bodies, m.Body)
	}
	expectNoneLost(t, bodies, count)
}
