package route

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route/internal/errs"
)

// ErrOrphans is returned for a [Change] that would leave behind state that no step owns, such as a removed tap's
// backlog.
var ErrOrphans = errors.New("keep the step and its ID until this state is empty, or discard the state")

// A keptState is state that a step keeps between messages, such as a spool or open groups.
type keptState struct {
	private.Kept
	routeID string
}

// Keeping registers a step's state with the engine. A change orphans that state unless a new step registers the same
// name.
func (internalAPI) Keeping(s *Scope, k private.Kept) { s.keeping(k) }

func (s *Scope) keeping(k private.Kept) {
	if s.planned() != nil {
		s.life.kept = append(s.life.kept, keptState{k, s.life.routeID})
		s.engine.kept.Add(s.life.Owner, k.Name, struct{}{})
	}
}

// A fate is what happens to a retired step's state during a change.
type fate int

const (
	handedOn  fate = iota // a new step takes over the state, which has the same name
	emptied               // the retired step first finishes what it has
	discarded             // the state is deleted
)

func (c *change) fateOf(name string) fate {
	switch {
	case !slices.ContainsFunc(c.orphans, func(k keptState) bool { return k.Name == name }):
		return handedOn
	case c.Discard:
		return discarded
	}
	return emptied
}

// findOrphans notes the state that would lose its owner, and refuses the change if any of it is not empty.
func (c *change) findOrphans(ctx context.Context) error {
	var all []error
	for _, l := range c.ended {
		for _, k := range l.kept {
			if _, kept := c.engine.kept.Planned(k.Name); kept {
				continue
			} else if c.orphans = append(c.orphans, k); c.Discard || c.KeepOrphans {
				continue
			}
			if content, err := k.Content(ctx, false); err != nil {
				all = append(all, fmt.Errorf("route %s: %s could not be inspected: %w", k.routeID, k.Name, err))
			} else if content != "" {
				all = append(all, fmt.Errorf("route %s: %s has %s, which no step would own; %w", k.routeID, k.Name, content, ErrOrphans))
			}
		}
	}
	return errors.Join(all...)
}

// discardOrphans runs once the old versions have stopped, and deletes the orphaned state if the change asks for that.
// Otherwise it reports any state that was added after findOrphans checked, and that remains in the state layer.
func (c *change) discardOrphans() {
	ctx := c.engine.host.Work
	for _, k := range c.orphans {
		if _, kept := c.engine.kept.Get(k.Name); kept { // a later change has restored the step
			continue
		}
		content, err := k.Content(ctx, true)
		if err == nil && content != "" && c.Discard {
			err = k.Discard(ctx)
		}
		switch {
		case err != nil:
			c.note("route %s: %s may be left in the state layer: %s", k.routeID, k.Name, errs.Public(err))
		case content != "" && c.Discard:
			c.note("route %s: %s had %s, now discarded", k.routeID, k.Name, content)
		case content != "":
			c.note("route %s: %s still has %s, kept in the state layer", k.routeID, k.Name, content)
		}
	}
}
