//go:build linux

package faults

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sakia-go/sakia/internal/testenv"
)

var (
	long = flag.Bool("long", false, "run the long form: 500,000 messages through 50 faults, for each broker and store")
	seed = flag.Uint64("seed", 1, "decides the order, moment and length of the faults")
)

var (
	brief = []time.Duration{2 * time.Second}
	// These reach past a group's session, a lease, and the clients' own time-outs.
	varied = []time.Duration{time.Second, time.Second, 3 * time.Second, 3 * time.Second, 12 * time.Second, 40 * time.Second}
)

type setup struct {
	name   string
	broker func(testing.TB) broker
	store  func(testing.TB) store
}

var (
	kafkaPostgres  = setup{"Kafka+PostgreSQL", newKafka, newPostgres}
	kafkaSQLite    = setup{"Kafka+SQLite", newKafka, newSQLite}
	rabbitPostgres = setup{"RabbitMQ+PostgreSQL", newRabbit, newPostgres}
	rabbitSQLite   = setup{"RabbitMQ+SQLite", newRabbit, newSQLite}
)

func (s setup) rig(t testing.TB, build func(testing.TB) string) *rig {
	b, st := s.broker(t), s.store(t) // these may skip, so they come before the build
	r := newRig(t, build(t), b, st)
	r.holds = brief
	return r
}

// onBoth runs a test on two setups at once. They must have no server in common.
func onBoth(t *testing.T, a, b setup, test func(*testing.T, setup)) {
	for _, s := range []setup{a, b} {
		t.Run(s.name, func(t *testing.T) { t.Parallel(); test(t, s) })
	}
}

func TestShortForm(t *testing.T) {
	onBoth(t, kafkaPostgres, rabbitSQLite, func(t *testing.T, s setup) {
		r := s.rig(t, testenv.BuildRunner)
		rounds := len(r.applicable(everyFault))
		r.run(3000*rounds, rounds, everyFault)
		r.finish()
		testenv.Check(t, r.check())
	})
}

func TestLongForm(t *testing.T) {
	if !*long {
		return // not a skip, which CI would take for a missing service
	}
	for _, s := range []setup{kafkaPostgres, rabbitPostgres, kafkaSQLite, rabbitSQLite} {
		t.Run(s.name, func(t *testing.T) {
			r := s.rig(t, testenv.BuildRunner)
			r.holds = varied
			r.run(500_000, 50, everyFault)
			r.finish()
			testenv.Check(t, r.check())
		})
	}
}

func TestTheObserverIsDownForTheWholeRun(t *testing.T) {
	onBoth(t, kafkaSQLite, rabbitPostgres, func(t *testing.T, s setup) {
		r := s.rig(t, testenv.BuildRunner)
		observer := r.broker.layout().proxies[tapPath]
		observer.Set(testenv.Down)
		r.run(9000, 3, []fault{kill, terminate, rebalance})
		testenv.Eventually(t, "the main flow to end", r.broker.consumed)
		if n := r.broker.count(tapPath); n > 0 {
			t.Fatalf("%d copies reached an observer that is down", n)
		}
		observer.Set(testenv.Clear)
		r.finish()
		testenv.Check(t, r.check())
	})
}

func TestTheOthersSendTheCopiesOfARunnerThatNeverReturns(t *testing.T) {
	r := kafkaPostgres.rig(t, testenv.BuildRunner)
	observer := r.broker.layout().proxies[tapPath]
	observer.Set(testenv.Down)
	for range 3 {
		r.start()
	}
	testenv.Eventually(t, "each runner to have spooled copies", func() bool {
		r.surge(patients)
		taps := r.taps()
		return taps[0].Pending > 0 && taps[1].Pending > 0 && taps[2].Pending > 0
	})
	// Once these are committed, the spool is the only place that has the first runner's copies.
	testenv.Eventually(t, "the group to commit", r.broker.consumed)
	r.stop(syscall.SIGKILL)
	r.surge(3 * patients)
	observer.Set(testenv.Clear)
	testenv.Eventually(t, "the two that are left to send every copy", func() bool { return r.broker.count(tapPath) >= r.sent })
	r.finish()
	testenv.Check(t, r.check()) // partitions have moved, so patients have been through two or three runners
}

// building lets a second build find the first's work in Go's cache.
var building sync.Mutex

// buildEager builds a runner that acknowledges each message before it routes it.
func buildEager(t testing.TB) string {
	const sound = "\tfirst := l.send(d)\n"
	original, dir := testenv.Must(filepath.Abs(testenv.Root("route", "source.go"))), t.TempDir()
	code := string(testenv.Must(os.ReadFile(original)))
	if !strings.Contains(code, sound) {
		t.Fatalf("%s no longer has the line %q", original, sound)
	}
	changed, overlay, binary := filepath.Join(dir, "source.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "sakia")
	testenv.Check(t, errors.Join(
		os.WriteFile(changed, []byte(strings.Replace(code, sound, "\td.ack()\n\td.ack = func() {}\n"+sound, 1)), 0o600),
		os.WriteFile(overlay, fmt.Appendf(nil, `{"Replace": {%q: %q}}`, original, changed), 0o600),
	))
	building.Lock()
	defer building.Unlock()
	testenv.Run(t, testenv.Root(), nil, "go", "build", "-overlay", overlay, "-o", binary, "./cmd/sakia")
	return binary
}

func TestTheSuiteCatchesAnAcknowledgementAheadOfTheSend(t *testing.T) {
	onBoth(t, kafkaPostgres, rabbitSQLite, func(t *testing.T, s setup) {
		r := s.rig(t, buildEager)
		r.run(6000, 2, []fault{kill, killUnwritten})
		r.finish()
		if err := r.check(); !errors.Is(err, errLost) {
			t.Errorf("check() = %v, want lost messages", err)
		}
	})
}
