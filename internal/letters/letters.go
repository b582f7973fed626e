// Package letters keeps, in the state layer, what operators have done with dead letters: the history of each, the letters that
// are held there, and the queue of those that wait for an engine to send them again.
//
// A letter is held once it has been moved out of a queue, has been edited or waits to be sent. Its list then has the letter as it
// was, and after that each edit.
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

// The headers that say where a dead letter has failed and why, which route gave it up, and when.
const (
	IDHeader          = "sakia_letter_id"
	FailedRouteHeader = "sakia_failed_route"
	FailedStepHeader  = "sakia_failed_step"
	AttemptsHeader    = "sakia_attempts"
	RouteHeader       = "sakia_route"
	FailedAtHeader    = "sakia_failed_at"
)

var idPattern = regexp.MustCompile(`^[0-9a-f]{16}$`)

// ID returns that of a letter, given its [IDHeader]. One that Sakia has not written, or an earlier version has, gets it from its
// place in its channel. With no place either, the ID is "".
func ID(header, position, fileName string) string {
	if idPattern.MatchString(header) {
		return header
	} else if position == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(position + "\x00" + fileName))
	return fmt.Sprintf("%x", sum[:8])
}

// NewID returns one for a letter that has no place.
func NewID() string { return fmt.Sprintf("%016x", rand.Uint64()) }

// What can be done with a letter. All but the first two are also the status that it then has.
const (
	Moved  = "moved"
	Edited = "edited"
	// Open is the status of a letter that nothing has been done with, and of one whose redrive has got nowhere.
	Open     = "open"
	Queued   = "queued"
	Redriven = "redriven"
	// FailedAgain has become a new letter.
	FailedAgain = "failed again"
	Discarded   = "discarded"
	Erased      = "erased"
)

// Mark is one thing that was done with a letter.
type Mark struct {
	Time   time.Time `json:"time"`
	Who    string    `json:"who"`
	Action string    `json:"action"`
	// Through is the route or the endpoint of a redrive, and Detail why that has got nowhere. Neither quotes the message.
	Through string `json:"through,omitempty"`
	Detail  string `json:"detail,omitempty"`
}

// History is a letter's marks, oldest first.
type History []Mark

// Last returns the mark that has given the letter its status.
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

var errDamaged = errors.New("what the state layer has of a dead letter is damaged, or from a later Sakia")

type storedHistory struct {
	Version int     `json:"version"`
	Marks   History `json:"marks"`
}

// Histories returns those of the letters that have one, by ID.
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

// Ref names a letter in its channel.
type Ref struct{ Channel, ID string }

func (r Ref) list() state.List { return state.List{Kind: heldKind, Name: r.Channel, Part: r.ID} }

// Held returns the letters that are held, oldest first. With no channel it returns those of all.
func Held(ctx context.Context, store state.Store, channel string) (all []Ref, err error) {
	lists, err := store.Lists(ctx, heldKind, channel)
	for _, l := range lists {
		all = append(all, Ref{l.Name, l.Part})
	}
	return all, err
}

// Versions returns a held letter as it was and then its edits, each a stored exchange.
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

// Order asks the engine that has a route to send a held letter through it.
type Order struct {
	Version int `json:"version"`
	Ref
	Who            string `json:"who"`
	WithoutHeaders bool   `json:"without_headers,omitempty"`
}

// Change is a batch of changes to letters.
type Change struct{ state.Batch }

// Hold adds a stored exchange to a letter's list.
func (c *Change) Hold(r Ref, exchange []byte) {
	c.Append = append(c.Append, state.Addition{List: r.list(), Entries: []state.Entry{{Count: 1, Data: append([]byte{version}, exchange...)}}})
}

// Drop empties a letter's list. It comes before any Hold.
func (c *Change) Drop(r Ref) {
	c.Remove = append(c.Remove, state.Removal{List: r.list(), Through: math.MaxInt64})
}

// Mark adds to a letter's history, and returns that. A new status takes the letter out of the queue.
func (c *Change) Mark(id string, h History, m Mark) History {
	if last := h.Last(); last.Action == Queued && m.Action != Edited && m.Action != Moved {
		c.Remove = append(c.Remove, state.Removal{List: queued(last.Through, id), Through: math.MaxInt64})
	}
	h = append(slices.Clip(h), m)
	data, _ := json.Marshal(storedHistory{version, h}) // it has only text and times
	c.Put = append(c.Put, state.Value{Key: state.Key{Space: historySpace, ID: id}, Data: data})
	return h
}

func queued(route, id string) state.List { return state.List{Kind: queueKind, Name: route, Part: id} }

// Queue adds an order, and returns the letter's history with it.
func (c *Change) Queue(route string, o Order, h History) History {
	o.Version = version
	data, _ := json.Marshal(o) // it has only text and a flag
	c.Append = append(c.Append, state.Addition{List: queued(route, o.ID), Entries: []state.Entry{{Count: 1, Data: data}}})
	return c.Mark(o.ID, h, Mark{Time: time.Now().UTC(), Who: o.Who, Action: Queued, Through: route})
}

// Orders returns the lists of those that wait, oldest first. A list's name is its route's ID.
func Orders(ctx context.Context, store state.Store) ([]state.Summary, error) {
	return store.Lists(ctx, queueKind, "")
}

// ReadOrder returns one of [Orders]. It has no ID if it has been carried out or withdrawn meanwhile.
func ReadOrder(ctx context.Context, store state.Store, l state.List) (o Order, err error) {
	entries, err := store.Read(ctx, l, 0, 0)
	if len(entries) > 0 && (json.Unmarshal(entries[0].Data, &o) != nil || o.Version != version) {
		return Order{}, errDamaged
	}
	return o, err
}

// Busy is the key of a value that an engine keeps while it sends letters through a route.
func Busy(route string) state.Key { return state.Key{Space: "redriving", ID: route} }
