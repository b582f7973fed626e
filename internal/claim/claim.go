// Package claim keeps what routes have to agree on, such as who reads direct:audit, while routes come and go.
//
// A change to an engine's routes is built and checked before it takes effect. Its claims are seen by the checks at
// once, and by messages only when its [Plan] is made, which is one atomic step. Start with [Table].
package claim

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Plan is one change to an engine's routes. An engine has one at a time.
type Plan struct{ made atomic.Bool }

// Make puts the plan's claims in force, in the place of those of the owners that it ends.
func (p *Plan) Make() { p.made.Store(true) }

// Owner holds claims for a part of a route.
type Owner struct {
	begins *Plan
	ends   atomic.Pointer[Plan]
	claims []held
}

type held interface {
	release(*Owner)
	vacant() bool
}

// NewOwner returns an owner that a plan brings.
func NewOwner(p *Plan) *Owner { return &Owner{begins: p} }

// EndWith says that a plan does away with o. Nil takes that back.
func (o *Owner) EndWith(p *Plan) { o.ends.Store(p) }

// Vacates reports whether o has a key that nobody will claim once the plan is made.
func (o *Owner) Vacates() bool { return slices.ContainsFunc(o.claims, held.vacant) }

// Release gives up every claim.
func (o *Owner) Release() {
	for _, c := range o.claims {
		c.release(o)
	}
}

// Table has the claims on some kind of name. The zero value is empty.
type Table[K comparable, V any] struct {
	mu    sync.RWMutex
	byKey map[K][]entry[V] // oldest first
}

type entry[V any] struct {
	owner *Owner
	value V
}

type keyOf[K comparable, V any] struct {
	*Table[K, V]
	key K
}

func (k keyOf[K, V]) release(o *Owner) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.byKey[k.key] = slices.DeleteFunc(k.byKey[k.key], func(e entry[V]) bool { return e.owner == o }); len(k.byKey[k.key]) == 0 {
		delete(k.byKey, k.key)
	}
}

func (k keyOf[K, V]) vacant() bool {
	_, claimed := k.Planned(k.key)
	return !claimed
}

// Add claims a key. Several owners may have the same one.
func (t *Table[K, V]) Add(o *Owner, key K, value V) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byKey == nil {
		t.byKey = map[K][]entry[V]{}
	}
	t.byKey[key], o.claims = append(t.byKey[key], entry[V]{o, value}), append(o.claims, keyOf[K, V]{t, key})
}

func (t *Table[K, V]) first(key K, match func(*Owner) bool) (value V, ok bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, e := range t.byKey[key] {
		if match(e.owner) {
			return e.value, true
		}
	}
	return value, false
}

func stays(o *Owner) bool { return o.ends.Load() == nil }

// Planned returns the oldest claim on a key that will stand once the plan is made. It is for the change that is being built.
func (t *Table[K, V]) Planned(key K) (V, bool) { return t.first(key, stays) }

// Has reports whether any claim on a key that has not been released meets a condition. Unlike Planned, it may be called while
// another change is being built.
func (t *Table[K, V]) Has(key K, meets func(V) bool) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.ContainsFunc(t.byKey[key], func(e entry[V]) bool { return meets(e.value) })
}

// AllPlanned returns every claim that will stand then, by key.
func (t *Table[K, V]) AllPlanned() map[K][]V {
	t.mu.RLock()
	defer t.mu.RUnlock()
	all := map[K][]V{}
	for key, entries := range t.byKey {
		for _, e := range entries {
			if stays(e.owner) {
				all[key] = append(all[key], e.value)
			}
		}
	}
	return all
}

// Outgoing returns the claim that the plan ends, for a successor that takes something over from it.
func (t *Table[K, V]) Outgoing(key K) (V, bool) {
	return t.first(key, func(o *Owner) bool { p := o.ends.Load(); return p != nil && !p.made.Load() })
}

// InForce appends the claims on a key that hold for messages now. If there is none, it appends the last that has ended and
// is not released yet, since the old version of a route may still be sending to a route that has been removed.
func (t *Table[K, V]) InForce(to []V, key K) []V {
	t.mu.RLock()
	defer t.mu.RUnlock()
	var pending *Plan // each plan is read as it was first seen, although it may be made meanwhile
	isMade := func(p *Plan) bool {
		if p != nil && p != pending && !p.made.Load() {
			pending = p
		}
		return p != nil && p != pending
	}
	before, ended := len(to), -1
	for i, e := range t.byKey[key] {
		switch {
		case !isMade(e.owner.begins):
		case isMade(e.owner.ends.Load()):
			ended = i
		default:
			to = append(to, e.value)
		}
	}
	if len(to) == before && ended >= 0 {
		to = append(to, t.byKey[key][ended].value)
	}
	return to
}

// Get returns the first of [Table.InForce].
func (t *Table[K, V]) Get(key K) (value V, ok bool) {
	var room [1]V
	if all := t.InForce(room[:0], key); len(all) > 0 {
		return all[0], true
	}
	return value, false
}
