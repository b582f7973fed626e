package route

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// RouteStatus is a route's shape and what has gone through it in this process.
type RouteStatus struct { //nolint:revive // it stands beside TapStatus and StepStatus
	ID     string `json:"id"`
	Source string `json:"source"`
	Place  string `json:"place"`
	// State is starting until the source has connected, running, failing while the source cannot connect
	// or listen, stopping or stopped. Problem says why it is failing.
	State   string `json:"state"`
	Problem string `json:"problem,omitempty"`
	// Broker is true if the source is one, and Observer if the route has a subscription of its own there.
	Broker     bool   `json:"broker"`
	Observer   bool   `json:"observer"`
	DeadLetter string `json:"dead_letter,omitempty"`
	// Steps begins with the source, as step 0. Rules has the steps of error handlers and interceptions.
	Steps    []StepStatus   `json:"steps"`
	Rules    []BranchStatus `json:"rules,omitempty"`
	Messages int64          `json:"messages"`
	Failures int64          `json:"failures"`
	Duration Distribution   `json:"duration"`
}

// Started reports whether the route is meant to run, even if its source has not connected.
func (r RouteStatus) Started() bool { return r.State != "stopped" && r.State != "stopping" }

// StepStatus is one step of a [RouteStatus].
type StepStatus struct {
	// Number and Name each find the step for [Engine.Attach].
	Number int    `json:"number"`
	Name   string `json:"name"`
	// Tap or Detour is set if the step is one.
	Tap      string         `json:"tap,omitempty"`
	Detour   string         `json:"detour,omitempty"`
	Sends    []string       `json:"sends,omitempty"`
	Branches []BranchStatus `json:"branches,omitempty"`
	Messages int64          `json:"messages"`
	Failures int64          `json:"failures"`
}

// BranchStatus is steps that follow one another.
type BranchStatus struct {
	Label string       `json:"label"`
	Steps []StepStatus `json:"steps"`
}

// Routes returns every route.
func (e *Engine) Routes() []RouteStatus {
	e.mu.Lock()
	defer e.mu.Unlock()
	all := make([]RouteStatus, len(e.routes))
	for i, r := range e.routes {
		_, broker := r.reads.(Inspector)
		all[i] = RouteStatus{
			ID: r.id, Source: r.from.String(), Place: r.place, State: r.gate.state(), Broker: broker, Observer: r.observer,
			Steps: r.main.status().Steps, Rules: statuses(r.rules), Duration: r.duration.Distribution(), Messages: r.nodes[0].entered.Load(),
		}
		if all[i].State == "failing" {
			all[i].Problem = e.health.cause(r.subject())
		}
		if r.deadLetter.Scheme != "" {
			all[i].DeadLetter = r.scope.Label(r.deadLetter)
		}
		for _, n := range r.nodes {
			all[i].Failures += n.failed.Load()
		}
	}
	return all
}

func statuses(branches []*branch) (all []BranchStatus) {
	for _, b := range branches {
		if len(b.nodes) > 0 {
			all = append(all, b.status())
		}
	}
	return all
}

func (b *branch) status() BranchStatus {
	steps := make([]StepStatus, len(b.nodes))
	for i, n := range b.nodes {
		steps[i] = StepStatus{
			Number: n.number, Name: n.name, Tap: n.tap, Detour: n.detour, Branches: statuses(n.branches),
			Messages: n.entered.Load(), Failures: n.failed.Load(),
		}
		for _, s := range n.sends {
			steps[i].Sends = append(steps[i].Sends, s.uri.String())
		}
	}
	return BranchStatus{b.label, steps}
}

var bounds = [...]time.Duration{
	time.Millisecond, 5 * time.Millisecond, 25 * time.Millisecond, 100 * time.Millisecond, 500 * time.Millisecond,
	2500 * time.Millisecond, 10 * time.Second, time.Minute, 10 * time.Minute, time.Hour,
}

// Histogram counts durations, from any goroutine. Its zero value is ready.
type Histogram struct {
	counts [len(bounds) + 1]atomic.Uint64
	micros atomic.Int64
}

