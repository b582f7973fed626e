// Package letters stores what operators have done with dead letters. In the state layer it keeps each dead letter's
// history, the content of held dead letters, and the queue of those that are waiting for an engine to redrive them.
//
// A dead letter is held if its content is in the state layer. That happens when it is moved out of a broker's queue,
// edited, or queued for a redrive. Its list then contains the original, followed by each edit.
package letters

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"time"

	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route/state"
)

// The headers of a dead letter: its ID, the route and step that failed, the number of attempts, the route that
// dead-lettered it, and the time.
const (
	IDHeader          = "sakia_letter_id"
	FailedRouteHeader = "sakia_failed_route"
	FailedStepHeader  = "sakia_failed_step"
	AttemptsHeader    = "sakia_attempts"
	RouteHeader       = "sakia_route"
	FailedAtHeader    = "sakia_failed_at"
)

var idPattern = regexp.MustCompile(`^[0-9a-f]{16}$`)

// ID returns a dead letter's ID, given the value of its [IDHeader]. A dead letter from another program or an earlier
// version of Sakia has no such header, so its ID is derived from its position and file name. If it has no position
// either, the ID is "".
func ID(header, position, fileName string) string {
	if idPattern.MatchString(header) {
		return header
	} else if position == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(position + "\x00" + fileName))
	return fmt.Sprintf("%x", sum[:8])
}

// NewID returns a random ID, for a dead letter that has no position.
func NewID() string { return fmt.Sprintf("%016x", rand.Uint64()) }

// The actions on a dead letter. Each action except Moved and Edited also becomes the dead letter's status.
const (
	Moved  = "moved"
	Edited = "edited"
	// Open is the initial status. A dead letter also returns to Open if its redrive could not be carried out.
	Open     = "open"
	Queued   = "queued"
	Redriven = "redriven"
	// FailedAgain means that the redriven message failed, and became a new dead letter.
	FailedAgain = "failed again"
	Discarded   = "discarded"
	Erased      = "erased"
)

// Mark records one action on a dead letter.
type Mark struct {
	Time   time.Time `json:"time"`
	Who    string    `json:"who"`
	Action string    `json:"action"`
	// Through is the route or the endpoint of a redrive. Detail is the reason why a redrive could not be carried out.
	// Neither quotes the message.
	Through string `json:"through,omitempty"`
	Detail  string `json:"detail,omitempty"`
}

// History is a dead letter's marks, oldest first.
type History []Mark

// Last returns the mark that set the dead letter's current status.
func (h History) Last() Mark {
	for _, m := range slices.Backward(h) {
		if m.Action != Moved && m.Action != Edited {
			return m
		}
	}
	return Mark{Action: Open}
}

// Has reports whether an action is among the marks.
func (h History) Has(action string) bool {
	return slices.ContainsFunc(h, func(m Mark) bool { return m.Action == action })
}

const (
	version                           = 1
	historySpace, heldKind, queueKind = "letter", "held letter", "redrive"
)

var errDamaged = errors.New("a dead letter's record in the state layer is damaged, or from a later Sakia")

type storedHistory struct {
	Version int     `json:"version"`
	Marks   History `json:"marks"`
}

// Histories returns the histories of the given dead letters, by ID. A dead letter without a history is omitted.
func Histories(ctx context.Context, store state.Store, ids ...string) (map[string]History, error) {
	values, err := state.GetAll(ctx, store, historySpace, ids)
	all := make(map[string]History, len(values))
	for id, data := range values {
		var stored storedHistory
		if json.Unmarshal(data, &stored) != nil || stored.Version != version {
			return nil, errDamaged
		}
		all[id] = stored.Marks
	}
	return all, err
}

// Ref identifies a dead letter by its channel and ID.
type Ref struct{ Channel, ID string }

func (r Ref) list() state.List { return state.List{Kind: heldKind, Name: r.Channel, Part: r.ID} }

// Held returns a channel's held dead letters, oldest first. If channel is empty, it returns those of every channel.
func Held(ctx context.Context, store state.Store, channel string) (all []Ref, err error) {
	lists, err := store.Lists(ctx, heldKind, channel)
	for _, l := range lists {
		all = append(all, Ref{l.Name, l.Part})
	}
	return all, err
}

// Versions returns the original of a held dead letter followed by its edits, each as a serialised exchange.
func (r Ref) Versions(ctx context.Context, store state.Store) (all [][]byte, err error) {
	for e, err := range spool.Entries(ctx, store, r.list(), 0) {
		if err != nil {
			return nil, err
		} else if len(e.Data) == 0 || e.Data[0] != version {
			return nil, errDamaged
		}
		all = append(all, e.Data[1:])
	}
	return all, nil
}

// Order is a queued request to redrive a held dead letter. An engine that runs the route carries it out.
type Order struct {
	Version int `json:"version"`
	Ref
	Who            string `json:"who"`
	WithoutHeaders bool   `json:"without_headers,omitempty"`
}

// Change is a batch of changes to dead letters.
type Change struct{ state.Batch }

// Hold appends a serialised exchange to a dead letter's versions.
func (c *Change) Hold(r Ref, exchange []byte) {
	c.Append = append(c.Append, state.Addition{List: r.list(), Entries: []state.Entry{{Count: 1, Data: append([]byte{version}, exchange...)}}})
}

// Drop removes all of a dead letter's versions. Within one Change, it takes effect before any Hold.
func (c *Change) Drop(r Ref) {
	c.Remove = append(c.Remove, state.Removal{List: r.list(), Through: math.MaxInt64})
}

// Mark appends m to a dead letter's history, and returns the new history. If m changes the status of a queued dead
// letter, Mark also removes it from the redrive queue.
func (c *Change) Mark(id string, h History, m Mark) History {
	if last := h.Last(); last.Action == Queued && m.Action != Edited && m.Action != Moved {
		c.Remove = append(c.Remove, state.Removal{List: queued(last.Through, id), Through: math.MaxInt64})
	}
	h = append(slices.Clip(h), m)
	data, _ := json.Marshal(storedHistory{version, h}) // encoding text and times cannot fail
	c.Put = append(c.Put, state.Value{Key: state.Key{Space: historySpace, ID: id}, Data: data})
	return h
}

func queued(route, id string) state.List { return state.List{Kind: queueKind, Name: route, Part: id} }

// Queue queues a redrive through a route, and returns the dead letter's updated history.
func (c *Change) Queue(route string, o Order, h History) History {
	o.Version = version
	data, _ := json.Marshal(o) // encoding text and a flag cannot fail
	c.Append = append(c.Append, state.Addition{List: queued(route, o.ID), Entries: []state.Entry{{Count: 1, Data: data}}})
	return c.Mark(o.ID, h, Mark{Time: time.Now().UTC(), Who: o.Who, Action: Queued, Through: route})
}

// Orders returns one list for each queued redrive, oldest first. A list's name is the route's ID.
func Orders(ctx context.Context, store state.Store) ([]state.Summary, error) {
	return store.Lists(ctx, queueKind, "")
}

// ReadOrder reads the request in a list from [Orders]. The result has an empty ID if the request has since been carried
// out or withdrawn.
func ReadOrder(ctx context.Context, store state.Store, l state.List) (o Order, err error) {
	entries, err := store.Read(ctx, l, 0, 0)
	if len(entries) > 0 && (json.Unmarshal(entries[0].Data, &o) != nil || o.Version != version) {
		return Order{}, errDamaged
	}
	return o, err
}

// Busy returns the key of a value that an engine keeps set while it redrives dead letters through a route.
func Busy(route string) state.Key { return state.Key{Space: "redriving", ID: route} }
