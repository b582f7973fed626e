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

// mostEvents bounds a journey, since a message may have a million parts. Failures and dead letters get as many again.
const mostEvents = 100

// Way is the steps that have led to one exchange, and the journeys that its further steps count for. It is a value, so the
// parts of a split share what came before them and nothing else. The zero Way notes nothing.
type Way struct {
	arrival *arrival
	last    *Step
	journey *Journey
	// Answer is the receiver's, to the send that the exchange is in.
	Answer string
}

// An arrival is what all exchanges that come of one message share.
type arrival struct {
	id     uint64
	time   time.Time
	source string
	events atomic.Int32
}

// Begin returns the way of a message that enters the engine. source is an endpoint, or just a scheme and a colon if the
// message's channel completes it.
func Begin(now time.Time, source string) Way {
	return Way{arrival: &arrival{id: rand.Uint64(), time: now, source: source}}
}

// Begun reports whether the way notes steps.
func (w *Way) Begun() bool { return w.arrival != nil }

// Followed reports whether the message has passed a tap that records it.
func (w *Way) Followed() bool { return w.journey != nil }

// Keys returns those that the taps on the way have found.
func (w *Way) Keys() (all Keys) {
	for j := w.journey; j != nil; j = j.outer {
		j.mu.Lock()
		all = all.With(j.record.Keys)
		j.mu.Unlock()
	}
	return all
}

// Step is an event whose result may be still to come. A nil Step is that of a way which notes nothing.
type Step struct {
	event   Event
	result  atomic.Pointer[Result]
	before  *Step
	depth   int
	journey *Journey
}

// Note adds an event.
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

// End gives the step its result, or a new one.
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

// Journey gathers the steps of a message that has reached a tap: those that led there, and all that follow from it.
type Journey struct {
	outer *Journey

	mu     sync.Mutex
	record Record
	steps  []*Step
}

// Follow starts a journey with what the tap knows, which has the message's channel as its source.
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

// Decide gives the journey what the tap has done with its message, and the message's keys.
func (j *Journey) Decide(outcome string, keys Keys) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.record.Outcome, j.record.Keys = outcome, keys
}

// Record returns the journey as far as it has come.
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
