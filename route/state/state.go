// Package state says what patterns may keep beyond the life of a process. Packages sqlite and
// postgres implement it, and an engine takes one through route.WithState.
//
// There are four things to keep: ordered lists (a spool, an open group), values that may expire
// (a seen key, a claim, a setting), leases, which give a job to one instance, and the chains of
// message stores. Start with [Store].
package state

import (
	"context"
	"errors"
	"time"
)

// Store is a state layer. Its methods may be called from any goroutine.
type Store interface {
	Chains
	// Write makes all the changes of b or none, and returns once they would survive a power cut.
	// After an error they may have been made all the same.
	Write(ctx context.Context, b Batch) error
	// Read returns the entries of l that follow the sequence number after, in order: as many as fit
	// in maxBytes, but at least one if there is any.
	Read(ctx context.Context, l List, after int64, maxBytes int) ([]Entry, error)
	// Lists describes the lists of a kind that have entries, oldest entry first. If name is not
	// empty, it leaves out the lists with another name.
	Lists(ctx context.Context, kind, name string) ([]Summary, error)
	// Get returns the value under k, or nil if there is none or it has expired.
	Get(ctx context.Context, k Key) ([]byte, error)
	// Lease gives or renews name to holder for the length of term, and reports false if another has
	// it. A term of 0 gives it up.
	Lease(ctx context.Context, name, holder string, term time.Duration) (bool, error)
	// Close frees the store. Call it after the engine has stopped.
	Close() error
}

var (
	// ErrInUse says that another process has the store to itself.
	ErrInUse = errors.New("in use by another process")
	// ErrUnreachable says that the store's server could not be reached, which may pass.
	ErrUnreachable = errors.New("cannot be reached")
)

// List names a sequence of entries. A list exists while it has entries.
type List struct {
	// Kind is the pattern that keeps the list, and Name the step of that kind.
	Kind, Name string
	// Part tells one step's lists apart. It may be any bytes, up to 1 KB.
	Part string
}

// Entry is one element of a list.
type Entry struct {
	// Seq is given by the store. It rises through all lists, and is never used again.
	Seq int64
	// Count is how many messages Data holds.
	Count int
	Data  []byte
}

// Summary is the extent of a list.
type Summary struct {
	List
	// First is the sequence number of its oldest entry.
	First int64
	// Count and Bytes are the totals of its entries.
	Count, Bytes int64
}

// Key names a value. ID may be any bytes, up to 1 KB.
type Key struct{ Space, ID string }

// Batch is changes that are made together, in the order of its fields.
type Batch struct {
	Remove []Removal
	Append []Addition
	Delete []Key
	Put    []Value
}

// Removal takes a list's entries away, up to and including the sequence number Through.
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
	// Lifetime is how long the value is kept, by the store's clock. 0 is for ever.
	Lifetime time.Duration
	// IfAbsent leaves a value that is already there.
	IfAbsent bool
}

// BulkGetter is a [Store] that can look many values up in one call.
type BulkGetter interface {
	// GetAll returns the values of a space that have one of the IDs, by ID.
	GetAll(ctx context.Context, space string, ids []string) (map[string][]byte, error)
}

// GetAll is [BulkGetter.GetAll] for any store.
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
