package words

import "math/rand/v2"

// A Table maps hashes to values. It is consulted for every word of every message, and a Go map would hash each hash
// again, at a cost of about a tenth of the running time. The zero value is an empty table.
type Table[V any] struct {
	slots []slot[V]
	used  []int32
	shift uint8
	mixer uint64 // random, so that a sender cannot choose words that collide
}

type slot[V any] struct {
	key   uint64 // 0 if the slot is free
	value V
}

// Len returns the number of entries.
func (t *Table[V]) Len() int { return len(t.used) }

func (t *Table[V]) place(key uint64) int {
	at := int(key * t.mixer >> (t.shift & 63))
	for t.slots[at].key != key && t.slots[at].key != 0 {
		at = (at + 1) & (len(t.slots) - 1)
	}
	return at
}

// Get returns the value for a hash, and whether the table contains the hash.
func (t *Table[V]) Get(hash uint64) (value V, ok bool) {
	if t.slots == nil {
		return value, false
	}
	s := &t.slots[t.place(hash|1)]
	return s.value, s.key != 0
}

// At returns a pointer to the value for a hash, and adds a zero value if there is none. The pointer is valid until the
// next call.
func (t *Table[V]) At(hash uint64) *V {
	if 2*len(t.used) >= len(t.slots) {
		t.grow()
	}
	at := t.place(hash | 1)
	if t.slots[at].key == 0 {
		t.slots[at].key, t.used = hash|1, append(t.used, int32(at))
	}
	return &t.slots[at].value
}

func (t *Table[V]) grow() {
	const firstBits = 8
	old, used := t.slots, t.used
	if old == nil {
		t.shift, t.mixer = 64-firstBits+1, rand.Uint64()|1
	}
	t.shift--
	t.slots, t.used = make([]slot[V], 1<<(64-t.shift)), make([]int32, 0, 1<<(64-t.shift)/2)
	for _, at := range used {
		*t.At(old[at].key) = old[at].value
	}
}

// Clear removes all entries. It also releases the memory of a large table.
func (t *Table[V]) Clear() {
	const largestKept = 1 << 13
	if len(t.slots) > largestKept {
		*t = Table[V]{}
	}
	for _, at := range t.used {
		t.slots[at] = slot[V]{}
	}
	t.used = t.used[:0]
}
