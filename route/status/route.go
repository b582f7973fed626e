// Package status defines what an engine reports about itself: its routes, taps and health, and what operators have done
// to it. The admin API serves these values. Package route has an alias for each type.
package status

import (
	"slices"
	"sync/atomic"
	"time"
)

// Route describes a route's structure, and counts the messages that it has handled in this process.
type Route struct {
	ID     string `json:"id"`
	Source string `json:"source"`
	Place  string `json:"place"`
	// State is one of:
	//   - starting: the source has not connected yet
	//   - running
	//   - failing: the source cannot connect or listen, and Problem says why
	//   - stopping
	//   - stopped
	State   string `json:"state"`
	Problem string `json:"problem,omitempty"`
	// Broker is true if the source is a broker. Observer is true if the route reads through a subscription of its own,
	// and so takes no messages from other consumers.
	Broker     bool   `json:"broker"`
	Observer   bool   `json:"observer"`
	DeadLetter string `json:"dead_letter,omitempty"`
	// Steps begins with the source, as step 0. Rules contains the steps of error handlers and interceptors.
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
	// Either Number or Name identifies the step to route.Engine.Attach.
	Number int    `json:"number"`
	Name   string `json:"name"`
	// Tap is the ID of the tap if the step is a wire tap, and Detour is the ID of the detour if the step is a detour.
	Tap      string   `json:"tap,omitempty"`
	Detour   string   `json:"detour,omitempty"`
	Sends    []string `json:"sends,omitempty"`
	Branches []Branch `json:"branches,omitempty"`
	Messages int64    `json:"messages"`
	Failures int64    `json:"failures"`
}

// Branch is a sequence of steps.
type Branch struct {
	Label string `json:"label"`
	Steps []Step `json:"steps"`
}

// Channel is what a broker reports about a channel that a route reads, or that a tap writes.
type Channel struct {
	Channel string `json:"channel"`
	// The engine sets either Route or Tap, to say which uses the channel.
	Route string `json:"route,omitempty"`
	Tap   string `json:"tap,omitempty"`
	// Lag is the number of waiting messages, by consumer group or queue.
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

// Monitor describes a monitor's progress.
type Monitor struct {
	ID    string `json:"id"`
	Kind  string `json:"kind"`
	Route string `json:"route"`
	// Leading is false while another instance runs the monitor. The fields below are then empty.
	Leading bool `json:"leading"`
	// DelaySeconds is how long the monitor has been behind its sources, and Cause says why. Both are empty unless the
	// delay is longer than usual.
	DelaySeconds float64 `json:"delay_seconds"`
	Cause        string  `json:"cause,omitempty"`
}

var bounds = [...]time.Duration{
	time.Millisecond, 5 * time.Millisecond, 25 * time.Millisecond, 100 * time.Millisecond, 500 * time.Millisecond,
	2500 * time.Millisecond, 10 * time.Second, time.Minute, 10 * time.Minute, time.Hour,
}

// Histogram counts durations in buckets. It is safe for concurrent use, and its zero value is ready to use.
type Histogram struct {
	counts [len(bounds) + 1]atomic.Uint64
	micros atomic.Int64
}

// Distribution is a snapshot of a [Histogram], in the form that Prometheus uses.
type Distribution struct {
	Count   uint64  `json:"count"`
	Seconds float64 `json:"seconds"`
	// Within maps each bucket's upper bound, in seconds, to the number of durations that did not exceed it.
	Within map[float64]uint64 `json:"-"`
}

// Observe counts d.
func (h *Histogram) Observe(d time.Duration) {
	i, _ := slices.BinarySearch(bounds[:], d)
	h.counts[i].Add(1)
	h.micros.Add(max(d.Microseconds(), 0))
}

// Distribution returns the current counts.
func (h *Histogram) Distribution() Distribution {
	d := Distribution{Seconds: float64(h.micros.Load()) / 1e6, Within: map[float64]uint64{}}
	for i := range h.counts {
		if d.Count += h.counts[i].Load(); i < len(bounds) {
			d.Within[bounds[i].Seconds()] = d.Count
		}
	}
	return d
}
