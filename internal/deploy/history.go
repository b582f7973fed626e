package deploy

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route/state"
)

// Action is the operation that created a version.
type Action string

// The actions. A File version records the content of the instance's own files, so that a rollback can return to it.
const (
	File     Action = "file"
	Deploy   Action = "deploy"
	Promote  Action = "promote"
	Rollback Action = "rollback"
)

// Version is one entry in the history: a route file, and the routes that it changed.
type Version struct {
	Number int       `json:"number"`
	Time   time.Time `json:"time"`
	Who    string    `json:"who"`
	Why    string    `json:"why"`
	Action Action    `json:"action"`
	File   string    `json:"file"`
	// Routes lists the IDs of the routes that the version added or changed. Removed lists those that it removed.
	Routes  []string `json:"routes"`
	Removed []string `json:"removed,omitempty"`
	// Running lists the routes for which this instance is running this version. It is not stored.
	Running []string `json:"running,omitempty"`
}

const format = 1

// A record is the stored form of a version, in JSON. The version's number is the record's position in the list.
type record struct {
	Format int `json:"version"`
	Version
	// Text is the file, with its placeholders unresolved. If an earlier version has the same text, Text is omitted and
	// SameText is that version's number.
	Text     string `json:"text,omitempty"`
	SameText int    `json:"same_text,omitempty"`
	// Places maps each route ID to the route's index in Text, since a route need not have an ID in the file.
	Places map[string]int `json:"places,omitempty"`
	// Over maps each route ID to the digest of the definition in the files that this version overrides. The digest is
	// "" if the files did not define the route.
	Over    map[string]string `json:"over"`
	Discard bool              `json:"discard,omitempty"`
	// Change groups versions that were created together. It is the number of the first of them.
	Change int `json:"change"`
}

func (r *record) all() []string { return slices.Concat(r.Routes, r.Removed) }

var list = state.List{Kind: "deploy", Name: "versions"}

// A history caches the versions that this instance has read from the state layer.
type history struct {
	records []*record
	byRoute map[string][]*record
	after   int64
}

// read loads and returns the versions that were stored since the last call.
func (h *history) read(ctx context.Context, store state.Store) (added []*record, err error) {
	for entry, err := range spool.Entries(ctx, store, list, h.after) {
		r := &record{}
		if err != nil {
			return added, fmt.Errorf("reading the routes' versions: %w", err)
		} else if json.Unmarshal(entry.Data, r) != nil || r.Format != format || r.SameText < 0 || r.SameText > len(h.records) {
			return added, fmt.Errorf("version %d of the routes is damaged, or from a later Sakia", len(h.records)+1)
		}
		if r.Number = len(h.records) + 1; r.SameText > 0 {
			r.Text = h.records[r.SameText-1].Text
		}
		if h.records, h.after, added = append(h.records, r), entry.Seq, append(added, r); h.byRoute == nil {
			h.byRoute = map[string][]*record{}
		}
		for _, id := range r.all() {
			h.byRoute[id] = append(h.byRoute[id], r)
		}
	}
	return added, nil
}

// write stores the versions atomically.
func (h *history) write(ctx context.Context, store state.Store, records []*record) error {
	addition := state.Addition{List: list}
	for _, r := range records {
		stored := *r
		stored.Format, stored.Number, stored.SameText, stored.Change = format, 0, 0, len(h.records)+1
		if i := slices.IndexFunc(h.records, func(old *record) bool { return old.Text == r.Text }); i >= 0 {
			stored.Text, stored.SameText = "", i+1
		}
		data, _ := json.Marshal(stored) // encoding text, numbers and a time cannot fail
		addition.Entries = append(addition.Entries, state.Entry{Count: 1, Data: data})
	}
	return store.Write(ctx, state.Batch{Append: []state.Addition{addition}})
}

// latest returns a route's newest version, or nil.
func (h *history) latest(id string) *record { return h.before(id, len(h.records)+1) }

// before returns a route's newest version with a number lower than number, or nil.
func (h *history) before(id string, number int) *record {
	for _, r := range slices.Backward(h.byRoute[id]) {
		if r.Number < number {
			return r
		}
	}
	return nil
}

func (h *history) find(number int) (*record, error) {
	if number < 1 || number > len(h.records) {
		return nil, engine.NotFound(fmt.Errorf("there is no version %d; see sakia ctl versions", number))
	}
	return h.records[number-1], nil
}
