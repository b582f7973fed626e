//go:build linux

package faults

import (
	"errors"
	"flag"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/sakia-go/sakia/internal/testenv"
)

var seed = flag.Uint64("seed", 1, "decides the order, moment and length of the faults")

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

func (s setup) rig(t testing.TB) *rig {
	b, st := s.broker(t), s.store(t) // these may skip, so they come before the build
	r := newRig(t, testenv.BuildRunner(t), b, st)
	r.holds = []time.Duration{2 * time.Second}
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
		r := s.rig(t)
		rounds := len(r.applicable(everyFault))
		r.run(3000*rounds, rounds, everyFault)
		r.finish()
		testenv.Check(t, r.check())
	})
}

func TestTheObserverIsDownForTheWholeRun(t *testing.T) {
	onBoth(t, kafkaSQLite, rabbitPostgres, func(t *testing.T, s setup) {
		r := s.rig(t)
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
	r := kafkaPostgres.rig(t)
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

func TestTheSuiteCatchesAnAcknowledgementAheadOfTheSend(t *testing.T) {
	onBoth(t, kafkaPostgres, rabbitSQLite, func(t *testing.T, s setup) {
		r := s.rig(t)
		c := r.broker.layout()
		r.write(fmt.Sprintf(routes, r.dir, "direct:suite", c.destinations[tapPath], c.destinations[mainPath]) + fmt.Sprintf(eagerRoute, c.source))
		r.run(6000, 2, []fault{kill, killUnwritten})
		r.finish()
		if err := r.check(); !errors.Is(err, errLost) {
			t.Errorf("check() = %v, want lost messages", err)
		}
	})
}
