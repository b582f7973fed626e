package inquiry

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/letters"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/archive"
)

// mostTraced limits the results of a search for a key that very many messages share.
const mostTraced = 1000

// Timeline is what has happened to the messages that have a key, oldest first.
type Timeline struct {
	Events []Event `json:"events"`
	// Notes explain what the timeline may be missing.
	Notes []string `json:"notes,omitempty"`
}

// Event is one line of a [Timeline]. It contains nothing from a message except its keys, so it needs no redaction.
type Event struct {
	Time time.Time `json:"time"`
	// Message is the message's position in its source, if it has one.
	Message string `json:"message,omitempty"`
	Route   string `json:"route,omitempty"`
	// What is "received", "step", "tap", "sent", "dead letter", "stored" or "replayed", or an action on a dead letter.
	What string `json:"what"`
	// Where is the source, the step, the tap, the endpoint or the entry.
	Where  string `json:"where"`
	Detail string `json:"detail,omitempty"`
	// Trouble marks a failure, a loss or a wait.
	Trouble bool `json:"trouble,omitempty"`
}

// A tracing collects the trail records and store entries that match one query.
type tracing struct {
	*Desk
	*query
	Timeline
	// journeys contains the latest revision of each journey, and the records that have no journey, such as replays.
	journeys []tapRecord
	entries  map[string]Event      // by store and number
	replays  map[string]trail.Keys // by store: the keys under which its entries' replays are recorded
	most     int                   // limit on journeys and on entries, or -1 for no limit
}

type tapRecord struct {
	trail.Record
	tap string
}

// Trace returns the timeline of the messages that have a key, given as NAME=VALUE.
func (d *Desk) Trace(ctx context.Context, search string) (Timeline, error) {
	q, err := d.parseQuery(ctx, search)
	if err != nil {
		return Timeline{}, err
	}
	t := &tracing{Desk: d, query: q, Timeline: Timeline{Events: []Event{}}, entries: map[string]Event{}, replays: map[string]trail.Keys{}, most: mostTraced}
	if err := d.audited(ctx, "trace", q.subject, "", func() error { return t.gather(ctx) }); err != nil {
		return Timeline{}, err
	}
	if q.doubt != "" {
		t.note("%s", q.doubt)
	}
	if len(t.Events) == 0 {
		for entry, err := range d.Engine.AuditLog(ctx, 0) {
			if err != nil {
				return Timeline{}, err
			} else if entry.Action == eraseAction && entry.Target == q.subject {
				t.note("%s has asked for the erasure of this person at %s", entry.Who, moment(entry.Time))
			}
		}
		if t.Notes = append(t.Notes, q.limits()...); q.name == trail.IDKey && d.Redact != nil {
			t.note("a search by an ID that is stored only as a pseudonym needs the role bodies; search by the message's position instead")
		}
	}
	return t.Timeline, nil
}

func (t *tracing) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(t.Notes, text) {
		t.Notes = append(t.Notes, text)
	}
}

func (t *tracing) gather(ctx context.Context) error {
	heads, trails, err := archive.Chains(ctx, t.State)
	stores := map[string]*archive.Store{}
	for _, h := range heads {
		if stores[h.Name], err = archive.Open(t.State, h.Name, t.StoreKeys); err != nil {
			break
		}
	}
	if err == nil {
		err = t.findEntries(ctx, stores, t.keys, t.ids(), nil)
	}
	if t.name == trail.IDKey && t.pseudonyms == nil && len(t.entries) > 0 { // the caller could already find this ID
		t.addPseudonyms()
	}
	for i := 0; i < len(trails) && err == nil; i++ {
		err = t.findRecords(ctx, trails[i], t.keys)
	}
	for i := 0; i < len(t.journeys) && t.name == trail.IDKey && err == nil; i++ { // stores do not index positions, so use the records' keys
		if r := t.journeys[i]; r.Position != "" {
			err = t.findEntries(ctx, stores, r.Keys, nil, func(e archive.Entry) bool { return e.Position() == r.Position })
		}
	}
	for name, keys := range t.replays {
		if err == nil {
			err = t.findRecords(ctx, archive.Internal(private.Key, stores[name]).Replays(), keys)
		}
	}
	if err != nil {
		return err
	}
	ids := t.addJourneys()
	for _, name := range slices.Sorted(maps.Keys(t.entries)) {
		t.Events = append(t.Events, t.entries[name])
	}
	if err := t.addLetters(ctx, ids); err != nil {
		return err
	}
	// Compare in milliseconds, the precision of a store. The stable sort keeps events within one millisecond in the
	// order in which they were added above, which is cause before effect.
	slices.SortStableFunc(t.Events, func(a, b Event) int { return cmp.Compare(a.Time.UnixMilli(), b.Time.UnixMilli()) })
	return nil
}

