// Package state defines the interface of the state layer, where patterns keep data that must survive a restart.
// Packages sqlite and postgres implement it, and route.WithState gives an implementation to an engine.
//
// A state layer stores four kinds of data:
//   - ordered lists, such as a spool or an aggregate's open group
//   - values that may expire, such as an idempotency key, a claim check or a setting
//   - leases, which assign a job to one instance
//   - the chains of message stores
//
// Start with [Store].
package state

import (
	"context"
	"errors"
	"time"
)

// Store is a state layer. Its methods may be called from any goroutine.
type Store interface {
	Chains
	// Write applies b atomically, and returns once the changes would survive a power cut. If Write returns an error,
	// the changes may still have been applied.
	Write(ctx context.Context, b Batch) error
	// Read returns the entries of l that follow the sequence number after, in order: as many as fit
	// in maxBytes, but at least one if there is any.
	Read(ctx context.Context, l List, after int64, maxBytes int) ([]Entry, error)
	// Lists describes the non-empty lists of a kind, ordered by their oldest entries. If name is not empty, Lists
	// returns only the lists with that name.
	Lists(ctx context.Context, kind, name string) ([]Summary, error)
	// Get returns the value under k, or nil if there is none or it has expired.
	Get(ctx context.Context, k Key) ([]byte, error)
	// Lease grants the named lease to holder for the duration term, or renews it. It reports false if another holder
	// has the lease. A term of 0 releases the lease.
	Lease(ctx context.Context, name, holder string, term time.Duration) (bool, error)
	// Close frees the store. Call it after the engine has stopped.
	Close() error
}

var (
	// ErrInUse means that another process has exclusive use of the store.
	ErrInUse = errors.New("in use by another process")
	// ErrUnreachable means that the store's server could not be reached. The condition may be temporary.
	ErrUnreachable = errors.New("cannot be reached")
)

// List names a sequence of entries. A list exists while it has entries.
type List struct {
	// Kind is the pattern that owns the list, and Name identifies the step.
	Kind, Name string
	// Part distinguishes the lists of one step. It may be any bytes, up to 1 KB.
	Part string
}

// Entry is one element of a list.
type Entry struct {
	// Seq is assigned by the store. It increases across all lists, and is never reused.
	Seq int64
	// Count is how many messages Data holds.
	Count int
	Data  []byte
}

// Summary describes the size of a list.
type Summary struct {
	List
	// First is the sequence number of its oldest entry.
	First int64
	// Count and Bytes are the totals of its entries.
	Count, Bytes int64
}

// Key names a value. ID may be any bytes, up to 1 KB.
type Key struct{ Space, ID string }

// Batch is a set of changes that are applied atomically, in the order of its fields.
type Batch struct {
	Remove []Removal
	Append []Addition
	Delete []Key
	Put    []Value
}

// Removal removes a list's entries, up to and including the sequence number Through.
type Removal struct {
	List
	Through int64
}

// Addition puts entries at the end of a list.
type Addition struct {
	List
	Entries []Entry
}

// Value is data under a key.
type Value struct {
	Key
	Data []byte
	// Lifetime is how long the value is kept, by the store's clock. 0 means for ever.
	Lifetime time.Duration
	// IfAbsent stores the value only if the key has no unexpired value.
	IfAbsent bool
}

// BulkGetter is a [Store] that can look many values up in one call.
type BulkGetter interface {
	// GetAll returns the values of a space that have one of the IDs, by ID.
	GetAll(ctx context.Context, space string, ids []string) (map[string][]byte, error)
}

// GetAll is like [BulkGetter.GetAll], but falls back to one Get per ID if s is not a BulkGetter.
func GetAll(ctx context.Context, s Store, space string, ids []string) (map[string][]byte, error) {
	if bulk, ok := s.(BulkGetter); ok {
		return bulk.GetAll(ctx, space, ids)
	}
	found := map[string][]byte{}
	for _, id := range ids {
		data, err := s.Get(ctx, Key{space, id})
		if err != nil {
			return nil, err
		} else if data != nil {
			found[id] = data
		}
	}
	return found, nil
}
