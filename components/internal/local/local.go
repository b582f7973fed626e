// Package local keeps the names of the channels within an engine, for direct: and seda:.
package local

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/route"
)

// Channels is the channels of one scheme that a route reads.
type Channels[T any] struct {
	scheme string

	mu     sync.RWMutex
	byName map[string]T
}

type key struct{ scheme string }

// Of returns the engine's channels of a scheme.
func Of[T any](s *route.Scope, scheme string) *Channels[T] {
	return route.Shared(s, key{scheme}, func() *Channels[T] { return &Channels[T]{scheme: scheme, byName: map[string]T{}} })
}

// Add gives a name its reader.
func (c *Channels[T]) Add(name string, reader T) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, taken := c.byName[name]; taken {
		return errors.New("another route already reads this")
	}
	c.byName[name] = reader
	return nil
}

// Get returns the reader of a name. Its error does not quote the name, which a message may have given.
func (c *Channels[T]) Get(name string) (reader T, err error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	reader, ok := c.byName[name]
	if !ok {
		err = route.Permanent(fmt.Errorf("no route reads this %s: endpoint", c.scheme))
	}
	return reader, err
}

// Require makes it a mistake if no route reads name once all are added.
func (c *Channels[T]) Require(s *route.Scope, name string) {
	s.Defer(func() error {
		c.mu.RLock()
		defer c.mu.RUnlock()
		if _, ok := c.byName[name]; ok {
			return nil
		}
		return fmt.Errorf("no route reads %s:%s: %w", c.scheme, name, option.Unknown("name", name, slices.Collect(maps.Keys(c.byName))))
	})
}
