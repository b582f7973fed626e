package trail

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// mostEvents limits the events in a journey, since a message may be split into a million parts. Failures and dead
// letters may use the same number again.
const mostEvents = 100

// Way tracks one exchange's path through the engine: the steps that led to the exchange, and the journeys to which its
// later steps are added. A Way is copied by value, so the parts of a split share only the steps before the split. The
// zero Way records nothing.
type Way struct {
	arrival *arrival
	last    *Step
	journey *Journey
	// Answer is the receiver's response code for the exchange's current send.
	Answer string
}

// An arrival is one delivery of a source message. All exchanges derived from that delivery share it.
type arrival struct {
	id     uint64
	time   time.Time
	source string
	events atomic.Int32
}

// Begin returns the Way of a message that is entering the engine. source is an endpoint. It may be only a scheme and a
// colon, in which case the message's channel is appended later.
func Begin(now time.Time, source string) Way {
	return Way{arrival: &arrival{id: rand.Uint64(), time: now, source: source}}
}

// Begun reports whether w records steps.
func (w *Way) Begun() bool { return w.arrival != nil }

// Followed reports whether the message has passed a tap that records it.
func (w *Way) Followed() bool { return w.journey != nil }

// Keys returns the business keys that the taps passed so far have extracted.
func (w *Way) Keys() (all Keys) {
	for j := w.journey; j != nil; j = j.outer {
		j.mu.Lock()
		all = all.With(j.record.Keys)
		j.mu.Unlock()
	}
	return all
}

// Step is an event whose result may not be known yet. A Way that records nothing returns a nil *Step, which is valid to
// use.
type Step struct {
	event   Event
	result  atomic.Pointer[Result]
	before  *Step
	depth   int
	journey *Journey
}

// Note records an event, and returns the Step on which to set its result.
func (w *Way) Note(now time.Time, e Event) *Step {
	if w.arrival == nil {
		return nil
	}
	e.Number, e.After = w.arrival.events.Add(1), now.Sub(w.arrival.time).Microseconds()
	s := &Step{event: e, before: w.last, journey: w.journey}
	if w.last != nil {
		s.depth = w.last.depth + 1
	}
	if s.depth < mostEvents {
		w.last = s
	}
	w.journey.add(s, e.Letter != "")
	return s
}

var passed = &Result{Outcome: Passed}

// End sets or replaces the step's result.
func (s *Step) End(r Result) {
	switch {
	case s == nil:
	case r == *passed:
		s.result.Store(passed)
	default:
		s.result.Store(new(r))
		if r.Outcome == Failed {
			s.journey.add(s, true)
		}
	}
}

// Journey collects the steps of a message that has reached a tap: the steps before the tap, and all the steps after it.
type Journey struct {
	outer *Journey

	mu     sync.Mutex
	record Record
	steps  []*Step
}

// Follow starts a journey when a message reaches a tap. r contains what the tap knows, with r.Source set to the
// message's channel.
func (w *Way) Follow(now time.Time, r Record) *Journey {
	if w.arrival == nil {
		*w = Begin(now, "")
	}
	if source := w.arrival.source; strings.HasSuffix(source, ":") {
		r.Source = source + r.Source
	} else {
		r.Source = cmp.Or(source, r.Source)
	}
	r.Time, r.Entered, r.Arrival, r.Number = now.UnixMicro(), w.arrival.time.UnixMicro(), w.arrival.id, w.arrival.events.Add(1)
	j := &Journey{outer: w.journey, record: r}
	for s := w.last; s != nil; s = s.before {
		j.steps = append(j.steps, s)
	}
	slices.Reverse(j.steps)
	w.journey = j
	return j
}

func (j *Journey) add(s *Step, matters bool) {
	for ; j != nil; j = j.outer {
		j.mu.Lock()
		switch {
		case matters && slices.Contains(j.steps, s):
		case len(j.steps) < mostEvents || matters && len(j.steps) < 2*mostEvents:
			j.steps = append(j.steps, s)
		case !matters:
			j.record.Omitted++
		}
		j.mu.Unlock()
	}
}

// Decide records what the tap did with the message, and the message's keys.
func (j *Journey) Decide(outcome string, keys Keys) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.record.Outcome, j.record.Keys = outcome, keys
}

// Record returns a snapshot of the journey so far, with a new revision number.
func (j *Journey) Record(ended bool) Record {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.record.Revision++
	r := j.record
	r.Ended, r.Events = ended, make([]Event, len(j.steps))
	for i, s := range j.steps {
		if r.Events[i] = s.event; s.event.Route == r.Route {
			r.Events[i].Route = ""
		}
		if result := s.result.Load(); result != nil {
			r.Events[i].Result = *result
		}
	}
	return r
}
