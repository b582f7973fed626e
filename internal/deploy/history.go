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

// Action is what has made a version.
type Action string

// A version of the action File records what the instance's own files had, so that there is something to go back to.
const (
	File     Action = "file"
	Deploy   Action = "deploy"
	Promote  Action = "promote"
	Rollback Action = "rollback"
)

// Version is one entry of the history: a route file, and the routes that it has changed.
type Version struct {
	Number int       `json:"number"`
	Time   time.Time `json:"time"`
	Who    string    `json:"who"`
	Why    string    `json:"why"`
	Action Action    `json:"action"`
	File   string    `json:"file"`
	// Routes has the IDs of those that it has added or changed, and Removed of those that it has removed.
	Routes  []string `json:"routes"`
	Removed []string `json:"removed,omitempty"`
	// Running has those of its routes that this instance runs in this version. It is not stored.
	Running []string `json:"running,omitempty"`
}

const format = 1

// A record is a version as the state layer has it, in JSON. Its number is its place in the list.
type record struct {
	Format int `json:"version"`
	Version
	// Text is the file, with its placeholders. It is left out if the version with the number SameText has it.
	Text     string `json:"text,omitempty"`
	SameText int    `json:"same_text,omitempty"`
	// Places says for each route which one of the text it is, since a route need not have an ID there.
	Places map[string]int `json:"places,omitempty"`
	// Over has the digest of each route as the files had it then, or "" for one that they lacked.
	Over    map[string]string `json:"over"`
	Discard bool              `json:"discard,omitempty"`
	// Change is the number of the first of the versions that were made together.
	Change int `json:"change"`
}

func (r *record) all() []string { return slices.Concat(r.Routes, r.Removed) }

var list = state.List{Kind: "deploy", Name: "versions"}

// A history is the versions that an instance has read.
type history struct {
	records []*record
	byRoute map[string][]*record
	after   int64
}

// read returns the versions that are new.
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

// write adds all of the versions or none.
func (h *history) write(ctx context.Context, store state.Store, records []*record) error {
	addition := state.Addition{List: list}
	for _, r := range records {
		stored := *r
		stored.Format, stored.Number, stored.SameText, stored.Change = format, 0, 0, len(h.records)+1
		if i := slices.IndexFunc(h.records, func(old *record) bool { return old.Text == r.Text }); i >= 0 {
			stored.Text, stored.SameText = "", i+1
		}
		data, _ := json.Marshal(stored) // it has only text, numbers and a time
		addition.Entries = append(addition.Entries, state.Entry{Count: 1, Data: data})
	}
	return store.Write(ctx, state.Batch{Append: []state.Addition{addition}})
}

// latest returns a route's newest version, or nil.
func (h *history) latest(id string) *record { return h.before(id, len(h.records)+1) }

// before returns a route's newest version below a number, or nil.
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
