// Package claim records which route uses which shared name, such as direct:audit or a tap's ID, while routes are added,
// replaced and removed. A claim is an entry in a [Table] that maps such a name to a value on behalf of an [Owner].
//
// A change to an engine's routes is built and checked before it takes effect. The checks see the change's claims
// immediately. Messages see them only after [Plan.Make], which commits the change in one atomic step.
package claim

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Plan represents one change to an engine's routes. An engine builds only one plan at a time.
type Plan struct{ made atomic.Bool }

// Make commits the plan. The claims of the owners that it adds take effect, and those of the owners that it removes
// stop applying.
func (p *Plan) Make() { p.made.Store(true) }

// Owner groups the claims of one part of a route, so that they take effect and are released together.
type Owner struct {
	begins *Plan
	ends   atomic.Pointer[Plan]
	claims []held
}

type held interface {
	release(*Owner)
	vacant() bool
}

// NewOwner returns an owner whose claims take effect when p is committed.
func NewOwner(p *Plan) *Owner { return &Owner{begins: p} }

// EndWith records that committing p removes o. Passing nil undoes that.
func (o *Owner) EndWith(p *Plan) { o.ends.Store(p) }

// Vacates reports whether any key that o claims will be unclaimed once the plan is committed.
func (o *Owner) Vacates() bool { return slices.ContainsFunc(o.claims, held.vacant) }

// Release removes all of o's claims from their tables.
func (o *Owner) Release() {
	for _, c := range o.claims {
		c.release(o)
	}
}

// Table stores the claims on one kind of name, such as tap IDs. The zero value is an empty table.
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

// Add claims a key for o. Several owners may claim the same key.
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

// Planned returns the oldest claim on key that will remain once the current plan is committed. Only the change that is
// being built may call it.
func (t *Table[K, V]) Planned(key K) (V, bool) { return t.first(key, stays) }

// Has reports whether any unreleased claim on key satisfies meets. Unlike Planned, it may be called while another
// change is being built.
func (t *Table[K, V]) Has(key K, meets func(V) bool) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.ContainsFunc(t.byKey[key], func(e entry[V]) bool { return meets(e.value) })
}

// AllPlanned returns, by key, every claim that will remain once the current plan is committed.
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

// Outgoing returns the claim on key that the current plan removes. A new version of a route uses it to take over a
// resource, such as a queue, from the old version.
func (t *Table[K, V]) Outgoing(key K) (V, bool) {
	return t.first(key, func(o *Owner) bool { p := o.ends.Load(); return p != nil && !p.made.Load() })
}

// InForce appends to the slice the claims on key that currently apply to messages. If there are none, it appends the
// newest claim that has been removed but not yet released, because the old version of a route may still be sending to a
// route that has been removed.
func (t *Table[K, V]) InForce(to []V, key K) []V {
	t.mu.RLock()
	defer t.mu.RUnlock()
	// A plan that is first seen uncommitted is treated as uncommitted for the whole call, even if it is committed
	// meanwhile.
	var pending *Plan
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

// Get returns the first claim that [Table.InForce] finds.
func (t *Table[K, V]) Get(key K) (value V, ok bool) {
	var room [1]V
	if all := t.InForce(room[:0], key); len(all) > 0 {
		return all[0], true
	}
	return value, false
}
