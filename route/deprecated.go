package route

import (
	"context"
	"time"

	"github.com/sakia-go/sakia/route/internal/graph"
)

// Everything in this file is part of a released API, and must keep working.

// Spend marks an error as already seen by an error handler. Outer handlers skip it for a direct: or HTTP caller, but
// still handle it for a broker message.
//
// Deprecated: It was exported only for Sakia's own packages.
func Spend(err error) error { return markHandled(err) }

// Spent reports whether [Spend] has marked the failure.
//
// Deprecated: It was exported only for Sakia's own packages.
func (f *Failure) Spent() bool { return f.handled }

// Attempt is like [Catch], but the route's error handler still applies.
//
// Deprecated: It was exported only for Sakia's own packages.
func Attempt(ctx context.Context, ex *Exchange, timeout time.Duration, p Processor) error {
	return internalAPI{}.CatchAfterHandler(ctx, ex, timeout, p)
}

// Visiting makes an engine ignore the control bus settings in its state layer, and not report spools that it does not
// own.
//
// Deprecated: It was exported only for Sakia's own packages.
func Visiting() Option { return internalAPI{}.Visiting() }

// Counted returns the step as a processor that updates the step's counters, for use outside a [Sequence].
//
// Deprecated: It was exported only for Sakia's own packages.
func (s Step) Counted() Processor { return internalAPI{}.Counted(s) }

// Sourced reports whether the route that is being built reads from outside the process.
//
// Deprecated: It was exported only for Sakia's own packages.
func (s *Scope) Sourced() bool { return internalAPI{}.HasSource(s) }

// AcceptStreams declares that a step can read a [Stream].
//
// Deprecated: It was exported only for Sakia's own packages.
func (s *Scope) AcceptStreams() { internalAPI{}.AcceptStreams(s) }

// Computed is like [Scope.To] for a URI that is computed from a message while the engine runs.
//
// Deprecated: Use the function that [Scope.Dynamic] returns.
func (s *Scope) Computed(u URI) (Processor, error) { return s.computedTo(u) }

// Redacts records which redaction is applied to all the copies of the scope's tap.
//
// Deprecated: It was exported only for Sakia's own packages.
func (s *Scope) Redacts(how string) { internalAPI{}.SetRedaction(s, how) }

// Owes delays the shutdown of [WithMaxIdle] while the callback reports unprocessed messages.
//
// Deprecated: It was exported only for Sakia's own packages.
func (s *Scope) Owes(unprocessed func(since time.Time) bool) { internalAPI{}.DelayIdle(s, unprocessed) }

// Emitter returns a function that runs exchanges created by a step through steps, and returns once they are safe.
//
// Deprecated: It was exported only for Sakia's own packages.
func (s *Scope) Emitter(name string, steps Processor) func(context.Context, []*Exchange) error {
	return internalAPI{}.Emitter(s, name, steps)
}

// CatchUp waits until the current backlog of every source that feeds the scope's route has passed through that route.
//
// Deprecated: It was exported only for Sakia's own packages.
func (s *Scope) CatchUp(ctx context.Context) error {
	w := s.newWatch()
	s.engine.mu.Lock()
	w.Trace()
	s.engine.mu.Unlock()
	_, err := w.CatchUp(ctx, func() time.Duration { return graph.JoinTimeout })
	return err
}

// Keeper is a [GroupStore] with its configuration.
//
// Deprecated: Use [GroupStore].
type Keeper struct {
	KeeperConfig
	GroupStore
}

// KeeperConfig describes a [Keeper].
//
// Deprecated: Use [GroupStoreConfig].
type KeeperConfig = GroupStoreConfig

// Bundle is a set of messages that leave a [Keeper] together.
//
// Deprecated: Use [Group].
type Bundle = Group

// NewKeeper returns the [Keeper] for a step.
//
// Deprecated: Use [Scope.NewGroupStore].
func (s *Scope) NewKeeper(c KeeperConfig) (*Keeper, error) {
	g, err := s.NewGroupStore(c)
	if err != nil {
		return nil, err
	}
	c.Name = g.ID()
	return &Keeper{c, *g}, nil
}

// NewBundle returns an empty group.
//
// Deprecated: Use [GroupStore.NewGroup].
func (k *Keeper) NewBundle() *Bundle { return k.NewGroup() }
