// Package local is the registry of in-process channel names, which direct: and seda: use.
package local

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sakia-go/sakia/internal/claim"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

// Channels maps the channel names of one scheme to their readers.
type Channels[T any] struct {
	claim.Table[string, T]
	scheme string
}

type key struct{ scheme string }

// Of returns the engine's channels of a scheme.
func Of[T any](s *route.Scope, scheme string) *Channels[T] {
	return route.Shared(s, key{scheme}, func() *Channels[T] { return &Channels[T]{scheme: scheme} })
}

// Read registers reader under name, for the lifetime of the route that is being built. If the name already has a
// reader, Read fails, unless shares is not nil and reports that the two readers can share the name.
func (c *Channels[T]) Read(s *route.Scope, name string, reader T, shares func(other T) bool) error {
	if other, taken := c.Planned(name); taken && (shares == nil || !shares(other)) {
		return errors.New("another route already reads this")
	}
	c.Add(route.Internal(private.Key).Owner(s), name, reader)
	return nil
}

// Unread returns the error for a send to a name that has no reader. The error does not quote the name, which may have
// come from a message.
func (c *Channels[T]) Unread() error {
	return route.Permanent(fmt.Errorf("no route reads this %s: endpoint", c.scheme))
}

// Require reports a load error if no route reads name once all routes have been added.
func (c *Channels[T]) Require(s *route.Scope, name string) {
	s.Defer(func() error {
		if _, ok := c.Planned(name); ok {
			return nil
		}
		return fmt.Errorf("no route reads %s:%s: %w", c.scheme, name, option.Unknown("name", name, slices.Collect(maps.Keys(c.AllPlanned()))))
	})
}
