// Package local keeps the names of the channels within an engine, for direct: and seda:.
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

// Channels is the channels of one scheme that a route reads.
type Channels[T any] struct {
	claim.Table[string, T]
	scheme string
}

type key struct{ scheme string }

// Of returns the engine's channels of a scheme.
func Of[T any](s *route.Scope, scheme string) *Channels[T] {
	return route.Shared(s, key{scheme}, func() *Channels[T] { return &Channels[T]{scheme: scheme} })
}

// Read gives a name its reader, for as long as the route that is being built lasts. shares, unless it is nil, reports
// whether it can read beside another.
func (c *Channels[T]) Read(s *route.Scope, name string, reader T, shares func(other T) bool) error {
	if other, taken := c.Planned(name); taken && (shares == nil || !shares(other)) {
		return errors.New("another route already reads this")
	}
	c.Add(route.Internal(private.Key).Owner(s), name, reader)
	return nil
}

// Unread is the error of a send to a name that has no reader. It does not quote the name, which a message may have given.
func (c *Channels[T]) Unread() error {
	return route.Permanent(fmt.Errorf("no route reads this %s: endpoint", c.scheme))
}

// Require makes it a mistake if no route reads name once all are added.
func (c *Channels[T]) Require(s *route.Scope, name string) {
	s.Defer(func() error {
		if _, ok := c.Planned(name); ok {
			return nil
		}
		return fmt.Errorf("no route reads %s:%s: %w", c.scheme, name, option.Unknown("name", name, slices.Collect(maps.Keys(c.AllPlanned()))))
	})
}
