package route

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/internal/graph"
	"github.com/sakia-go/sakia/route/internal/host"
)

// Scope is the engine as the parts of a route see it, while they are built and while they run.
type Scope struct {
	engine   *Engine
	side     *side
	route    *runningRoute // nil outside any route
	life     *life         // that answers for what is set up in the scope; nil outside any route
	tap      *tap          // set in the scope that AddTap returns
	place    string
	node     *node         // of the step that is being built
	branch   *graph.Branch // that the next step is added to
	computed bool          // the URI that is being opened has text from a message
	shared   bool          // see Rule
	copies   *copies       // set while the steps of a tap are built
}

// copies is where a tap's copies run, and what handles their failures.
type copies struct {
	scope   *Scope
	onError ErrorHandler
}

// A side is the main flow or a tap.
type side struct {
	*host.Side
	// These are a tap's. The versions of a route may share its side, and owner is the tap of the latest.
	settings atomic.Pointer[TapSettings]
	owner    atomic.Pointer[tap]
	stop     context.CancelFunc
}

// Scope returns one on the main flow, outside any route.
func (e *Engine) Scope() *Scope { return &Scope{engine: e, side: e.main} }

// At returns the scope for a step that is defined at place, a file and line.
func (s *Scope) At(place string) *Scope {
	at := *s
	at.place = place
	return &at
}

// ForCopies returns the scope in which to build the steps of a tap, given the one from
// [Scope.AddTap]. Work that those steps keep for later then stays the tap's, failures and all.
func (s *Scope) ForCopies(tap *Scope, onError ErrorHandler) *Scope {
	within := *s
	within.copies = &copies{tap, onError}
	return &within
}

// later returns the job for steps that run apart from the exchange that reached them, and the scope
// to run it in.
func (s *Scope) later(steps Processor) (Job, *Scope) {
	if c := s.copies; c != nil {
		return Job{Steps: steps, OnError: c.onError}, c.scope
	}
	return Job{Steps: s.route.within(steps)}, s
}

// resultJob is [Scope.later] for exchanges that a step has made, whose failures nobody else would hear of.
func (s *Scope) resultJob(name string, steps Processor) (Job, *Scope) {
	job, scope := s.later(steps)
	job.Steps = scope.entry(name, job)
	job.Done = func(_ *Exchange, err error, abandoned bool) {
		if err != nil && !abandoned {
			scope.Logger().Warn(scope.side.Qualify(name+": a result failed"), "error", err)
		}
	}
	return job, scope
}

// Default returns what [WithDefaults] gives for an option of a scheme.
func (s *Scope) Default(scheme, option string) string {
	if c := s.planned(); c != nil && c.Defaults != nil {
		return c.Defaults(scheme, option)
	}
	return (*s.engine.defaults.Load())(scheme, option)
}

// RouteID returns the ID of the route that is being built.
func (s *Scope) RouteID() string {
	if s.route == nil {
		return ""
	}
	return s.route.ID
}

// Tap returns the ID of the tap whose copies run in this scope, or "" on the main flow.
func (s *Scope) Tap() string { return s.side.Tap }

// Logger returns the engine's logger. Nothing from a message's body may go to it unasked.
func (s *Scope) Logger() *slog.Logger { return s.engine.host.Logger }

// Limits returns the engine's limits.
func (s *Scope) Limits() Limits { return s.engine.limits }

// Now returns the time on the engine's clock.
func (s *Scope) Now() time.Time { return s.engine.now() }

// Context lasts until the engine has stopped, or has run out of time to stop in.
func (s *Scope) Context() context.Context { return s.side.Context }

// Sequence returns the steps as one processor.
func (s *Scope) Sequence(steps ...Step) *Sequence {
	return &Sequence{route: s.RouteID(), steps: steps, order: flow.Steps{Count: len(steps)}, follower: s.engine.follower}
}

// Adopt moves an exchange into this scope.
func (s *Scope) Adopt(ex *Exchange) { ex.scope, ex.at, ex.way = s, s.node, trail.Way{} }

// Shared returns the value that the scope keeps under key, and has open make it the first time.
// Use a key type of your own. Connections belong in the exchange's scope, [Exchange.Scope], which
// keeps a tap's apart from the main flow's. If the value is an [io.Closer], the engine closes it
// as it stops.
func Shared[K comparable, V any](s *Scope, key K, open func() V) V {
	return host.Shared(s.side.Side, key, open)
}
