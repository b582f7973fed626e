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

// Scope gives the parts of a route access to the engine, both while they are built and while they run.
type Scope struct {
	engine   *Engine
	side     *side
	route    *runningRoute // nil outside any route
	life     *life         // owns the resources set up in the scope; nil outside any route
	tap      *tap          // set in the scope that AddTap returns
	place    string
	node     *node         // the step that is being built
	branch   *graph.Branch // the branch that the next step is added to
	computed bool          // the URI that is being opened contains text from a message
	shared   bool          // see Rule
	copies   *copies       // set while the steps of a tap are built
}

// copies contains the scope in which a tap's copies run, and the handler for their failures.
type copies struct {
	scope   *Scope
	onError ErrorHandler
}

// A side is the isolated context, with its own connections, of the main flow or of one tap.
type side struct {
	*host.Side
	// These are used only for a tap. Versions of a route may share a tap's side, and owner is the latest version's tap.
	settings atomic.Pointer[TapSettings]
	owner    atomic.Pointer[tap]
	stop     context.CancelFunc
}

// Scope returns a scope on the main flow, outside any route.
func (e *Engine) Scope() *Scope { return &Scope{engine: e, side: e.main} }

// At returns the scope for a step that is defined at place, a file and line.
func (s *Scope) At(place string) *Scope {
	at := *s
	at.place = place
	return &at
}

// ForCopies returns the scope in which to build the steps of a tap. tap is the scope that [Scope.AddTap] returned. Work
// that those steps defer, such as an aggregate's results, then also runs in the tap's scope, and onError handles its
// failures.
func (s *Scope) ForCopies(tap *Scope, onError ErrorHandler) *Scope {
	within := *s
	within.copies = &copies{tap, onError}
	return &within
}

// later returns a job, and the scope to run it in, for steps that run asynchronously after the current step.
func (s *Scope) later(steps Processor) (Job, *Scope) {
	if c := s.copies; c != nil {
		return Job{Steps: steps, OnError: c.onError}, c.scope
	}
	return Job{Steps: s.route.within(steps)}, s
}

// resultJob is like [Scope.later] for exchanges that a step creates. The job logs their failures, since there is no
// caller to return them to.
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

// Logger returns the engine's logger. Do not log anything from a message's body unless the user has asked for it.
func (s *Scope) Logger() *slog.Logger { return s.engine.host.Logger }

// Limits returns the engine's limits.
func (s *Scope) Limits() Limits { return s.engine.limits }

// Now returns the time on the engine's clock.
func (s *Scope) Now() time.Time { return s.engine.now() }

// Context returns a context that is cancelled when the engine has stopped, or when its shutdown timeout expires.
func (s *Scope) Context() context.Context { return s.side.Context }

// Sequence returns the steps as one processor.
func (s *Scope) Sequence(steps ...Step) *Sequence {
	return &Sequence{route: s.RouteID(), steps: steps, order: flow.Steps{Count: len(steps)}, follower: s.engine.follower}
}

// Adopt moves an exchange into this scope.
func (s *Scope) Adopt(ex *Exchange) { ex.scope, ex.at, ex.way = s, s.node, trail.Way{} }

// Shared returns the value that the scope stores under key, and calls open to create it on first use. Use a key type of
// your own. Store connections in the exchange's scope, [Exchange.Scope], so that a tap's connections are separate from
// the main flow's. If the value is an [io.Closer], the engine closes it when it stops.
func Shared[K comparable, V any](s *Scope, key K, open func() V) V {
	return host.Shared(s.side.Side, key, open)
}
