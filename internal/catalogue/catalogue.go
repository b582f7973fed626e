// Package catalogue is what running engines note of their routes in the state layer, so that a command which has only the
// state knows the taps' keys, where messages go and how long they must be kept.
//
// An item stays after its route is gone, since the data that it describes does too.
package catalogue

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/sakia-go/sakia/route/state"
)

// The sections of the catalogue.
const (
	Keys      Section[Key]      = "keys"
	Taps      Section[Tap]      = "taps"
	Endpoints Section[Endpoint] = "endpoints"
	Duties    Section[Duty]     = "duties"
)

// Key is a business key as one tap declares it, or as a store has been indexed by it.
type Key struct {
	Name string `json:"name"`
	// Owner is the tap's ID, or store:NAME.
	Owner string `json:"owner"`
	Source
	// Verdict is Plain or Personal, once a message has had the key.
	Verdict string `json:"verdict,omitempty"`
	// Fingerprint is that of the secret which makes its pseudonyms, if that is known.
	Fingerprint string    `json:"fingerprint,omitempty"`
	Since       time.Time `json:"since"`
}

// The verdicts on a key.
const (
	Plain    = "plain"
	Personal = "personal"
)

// Source is the text of a key's expression, in expr or as a route file has it. One in Go has neither.
type Source struct {
	Expr string `json:"expr,omitempty"`
	YAML string `json:"yaml,omitempty"`
}

// Tap is a tap that keeps a trail.
type Tap struct {
	ID          string `json:"id"`
	Destination string `json:"destination"`
	// Since is when its trail began.
	Since time.Time `json:"since"`
}

// Endpoint is one that a route reads or sends to.
type Endpoint struct {
	// Name is its scheme and path. URI also has the options that tell where it is, and never a secret.
	Name string `json:"name"`
	URI  string `json:"uri"`
	Use  string `json:"use"`
}

// The uses of an endpoint. A channel has the use Letters if it is a route's dead letter channel, and SomeLetters if it has got
// a dead letter in another way, and so may have other messages too.
const (
	Read        = "source"
	Written     = "destination"
	Letters     = "dead letters"
	SomeLetters = "some dead letters"
)

// Duty is how long a store's entries or a tap's copies may not be erased.
type Duty struct {
	// Owner is as in [Key].
	Owner  string        `json:"owner"`
	Period time.Duration `json:"period"`
}

// An Item has an identity within its section.
type Item interface{ identity() string }

func (k Key) identity() string      { return k.Name + " " + k.Owner }
func (t Tap) identity() string      { return t.ID }
func (e Endpoint) identity() string { return e.Use + " " + e.Name }
func (d Duty) identity() string     { return d.Owner }

// Section holds items of one type. Each is a list of its own, with one entry.
type Section[T Item] string

const kind, version = "catalogue", 1

type stored[T Item] struct {
	Version int `json:"version"`
	Item    T   `json:"item"`
}

// Put stores an item in the place of any with its identity. merge, if set, first gets that one, and may change the new.
func (s Section[T]) Put(ctx context.Context, store state.Store, item T, merge func(item *T, old T)) error {
	sum := sha256.Sum256([]byte(item.identity()))
	l := state.List{Kind: kind, Name: string(s), Part: string(sum[:16])}
	old, before, err := s.read(ctx, store, l)
	if before != nil && merge != nil {
		merge(&item, old)
	}
	data, _ := json.Marshal(stored[T]{version, item}) // it has only text, numbers and times
	if err != nil || bytes.Equal(data, before) {
		return err
	}
	return store.Write(ctx, state.Batch{
		Remove: []state.Removal{{List: l, Through: math.MaxInt64}}, Append: []state.Addition{{List: l, Entries: []state.Entry{{Count: 1, Data: data}}}},
	})
}

// All returns the section's items.
func (s Section[T]) All(ctx context.Context, store state.Store) (all []T, err error) {
	lists, err := store.Lists(ctx, kind, string(s))
	for _, l := range lists {
		item, data, err := s.read(ctx, store, l.List)
		if err != nil {
			return nil, err
		} else if data != nil {
			all = append(all, item)
		}
	}
	return all, err
}

func (s Section[T]) read(ctx context.Context, store state.Store, l state.List) (item T, data []byte, err error) {
	entries, err := store.Read(ctx, l, 0, 0)
	if len(entries) == 0 {
		return item, nil, err
	}
	var found stored[T]
	if json.Unmarshal(entries[0].Data, &found) != nil || found.Version != version {
		return item, nil, fmt.Errorf("an item among the catalogue's %s is damaged, or from a later Sakia", s)
	}
	return found.Item, entries[0].Data, nil
}
