package inquiry

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/trail"
)

// An arrival merges the records that several taps made of one delivery of a message. The records overlap, since each
// contains the steps before and after its tap.
type arrival struct {
	tapRecord // the first tap's record
	events    map[int32]trail.Event
	taps      map[int32]tapRecord
	omitted   int
}

// addJourneys converts the trail records to timeline events. It returns the ID of each dead letter that they mention,
// mapped to the position of the failed message.
func (t *tracing) addJourneys() (letters map[string]string) {
	slices.SortStableFunc(t.journeys, func(a, b tapRecord) int { return cmp.Compare(a.Time, b.Time) })
	var arrivals []*arrival
	var others []Event
	byID := map[uint64]*arrival{}
	for _, r := range t.journeys {
		if r.Arrival == 0 {
			others = append(others, r.event())
			continue
		} else if byID[r.Arrival] == nil {
			byID[r.Arrival] = &arrival{tapRecord: r, events: map[int32]trail.Event{}, taps: map[int32]tapRecord{}}
			arrivals = append(arrivals, byID[r.Arrival])
		}
		byID[r.Arrival].add(r)
	}
	letters = map[string]string{}
	for _, a := range arrivals {
		t.Events = append(t.Events, a.timeline(letters)...)
		if a.omitted > 0 {
			t.note("%d further steps of a message are not recorded, since it exceeded the limit on steps", a.omitted)
		}
	}
	t.Events = append(t.Events, others...)
	return letters
}

func (a *arrival) add(r tapRecord) {
	a.taps[r.Number], a.omitted = r, max(a.omitted, r.Omitted)
	for _, e := range r.Events {
		if old := a.events[e.Number]; old.Outcome == "" || e.Outcome != "" && (r.Ended || e.Attempts > old.Attempts) {
			a.events[e.Number] = e
		}
	}
}

func (r tapRecord) event() Event {
	e := Event{Time: time.UnixMicro(r.Time).UTC(), Message: r.Position, Route: r.Route, What: "tap", Where: r.tap, Detail: r.Outcome}
	switch r.Outcome {
	case trail.Replayed:
		e.What, e.Where, e.Detail = r.Outcome, "store:"+strings.Replace(r.Replay, "/", ", entry ", 1), "to "+cmp.Or(r.To, "a route")
	case trail.Dropped, trail.Failed:
		e.Detail, e.Trouble = "the copy is lost: it "+map[string]string{trail.Dropped: "was dropped", trail.Failed: "has failed"}[r.Outcome], true
	case trail.Stub:
		e.Detail, e.Trouble = "no copy could be made, so a stub was sent", true
	}
	return e
}

func (a *arrival) received() Event {
	var details []string
	add := func(given bool, format string, value any) {
		if given {
			details = append(details, fmt.Sprintf(format, value))
		}
	}
	add(a.Peer != "", "sent by %s", a.Peer)
	add(a.Resends > 0 && a.Replay == "", "redrive number %d", a.Resends)
	add(a.Replay != "", "a replay of %s", a.Replay)
	for name, value := range a.Keys.All() {
		add(name != trail.IDKey, "%s", name+"="+value)
	}
	return Event{Time: time.UnixMicro(a.Entered).UTC(), Message: a.Position, Route: a.Route, What: "received", Where: a.Source, Detail: strings.Join(details, "; ")}
}

func (a *arrival) timeline(letters map[string]string) []Event {
	all := []Event{a.received()}
	numbers := slices.Sorted(maps.Keys(a.events))
	for _, n := range slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(numbers), maps.Keys(a.taps)))) {
		e, isEvent := a.events[n]
		if !isEvent {
			all = append(all, a.taps[n].event())
			continue
		}
		event := Event{Time: time.UnixMicro(a.Entered + e.After).UTC(), Message: a.Position, Route: cmp.Or(e.Route, a.Route), What: "step", Where: e.Step, Detail: outcomeOf(e)}
		switch event.Trouble = e.Outcome == trail.Failed || e.Outcome == "" || e.Attempts > 1; {
		case e.Letter != "":
			event.What, event.Where, event.Detail, event.Trouble = "dead letter", e.To, "letter "+e.Letter, true
			letters[e.Letter] = a.Position
		case e.To != "":
			event.What, event.Where, event.Detail = "sent", e.To, "accepted"
			if e.Answer != "" {
				event.Detail = "answered " + e.Answer
			}
		case !event.Trouble && e.Outcome == trail.Passed && slices.ContainsFunc(numbers, func(other int32) bool { return "to "+a.events[other].To == e.Step }):
			continue // the step already appears as a send
		}
		all = append(all, event)
	}
	return all
}

func outcomeOf(e trail.Event) string {
	text := cmp.Or(e.Outcome, "had not ended when this was recorded")
	if e.Attempts > 1 && e.Outcome == trail.Failed {
		text = fmt.Sprintf("failed %d times", e.Attempts)
	} else if e.Attempts > 1 {
		text += fmt.Sprint(" at attempt ", e.Attempts)
	}
	if e.Answer != "" {
		text += "; answered " + e.Answer
	}
	if e.Error != "" {
		text += "; last error: " + e.Error
	}
	return text
}
