package route

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/route/schema"
	"github.com/sakia-go/sakia/route/state"
)

// Engine runs routes. Add them, then call [Engine.Run] or [Engine.Mount], once. Its other methods
// may be called from any goroutine.
type Engine struct {
	components              map[string]Component
	defaults                Defaults
	state                   state.Store
	finders                 []schema.Finder
	registry                schema.Registry
	readsRegistry           bool
	instance                string // tells this engine from the others on the same state
	logger                  *slog.Logger
	follower                Follower
	tracer                  Tracer
	now                     func() time.Time
	visiting                bool
	main                    *side
	limits                  Limits
	shutdownTimeout         time.Duration
	maxMessages             int64
	maxIdle                 time.Duration
	keepsOriginals, streams bool // what some step has asked for

	mu         sync.Mutex // guards the definitions below until the engine starts; then they are fixed
	started    bool
	routes     []*runningRoute
	routeIDs   map[string]string // to their places
	taps       []*tap            // live ones come and go later too
	keepers    []*Keeper
	watches    []*Watch
	switches   map[string]*atomic.Bool
	spools     []*Spool
	background []func(context.Context)
	debts      []func(since time.Time) bool
	checks     []func() error
	mistakes   []error
	links      map[*runningRoute][]link // as far as they have been looked for
	intakes    []*Intake

	intake     context.Context // ends when the shutdown begins
	stopIntake context.CancelFunc
	work       context.Context // ends at the shutdown's deadline
	stopWork   context.CancelFunc
	ready      chan struct{}
	stopped    chan struct{}

	connecting atomic.Int64 // sources that have not been ready yet
	accepted   atomic.Int64
	abandoned  atomic.Int64 // during the shutdown
	finished   atomic.Int64
	stuck      atomic.Int64 // messages being retried
	produced   atomic.Int64 // by spools and steps, and not by a source
	lanes      atomic.Int64 // that sources have opened
	usesState  atomic.Bool
	openState  func(context.Context) (state.Store, error)
	activity   tally // what a shutdown waits for: sources' messages, queued jobs and sends
	attached   tally
	health     health
	incidents  incidents
	jams       jams
	audit      auditLog
	key        engineKey
	variables  sync.Map     // those that are not an exchange's own
	senders    sync.Map     // Send's endpoints, by URI
	opened     atomic.Int64 // how many of those there have been
}

// NewEngine returns an engine with no routes. It knows only the components that [With] gives it.
func NewEngine(options ...Option) *Engine {
	e := &Engine{
		components:      map[string]Component{},
		defaults:        func(string, string) string { return "" },
		instance:        rand.Text(),
		now:             time.Now,
		logger:          slog.Default(),
		limits:          defaultLimits,
		shutdownTimeout: DefaultShutdownTimeout,
		switches:        map[string]*atomic.Bool{},
		routeIDs:        map[string]string{},
		audit:           auditLog{reading: make(chan struct{}, 1)},
		ready:           make(chan struct{}),
		health:          health{problems: map[string]Problem{}, counters: map[Counter]int64{}},
		stopped:         make(chan struct{}),
	}
	e.work, e.stopWork = context.WithCancel(context.Background())
	e.intake, e.stopIntake = context.WithCancel(e.work)
	e.main = &side{work: e.work}
	for _, apply := range options {
		apply(e)
	}
	return e
}

// Add checks routes and builds them, and connects to nothing. It returns every mistake at once,
// each a [Mistake] with its file and line. After a mistake the engine will not run.
func (e *Engine) Add(routes ...Definition) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.started {
		return errors.New("routes must be added before the engine starts")
	}
	e.links = map[*runningRoute][]link{}
	var errs []error
	for _, r := range routes {
		errs = append(errs, e.add(r.Definition()))
	}
	e.mistakes = append(e.mistakes, errs...)
	return errors.Join(errs...)
}

// Check returns the mistakes that [Engine.Add] has found, and those that show only when all routes
// are there, such as a direct: endpoint that no route reads. Run and Mount call it first.
func (e *Engine) Check() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	errs := append([]error{}, e.mistakes...)
	for _, check := range e.checks {
		errs = append(errs, check())
	}
	for _, t := range e.taps {
		errs = append(errs, e.loop(t))
	}
	return errors.Join(errs...)
}

func (e *Engine) start() error {
	if err := e.Check(); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.started {
		return errors.New("an engine runs only once")
	}
	e.links = map[*runningRoute][]link{}
	for _, w := range e.watches {
		w.trace()
	}
	e.started = true
	return nil
}

// Ready is closed once the engine runs and each of its sources has connected.
func (e *Engine) Ready() <-chan struct{} { return e.ready }

// Send sends ex to an endpoint and returns the result. With a direct: URI that calls a route, which
// leaves its result in ex. The caller gets any error that the route's own handler does not take.
func (e *Engine) Send(ctx context.Context, uri string, ex *Exchange) error {
	to, err := e.destination(uri)
	if err != nil {
		return err
	}
	e.activity.begin()
	defer e.activity.end()
	if e.work.Err() != nil {
		return errors.New("the engine has stopped")
	}
	ctx, cancel := e.bound(ctx)
	defer cancel()

	if ex.scope == nil {
		ex.enter(to.scope, to.channel, to.lane)
	}
	// A step may send its own exchange. It has more to do afterwards, so it keeps its turn.
	defer func(t *turn, p policy) { ex.turn, ex.policy, ex.Stopped = t, p, false }(ex.turn, ex.policy)
	ex.turn, ex.policy = nil, policy{}
	if ex.route != nil {
		return Try(ctx, to, ex)
	}
	return Complete(ctx, ex, to)
}

// bound returns a caller's context such that it also ends when the engine gives its work up.
func (e *Engine) bound(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(e.work, cancel)
	return ctx, func() { forget(); cancel() }
}

// A destination is one of Send's endpoints.
type destination struct {
	Processor
	scope         *Scope
	channel, lane string
}

func (e *Engine) destination(uri string) (*destination, error) {
	if known, ok := e.senders.Load(uri); ok {
		return known.(*destination), nil
	}
	u, err := ParseURI(uri)
	s := &destination{scope: e.Scope(), channel: u.Path, lane: u.String()}
	if err == nil {
		s.Processor, err = s.scope.To(u)
	}
	if err == nil {
		const kept = 1000 // connections belong to the scope, so an endpoint is cheap to open again
		if e.opened.Add(1)%kept == 0 {
			e.senders.Clear()
		}
		e.senders.Store(uri, s)
	}
	return s, err
}

// Idle waits until no message is being routed or is in a queue, and reports false if ctx ends
// first. Open groups do not count.
func (e *Engine) Idle(ctx context.Context) bool { return e.activity.wait(ctx) }