// Distribution is a [Histogram] as Prometheus takes it.
type Distribution struct {
	Count   uint64  `json:"count"`
	Seconds float64 `json:"seconds"`
	// Within says how many took no longer than so many seconds.
	Within map[float64]uint64 `json:"-"`
}

// Observe counts d.
func (h *Histogram) Observe(d time.Duration) {
	i, _ := slices.BinarySearch(bounds[:], d)
	h.counts[i].Add(1)
	h.micros.Add(max(d.Microseconds(), 0))
}

// Distribution returns the counts now.
func (h *Histogram) Distribution() Distribution {
	d := Distribution{Seconds: float64(h.micros.Load()) / 1e6, Within: map[float64]uint64{}}
	for i := range h.counts {
		if d.Count += h.counts[i].Load(); i < len(bounds) {
			d.Within[bounds[i].Seconds()] = d.Count
		}
	}
	return d
}

// Incident is the failure of a step, whether or not it was then handled.
type Incident struct {
	Time    time.Time `json:"time"`
	Route   string    `json:"route"`
	Step    string    `json:"step"`
	Message string    `json:"message"`
	Error   string    `json:"error"`
	// PublicError is Error without the part that may quote the message.
	PublicError string `json:"-"`
}

type incidents struct {
	mu     sync.Mutex
	latest []Incident
}

// Incidents returns the last hundred failures, oldest first.
func (e *Engine) Incidents() []Incident {
	e.incidents.mu.Lock()
	defer e.incidents.mu.Unlock()
	return append([]Incident{}, e.incidents.latest...)
}

func (n *node) fail(ex *Exchange, f *Failure) {
	const kept = 100
	if n.failed.Add(1); n.name == "" { // a live tap's ledger tells its caller
		return
	}
	all := &n.route.scope.engine.incidents
	all.mu.Lock()
	defer all.mu.Unlock()
	all.latest = append(all.latest[max(0, len(all.latest)+1-kept):], Incident{time.Now(), n.route.id, f.Step, ex.Origin.ID, brief(f.Err), f.public()})
}

// Inspector is a source or a sink that can ask its broker about its channels.
type Inspector interface {
	Inspect(context.Context) ([]ChannelStatus, error)
}

// ChannelStatus is what a broker says of a channel that a route reads, or that a tap writes.
type ChannelStatus struct {
	Channel string `json:"channel"`
	// Route or Tap is set, by the engine.
	Route string `json:"route,omitempty"`
	Tap   string `json:"tap,omitempty"`
	// Lag is how many messages wait, by consumer group or queue.
	Lag map[string]int64 `json:"lag"`
	// Retention is how long the broker keeps a message: negative for ever, and 0 if it is not known.
	Retention time.Duration `json:"retention_ns"`
}

// Backlog returns the largest lag.
func (c ChannelStatus) Backlog() (most int64) {
	for _, lag := range c.Lag {
		most = max(most, lag)
	}
	return most
}

// Channels asks the brokers about the routes' sources and the taps' destinations. It leaves out what
// gives no answer before ctx ends, since [Engine.Health] tells of that.
func (e *Engine) Channels(ctx context.Context) []ChannelStatus {
	var mu sync.Mutex
	var asking sync.WaitGroup
	all := []ChannelStatus{}
	ask := func(end any, route, tap string) {
		if inspector, ok := end.(Inspector); ok {
			asking.Go(func() {
				found, _ := inspector.Inspect(ctx)
				mu.Lock()
				defer mu.Unlock()
				for _, c := range found {
					c.Route, c.Tap = route, tap
					all = append(all, c)
				}
			})
		}
	}
	e.mu.Lock()
	for _, r := range e.routes {
		ask(r.reads, r.id, "")
	}
	for _, t := range e.taps {
		for _, s := range t.node.sends {
			ask(s.sink, "", t.ID)
		}
	}
	e.mu.Unlock()
	asking.Wait()
	return all
}
