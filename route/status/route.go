// Package status has what an engine tells of itself: its routes, taps and health, and what operators have done to it.
// These are the values that the admin API serves. Package route has an alias for each.
package status

import (
	"slices"
	"sync/atomic"
	"time"
)

// Route is a route's shape and what has gone through it in this process.
type Route struct {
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
	Steps    []Step       `json:"steps"`
	Rules    []Branch     `json:"rules,omitempty"`
	Messages int64        `json:"messages"`
	Failures int64        `json:"failures"`
	Duration Distribution `json:"duration"`
}

// Started reports whether the route is meant to run, even if its source has not connected.
func (r Route) Started() bool { return r.State != "stopped" && r.State != "stopping" }

// Step is one step of a [Route].
type Step struct {
	// Number and Name each find the step for route.Engine.Attach.
	Number int    `json:"number"`
	Name   string `json:"name"`
	// Tap or Detour is set if the step is one.
	Tap      string   `json:"tap,omitempty"`
	Detour   string   `json:"detour,omitempty"`
	Sends    []string `json:"sends,omitempty"`
	Branches []Branch `json:"branches,omitempty"`
	Messages int64    `json:"messages"`
	Failures int64    `json:"failures"`
}

// Branch is steps that follow one another.
type Branch struct {
	Label string `json:"label"`
	Steps []Step `json:"steps"`
}

// Channel is what a broker says of a channel that a route reads, or that a tap writes.
type Channel struct {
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
func (c Channel) Backlog() (most int64) {
	for _, lag := range c.Lag {
		most = max(most, lag)
	}
	return most
}

// Monitor is how far a monitor has got.
type Monitor struct {
	ID    string `json:"id"`
	Kind  string `json:"kind"`
	Route string `json:"route"`
	// Leading is false while another instance does the monitor's work, and then the rest is empty.
	Leading bool `json:"leading"`
	// DelaySeconds is for how long it has been behind its sources, and Cause why. They are empty until that
	// is more than usual.
	DelaySeconds float64 `json:"delay_seconds"`
	Cause        string  `json:"cause,omitempty"`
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
