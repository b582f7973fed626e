package route

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/internal/claim"
	"github.com/sakia-go/sakia/route/internal/flow"
)

// A life is all that one version of a route's steps, or the route's source, has set up in the engine. While it is built
// it only makes notes, so a change that is refused leaves nothing behind.
type life struct {
	*claim.Owner
	routeID string
	plan    atomic.Pointer[change] // that is building it; nil afterwards

	checks      []func() error
	commits     []func() // called once the change is made
	closers     []func() // called once its claims are released
	background  []func(context.Context)
	afterOrders []func(context.Context)
	unprocessed []func(since time.Time) bool
	detours     map[string]*atomic.Bool
	queues      map[queueKey]int // how many it has of each
	spools      []*Spool
	groups      []*GroupStore
	kept        []keptState

	// visits counts the messages in it, and cut ends if they are given up.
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

// planned returns the change that is building the scope's route. It is nil once that is made, and outside any route.
func (s *Scope) planned() *change {
	if s.life == nil {
		return nil
	}
	return s.life.plan.Load()
}

// defining reports whether the scope is that of a route's definition, and not of a destination that a message has named.
func (s *Scope) defining() bool {
	return s.route != nil && (s.planned() != nil || !s.engine.host.HasStarted())
}

// onCommit has f called when the scope's route takes effect, or at once if it has.
func (s *Scope) onCommit(f func()) {
	if s.planned() == nil {
		f()
	} else {
		s.life.commits = append(s.life.commits, f)
	}
}

// end gives up the claims of a life that has drained, or has been refused.
func (l *life) end() {
	l.Release()
	for _, closer := range l.closers {
		closer()
	}
}

// start runs what the life does in the background. What it has taken over from an earlier version is running already.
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

// Defer has the engine call check when every route has been added, before it starts or makes a change. Outside a
// route's definition it does nothing.
func (s *Scope) Defer(check func() error) {
	if s.defining() && !s.engine.sandbox { // which has only some of the routes
		s.life.checks = append(s.life.checks, func() error { return At(s.place, check()) })
	}
}

// Background has work run from the route's start until its context ends, once the route's messages have finished.
// The engine waits for it to return. When a route is replaced, the work of the new version starts before that of the old
// one ends. Outside a route's definition it does nothing.
func (s *Scope) Background(work func(context.Context)) {
	if s.defining() {
		s.life.background = append(s.life.background, work)
	}
}

// A job is background work that several routes have in common.
type job struct {
	turn    chan struct{}
	started sync.Once
}

func (e *Engine) job(name string) *job {
	type key struct{ name string }
	return Shared(e.Scope(), key{name}, func() *job { return &job{turn: make(chan struct{}, 1)} })
}

// InTurn is [Scope.Background] for work of which only one of a name may run. When its route goes, another route's takes over.
func (internalAPI) InTurn(s *Scope, name string, work func(context.Context)) {
	turn := s.engine.job(name).turn
	s.Background(func(ctx context.Context) {
		select {
		case turn <- struct{}{}: // also if ctx has ended, since the work may have a last chore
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

// Lasting is [Scope.Background] for work that starts with the first route which asks for it, and ends only with the engine.
func (internalAPI) Lasting(s *Scope, name string, work func(context.Context)) {
	e := s.engine
	s.Background(func(context.Context) {
		e.job(name).started.Do(func() { e.chores.Go(func() { work(e.chores.ctx) }) })
	})
}

// Owner returns what holds the claims of the route that is being built, or nil outside a route's definition.
func (internalAPI) Owner(s *Scope) *claim.Owner {
	if s.planned() == nil {
		return nil
	}
	return s.life.Owner
}

// OnCommit has f called when the route that is being built takes effect, and not at all if it is refused.
func (internalAPI) OnCommit(s *Scope, f func()) { s.onCommit(f) }

// OnEnd has f called when the route that is being built has gone, or has been refused.
func (internalAPI) OnEnd(s *Scope, f func()) { s.life.closers = append(s.life.closers, f) }

// AfterOrders has f called whenever the engine has carried out new orders from the audit log, before their
// giver gets an answer. f reports its own errors. Outside a route's definition this does nothing.
func (internalAPI) AfterOrders(s *Scope, f func(context.Context)) {
	if s.defining() {
		s.life.afterOrders = append(s.life.afterOrders, f)
	}
}

// DelayIdle delays the shutdown of [WithMaxIdle] while the callback reports that messages which had come by a time
// are unprocessed. The [WithShutdownTimeout] bounds that wait.
func (internalAPI) DelayIdle(s *Scope, unprocessed func(since time.Time) bool) {
	if s.defining() {
		s.life.unprocessed = append(s.life.unprocessed, unprocessed)
	}
}

// lives returns those of the routes that there are now.
func (e *Engine) lives() []*life {
	all := []*life{e.own}
	for _, r := range e.allRoutes() {
		all = append(all, r.entrance.life, r.life)
	}
	return all
}
