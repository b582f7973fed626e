package route

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/internal/claim"
	"github.com/sakia-go/sakia/route/internal/flow"
)

// A life owns the resources that one version of a route's steps, or one entrance, has set up in the engine: claimed
// names, queues, spools and background work. They start and are released together. While a life is being built it only
// records them, so a change that is refused leaves nothing behind.
type life struct {
	*claim.Owner
	routeID string
	plan    atomic.Pointer[change] // the change that is building it; nil once that is committed

	checks        []func() error
	commits       []func() // called once the change is committed
	closers       []func() // called once the life's claims are released
	background    []func(context.Context)
	afterCommands []func(context.Context)
	unprocessed   []func(since time.Time) bool
	detours       map[string]*atomic.Bool
	queues        map[queueKey]int // how many queues it has of each name
	spools        []*Spool
	groups        []*GroupStore
	kept          []keptState

	// visits counts the messages that are in this version. cut is cancelled, by giveUp, if they are abandoned.
	visits flow.Visits
	cut    context.Context
	giveUp context.CancelFunc

	stop    context.CancelFunc
	running sync.WaitGroup
}

func newLife(routeID string, c *change) *life {
	l := &life{Owner: claim.NewOwner(&c.Plan), routeID: routeID, stop: func() {}}
	l.plan.Store(c)
	l.cut, l.giveUp = context.WithCancel(context.Background())
	return l
}

// planned returns the change that is building the scope's route. It returns nil once the change is committed, and
// outside any route.
func (s *Scope) planned() *change {
	if s.life == nil {
		return nil
	}
	return s.life.plan.Load()
}

// defining reports whether the scope belongs to a route's definition, as opposed to a destination that was computed
// from a message.
func (s *Scope) defining() bool {
	return s.route != nil && (s.planned() != nil || !s.engine.host.HasStarted())
}

// onCommit arranges for f to be called when the scope's route takes effect. If it already has, f is called immediately.
func (s *Scope) onCommit(f func()) {
	if s.planned() == nil {
		f()
	} else {
		s.life.commits = append(s.life.commits, f)
	}
}

// end releases the claims and resources of a life that has drained, or whose change was refused.
func (l *life) end() {
	l.Release()
	for _, closer := range l.closers {
		closer()
	}
}

// start starts the life's background work. Spools and groups inherited from an earlier version are already running.
func (l *life) start(e *Engine) {
	for _, sp := range l.spools {
		sp.start(e)
	}
	for _, g := range l.groups {
		g.start(e)
	}
	if len(l.background) == 0 {
		return
	}
	var ctx context.Context
	ctx, l.stop = context.WithCancel(e.chores.ctx)
	for _, work := range l.background {
		l.running.Add(1)
		e.chores.Go(func() { defer l.running.Done(); work(ctx) })
	}
}

// Defer registers a check that needs all routes to be present. The engine calls it before it starts, or before it
// commits a change. Outside a route's definition Defer does nothing.
func (s *Scope) Defer(check func() error) {
	if s.defining() && !s.engine.sandbox { // a sandbox has only some of the routes
		s.life.checks = append(s.life.checks, func() error { return At(s.place, check()) })
	}
}

// Background registers work to run in a goroutine from the route's start. Its context is cancelled when the route ends
// and its messages have finished, and the engine then waits for work to return. When a route is replaced, the new
// version's work starts before the old version's ends. Outside a route's definition Background does nothing.
func (s *Scope) Background(work func(context.Context)) {
	if s.defining() {
		s.life.background = append(s.life.background, work)
	}
}

// A job coordinates background work that several routes share.
type job struct {
	turn    chan struct{}
	started sync.Once
}

func (e *Engine) job(name string) *job {
	type key struct{ name string }
	return Shared(e.Scope(), key{name}, func() *job { return &job{turn: make(chan struct{}, 1)} })
}

// InTurn is like [Scope.Background], but only one piece of work with the given name runs at a time. When its route is
// removed, another route's work takes over.
func (internalAPI) InTurn(s *Scope, name string, work func(context.Context)) {
	turn := s.engine.job(name).turn
	s.Background(func(ctx context.Context) {
		select {
		case turn <- struct{}{}: // even if ctx is done, since the work may have to clean up
		default:
			select {
			case turn <- struct{}{}:
			case <-ctx.Done():
				return
			}
		}
		defer func() { <-turn }()
		work(ctx)
	})
}

// Lasting is like [Scope.Background] for work that starts with the first route that asks for it by name, and ends only
// when the engine stops.
func (internalAPI) Lasting(s *Scope, name string, work func(context.Context)) {
	e := s.engine
	s.Background(func(context.Context) {
		e.job(name).started.Do(func() { e.chores.Go(func() { work(e.chores.ctx) }) })
	})
}

// Owner returns the owner of the claims of the route that is being built, or nil outside a route's definition.
func (internalAPI) Owner(s *Scope) *claim.Owner {
	if s.planned() == nil {
		return nil
	}
	return s.life.Owner
}

// OnCommit arranges for f to be called when the route that is being built takes effect. f is not called if the route is
// refused.
func (internalAPI) OnCommit(s *Scope, f func()) { s.onCommit(f) }

// OnEnd arranges for f to be called when the route that is being built is retired or refused.
func (internalAPI) OnEnd(s *Scope, f func()) { s.life.closers = append(s.life.closers, f) }

// AfterOrders arranges for f to be called whenever the engine has applied new commands from the audit log, before their
// sender gets a response. f must report its own errors. Outside a route's definition AfterOrders does nothing.
func (internalAPI) AfterOrders(s *Scope, f func(context.Context)) {
	if s.defining() {
		s.life.afterCommands = append(s.life.afterCommands, f)
	}
}

// DelayIdle delays the shutdown of [WithMaxIdle] while the callback reports that messages which arrived by the given
// time are unprocessed. The [WithShutdownTimeout] limits the delay.
func (internalAPI) DelayIdle(s *Scope, unprocessed func(since time.Time) bool) {
	if s.defining() {
		s.life.unprocessed = append(s.life.unprocessed, unprocessed)
	}
}

// lives returns the engine's own life, and the lives of its current routes.
func (e *Engine) lives() []*life {
	all := []*life{e.own}
	for _, r := range e.allRoutes() {
		all = append(all, r.entrance.life, r.life)
	}
	return all
}
