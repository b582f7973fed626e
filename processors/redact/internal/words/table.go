package words

import "math/rand/v2"

// A Table maps hashes to values. It is asked for every word of every message, where a map would hash
// the hash again and take a tenth of the time. Its zero value is empty.
type Table[V any] struct {
	slots []slot[V]
	used  []int32
	shift uint8
	mixer uint64 // random, so that nobody can choose words that crowd together
}

type slot[V any] struct {
	key   uint64 // 0 if it is free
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

// Get returns the value of a hash, and whether it has one.
func (t *Table[V]) Get(hash uint64) (value V, ok bool) {
	if t.slots == nil {
		return value, false
	}
	s := &t.slots[t.place(hash|1)]
	return s.value, s.key != 0
}

// At returns the value of a hash for changing, until the next call. It adds a zero one if need be.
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

// Clear removes all entries, and lets go of the memory if there is much.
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
