package registry

import (
	"context"
	"sync"
	"time"
)

const (
	// refusalAge is how long an error is cached, so that a series of bad messages does not cause a request each.
	refusalAge = 5 * time.Second
	// mostEntries limits the size of a cache, whose keys come from messages.
	mostEntries = 10_000
)

// A cache stores the registry's responses. Concurrent callers for the same key share one request.
type cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*entry[V]
}

type entry[V any] struct {
	asked   chan struct{} // closed once the other fields are set
	settled bool
	value   V
	err     error
	expires time.Time // zero means never
}

func (e *entry[V]) expired() bool {
	return e.settled && !e.expires.IsZero() && time.Now().After(e.expires)
}

// has reports whether get would return immediately.
func (c *cache[K, V]) has(key K) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[key]
	return e != nil && e.settled && !e.expired()
}

// get returns the cached value for a key, and calls ask if there is none. A value is kept for age, or for ever if age
// is 0.
func (c *cache[K, V]) get(ctx context.Context, key K, age time.Duration, ask func() (V, error)) (value V, err error) {
	e, mine := c.claim(key)
	for ; !mine; e, mine = c.claim(key) {
		select {
		case <-e.asked:
		case <-ctx.Done():
			return value, ctx.Err()
		}
		if e.settled { // otherwise the caller that made the request was cancelled
			return e.value, e.err
		}
	}
	value, err = ask()
	c.mu.Lock()
	defer c.mu.Unlock()
	defer close(e.asked)
	if err != nil && ctx.Err() != nil {
		delete(c.entries, key)
		return value, err
	} else if err != nil {
		age = refusalAge
	}
	if e.settled, e.value, e.err = true, value, err; age > 0 {
		e.expires = time.Now().Add(age)
	}
	return value, err
}

// claim returns the entry for a key, and whether the caller must fill it.
func (c *cache[K, V]) claim(key K) (_ *entry[V], mine bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[key]; e != nil && !e.expired() {
		return e, false
	} else if c.entries == nil {
		c.entries = map[K]*entry[V]{}
	}
	if len(c.entries) >= mostEntries {
		for other := range c.entries {
			delete(c.entries, other) // evict an arbitrary entry
			break
		}
	}
	c.entries[key] = &entry[V]{asked: make(chan struct{})}
	return c.entries[key], true
}
