// Package catalogue stores metadata about routes in the state layer. Running engines write it, so that a command which
// has only the state layer can learn the taps' business keys, where messages go, and how long they must be kept.
//
// An item is kept after its route is removed, because the data that it describes is kept too.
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

// Key is a business key that a tap declares, or by which a store has been indexed.
type Key struct {
	Name string `json:"name"`
	// Owner is the tap's ID, or store:NAME.
	Owner string `json:"owner"`
	Source
	// Verdict is Plain or Personal. It is empty until a message has had a value for the key.
	Verdict string `json:"verdict,omitempty"`
	// Fingerprint identifies the secret from which the key's pseudonyms are derived, if that secret is known.
	Fingerprint string    `json:"fingerprint,omitempty"`
	Since       time.Time `json:"since"`
}

// The values of [Key.Verdict]. A key is personal if redaction changes its value.
const (
	Plain    = "plain"
	Personal = "personal"
)

// Source is the text of a key's expression, either in expr or as the YAML of a route file. Both are empty for an
// expression that is written in Go.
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

// Endpoint is an endpoint that a route reads or sends to.
type Endpoint struct {
	// Name is the scheme and path. URI adds the options that locate the endpoint, and never contains a secret.
	Name string `json:"name"`
	URI  string `json:"uri"`
	Use  string `json:"use"`
}

// The values of [Endpoint.Use]. Letters marks a route's dead letter channel. SomeLetters marks a channel that has
// received a dead letter in some other way, and so may also contain ordinary messages.
const (
	Read        = "source"
	Written     = "destination"
	Letters     = "dead letters"
	SomeLetters = "some dead letters"
)

// Duty is a minimum retention (keepAtLeast): the period during which a store's entries or a tap's copies may not be
// erased.
type Duty struct {
	// Owner is the tap's ID, or store:NAME.
	Owner  string        `json:"owner"`
	Period time.Duration `json:"period"`
}

// An Item has an identity within its section.
type Item interface{ identity() string }

func (k Key) identity() string      { return k.Name + " " + k.Owner }
func (t Tap) identity() string      { return t.ID }
func (e Endpoint) identity() string { return e.Use + " " + e.Name }
func (d Duty) identity() string     { return d.Owner }

// Section is the part of the catalogue for items of one type. Each item is stored as its own list, with a single entry.
type Section[T Item] string

const kind, version = "catalogue", 1

type stored[T Item] struct {
	Version int `json:"version"`
	Item    T   `json:"item"`
}

// Put stores an item, replacing any item with the same identity. If there is such an item and merge is not nil, Put
// first calls merge, which may update the new item from the old.
func (s Section[T]) Put(ctx context.Context, store state.Store, item T, merge func(item *T, old T)) error {
	sum := sha256.Sum256([]byte(item.identity()))
	l := state.List{Kind: kind, Name: string(s), Part: string(sum[:16])}
	old, before, err := s.read(ctx, store, l)
	if before != nil && merge != nil {
		merge(&item, old)
	}
	data, _ := json.Marshal(stored[T]{version, item}) // encoding text, numbers and times cannot fail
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