func (t *tracing) ids() []string {
	if t.name != trail.IDKey {
		return nil
	}
	return append([]string{t.value}, t.pseudonyms...)
}

func (t *tracing) findEntries(ctx context.Context, stores map[string]*archive.Store, keys trail.Keys, ids []string, wanted func(archive.Entry) bool) error {
	for name, store := range stores {
		own := archive.Internal(private.Key, store)
		searches := []iter.Seq2[archive.Entry, error]{own.Find(ctx, keys)}
		for _, id := range ids {
			searches = append(searches, own.All(ctx, archive.Selection{MessageID: id}))
		}
		for _, search := range searches {
			for e, err := range search {
				switch {
				case e.Seq == 0: // an error with a non-zero Seq affects only that entry
					return err
				case len(t.entries) == t.most:
					t.note("more than %d entries have this key, and the rest are left out", mostTraced)
					return nil
				case wanted == nil || wanted(e):
					t.entries[fmt.Sprintf("%s/%020d", name, e.Seq)] = storedEvent(name, e, err)
					t.replays[name] = t.replays[name].With(trail.EntryKey(name, e.Seq))
				}
			}
		}
	}
	return nil
}

func storedEvent(store string, e archive.Entry, unreadable error) Event {
	event := Event{Time: e.Stored, Message: e.Position(), What: "stored", Where: fmt.Sprint("store:", store, ", entry ", e.Seq)}
	details := []string{"from " + e.Channel}
	if e.Tap != "" {
		details[0] += ", by the tap " + e.Tap
	}
	if e.Stored.Sub(e.Time) > time.Second {
		details = append(details, "copied "+e.Stored.Sub(e.Time).Round(time.Second).String()+" earlier")
	}
	switch {
	case unreadable != nil:
		details, event.Trouble = append(details, unreadable.Error()), true
	case e.Message.Headers.Get("tap_stub") != nil:
		details, event.Trouble = append(details, "a stub, with no content"), true
	case e.Message.Headers.Get(archive.ReplayedHeader) != nil:
		details = append(details, "a replay")
	}
	event.Detail = strings.Join(details, "; ")
	return event
}

func (t *tracing) findRecords(ctx context.Context, from archive.Trail, keys trail.Keys) error {
	type identity struct {
		arrival uint64
		number  int32
	}
	known := map[identity]int{}
	for r, err := range from.Records(ctx, keys) {
		i, again := known[identity{r.Arrival, r.Number}]
		switch {
		case err != nil:
			return err
		case again && r.Arrival != 0:
			if r.Revision > t.journeys[i].Revision {
				t.journeys[i].Record = r
			}
		case len(t.journeys) == t.most:
			t.note("more than %d arrivals have this key, and the rest are left out", mostTraced)
			return nil
		default:
			known[identity{r.Arrival, r.Number}], t.journeys = len(t.journeys), append(t.journeys, tapRecord{r, from.Tap()})
		}
	}
	return nil
}

// addLetters adds what operators have done with dead letters. positions maps each dead letter's ID to the position of
// its message.
func (t *tracing) addLetters(ctx context.Context, positions map[string]string) error {
	ids := slices.Sorted(maps.Keys(positions))
	histories, err := letters.Histories(ctx, t.State, ids...)
	for _, id := range ids {
		for _, m := range histories[id] {
			event := Event{Time: m.Time, Message: positions[id], What: m.Action, Where: "letter " + id, Detail: "by " + m.Who, Trouble: m.Action == letters.FailedAgain}
			if m.Through != "" {
				event.Detail += ", through " + m.Through
			}
			if m.Action == letters.Open {
				event.What, event.Detail, event.Trouble = "not redriven", event.Detail+": "+m.Detail, true
			}
			t.Events = append(t.Events, event)
		}
	}
	return err
}

func keysIn(ex *route.Exchange) trail.Keys {
	return trail.Keys(route.Text(ex.Headers.Get(trail.KeysHeader)))
}
