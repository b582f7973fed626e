//go:build linux

package faults

import (
	"syscall"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/testenv"
)

// A fault is one thing that goes wrong while messages flow. It is over when strike returns.
type fault struct {
	name    string
	kind    string // of a message to put among the others
	strike  func(*rig)
	applies func(*rig) bool // nil is always
}

var (
	kill      = fault{name: "kill -9", strike: func(r *rig) { r.stop(syscall.SIGKILL); r.start() }}
	terminate = fault{name: "SIGTERM", strike: func(r *rig) { r.stop(syscall.SIGTERM); r.start() }}
	// With the store locked, the most messages are between their arrival and their safety.
	killUnwritten = fault{name: "kill -9 while the store is locked", strike: func(r *rig) {
		mend := r.store.lock(r)
		r.send(100)
		r.endure()
		r.stop(syscall.SIGKILL)
		mend()
		r.start()
	}}
	// Copies keep their order between instances only through a shared spool.
	rebalance = fault{name: "rebalance", applies: func(r *rig) bool { return r.store.proxy != nil }, strike: func(r *rig) {
		r.broker.layout().proxies[mainPath].Set(testenv.Slow) // so that there is still traffic when it comes
		r.start()
		r.broker.layout().proxies[mainPath].Set(testenv.Clear)
		for keep := 1 + r.random.IntN(2); len(r.runners) > keep; {
			r.stop(syscall.SIGTERM)
		}
	}}
)

var everyFault = []fault{
	kill, terminate, killUnwritten, rebalance,
	{name: "broker killed", strike: func(r *rig) {
		testenv.Brokers(r.t, "crash", r.broker.layout().server)
		testenv.Brokers(r.t, "start", r.broker.layout().server)
	}},
	{name: "connections cut", strike: func(r *rig) {
		for _, p := range r.proxies() {
			p.Set(testenv.Down)
			p.Set(testenv.Clear)
		}
	}},
	{name: "connections stalled", strike: weather(testenv.Stalled)},
	{name: "connections slowed", strike: weather(testenv.Slow)},
	{name: "observer down", strike: func(r *rig) { r.endureOn(r.broker.layout().proxies[tapPath], testenv.Down) }},
	{name: "queue deleted", applies: func(r *rig) bool { _, ok := r.broker.(*rabbit); return ok }, strike: func(r *rig) {
		r.broker.(*rabbit).deleteQueue(mainPath)
		r.broker.(*rabbit).deleteQueue(tapPath)
	}},
	{name: "poison message", kind: "poison", strike: func(*rig) {}},
	{name: "message over the limit", kind: "large", strike: func(*rig) {}},
	{name: "store full", strike: func(r *rig) { defer r.store.fill(r)(); r.endure() }},
	{name: "store locked", strike: func(r *rig) { defer r.store.lock(r)(); r.endure() }},
	{name: "store gone", strike: func(r *rig) { defer r.store.remove(r)(); r.endure() }},
}

func (r *rig) proxies() []*testenv.Proxy {
	all := r.broker.layout().proxies[:]
	if r.store.proxy != nil {
		all = append(all, r.store.proxy)
	}
	return all
}

func weather(w testenv.Weather) func(*rig) {
	return func(r *rig) { r.endureOn(r.proxies()[r.random.IntN(len(r.proxies()))], w) }
}

func (r *rig) endureOn(p *testenv.Proxy, w testenv.Weather) {
	p.Set(w)
	r.endure()
	p.Set(testenv.Clear)
}

// endure lets a fault last.
func (r *rig) endure() { _ = backoff.Sleep(r.t.Context(), r.holds[r.random.IntN(len(r.holds))]) }

// run sends count messages through the given number of faults. They come in a shuffled order, and
// each comes once before any comes again.
func (r *rig) run(count, rounds int, faults []fault) {
	r.start()
	var deck []fault
	underLoad := 0
	for round := 1; round <= rounds; round++ {
		if len(deck) == 0 {
			deck = r.applicable(faults)
			r.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		f, slice := deck[0], count*round/rounds-r.sent
		if deck = deck[1:]; f.kind != "" {
			r.kinds[r.sent+slice/2] = f.kind
		}
		r.surge(slice)
		if !r.broker.consumed() || r.broker.count(mainPath) < r.sent-len(r.kinds) {
			underLoad++
		}
		r.t.Logf("fault %d, at message %d: %s", round, r.sent, f.name)
		f.strike(r)
		r.taps()
		testenv.Eventually(r.t, "the main flow to catch up after: "+f.name, func() bool {
			return r.broker.consumed() || r.broker.count(mainPath) >= r.sent-len(r.kinds)
		})
	}
	r.t.Logf("%d faults, %d of them with messages under way", rounds, underLoad)
}

func (r *rig) applicable(faults []fault) (some []fault) {
	for _, f := range faults {
		if f.applies == nil || f.applies(r) {
			some = append(some, f)
		}
	}
	return some
}
