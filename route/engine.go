package route

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/internal/claim"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route/internal/audit"
	"github.com/sakia-go/sakia/route/internal/content"
	"github.com/sakia-go/sakia/route/internal/envelope"
	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/internal/graph"
	"github.com/sakia-go/sakia/route/internal/host"
	"github.com/sakia-go/sakia/route/internal/stuck"
	"github.com/sakia-go/sakia/route/state"
)

// Engine runs routes. Add them, then call [Engine.Run] or [Engine.Mount], once. Its other methods
// may be called from any goroutine, and [Engine.Apply] changes the routes while they run.
type Engine struct {
	host      *host.Host
	main      *side
	own       *life // owns the spools that belong to no route
	graph     *graph.Graph
	stuck     stuck.List[*Exchange, Processor]
	audit     *audit.Log
	envelopes envelope.Sealer

	components map[string]Component
	defaults   atomic.Pointer[Defaults]
	schemas    atomic.Pointer[content.Schemas]
	follower   Follower
	tracer     Tracer
	now        func() time.Time
	openState  func(context.Context) (state.Store, error)
	visiting   bool
	limits     Limits
	// These features are enabled only if some step needs them.
	keepsOriginals, streams, followsWays atomic.Bool

	// changing is held while routes are built, and is acquired before mu. It guards the next four fields.
	changing  sync.Mutex
	serving   bool
	router    mounting
	retiring  []*change
	uncovered map[*graph.Node]bool // steps that Add has already refused as outside a transaction

	mu       sync.Mutex // guards the graph and the next four fields; changing routes needs both locks
	routes   map[string]*runningRoute
	liveTaps []*tap
	commands map[settingKey]Command // the latest command for each setting
	mistakes []error

	// These tables record the names that routes have claimed. called maps the URI of each route that is called within
	// the process to the route's ID.
	taps    claim.Table[string, *tap]
	spools  claim.Table[string, *Spool]
	groups  claim.Table[string, *GroupStore]
	queues  claim.Table[queueKey, *queue]
	detours claim.Table[string, *atomic.Bool]
	called  claim.Table[string, string]
	kept    claim.Table[string, struct{}]

	// These track the goroutines that a shutdown stops, in this order.
	sources sync.WaitGroup
	chores  struct {
		sync.WaitGroup
		ctx context.Context
	}
	background sync.WaitGroup

	stopped    chan struct{}
	connecting atomic.Int64 // sources that have not been ready yet
	usesState  atomic.Bool
	// lettersWaiting is set until the dead letters that were queued for redrive before the start have been processed.
	lettersWaiting atomic.Bool
	attached       flow.Tally   // live taps
	variables      sync.Map     // the global: and route: variables
	senders        sync.Map     // caches Send's endpoints, by URI
	opened         atomic.Int64 // how many endpoints have been added to senders
	// letterChannels lists the endpoints that have received a dead letter and are not yet in the catalogue.
	letterChannels sync.Map
	catalogued     sync.Map // the other endpoints that are in the catalogue or being written to it

	watcher atomic.Pointer[watcher]
	sandbox bool
	entries map[[2]string]entryPoint // a sandbox's entry points, by route and name
}

// NewEngine returns an engine with no routes. It knows only the components that [With] gives it.
func NewEngine(options ...Option) *Engine {
	e := &Engine{
		host:       host.New(),
		components: map[string]Component{},
		now:        time.Now,
		limits:     defaultLimits,
		routes:     map[string]*runningRoute{},
		commands:   map[settingKey]Command{},
		uncovered:  map[*graph.Node]bool{},
		stopped:    make(chan struct{}),
	}
	WithDefaults(func(string, string) string { return "" })(e)
	e.schemas.Store(&content.Schemas{})
	e.main = &side{Side: &host.Side{Host: e.host, Context: e.host.Work}}
	e.host.ShutdownTimeout, e.envelopes.Side = DefaultShutdownTimeout, e.main.Side
	lasting := e.newChange(Change{}, private.Terms{})
	lasting.Make()
	e.own = newLife("", lasting)
	e.graph = graph.New(&e.mu)
	e.audit = audit.New(e.main.Side, e.carryOut)
	e.audit.AfterCommands = e.afterCommands
	for _, apply := range options {
		apply(e)
	}
	return e
}

// allRoutes returns the routes in the order in which they were added.
func (e *Engine) allRoutes() []*runningRoute {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.ordered()
}

// ordered is like [Engine.allRoutes] for a caller that holds e.mu.
func (e *Engine) ordered() []*runningRoute {
	all := make([]*runningRoute, len(e.graph.Routes))
	for i, r := range e.graph.Routes {
		all[i] = e.routes[r.ID]
	}
	return all
}

// route returns the route with the given ID. The caller holds e.mu.
func (e *Engine) route(id string) (*runningRoute, error) {
	if r := e.routes[id]; r != nil {
		return r, nil
	}
	return errs.Find("route", id, e.ordered(), func(r *runningRoute) string { return r.ID })
}

func (e *Engine) findRoute(id string) (*runningRoute, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.route(id)
}

// Check returns the mistakes that [Engine.Add] has found, and those that can be found only once all routes are added,
// such as a direct: endpoint that no route reads. Run and Mount call it first.
func (e *Engine) Check() error {
	e.changing.Lock()
	defer e.changing.Unlock()
	return e.check()
}

func (e *Engine) check() error {
	deferred := runChecks(e.lives())
	e.mu.Lock()
	defer e.mu.Unlock()
	return errors.Join(slices.Concat(e.mistakes, []error{deferred, e.checkLoops(e.graph.Routes)})...)
}

// checkLoops returns an error for each tap whose copies can flow back to it. The caller holds e.mu.
func (e *Engine) checkLoops(routes []*graph.Route) error {
	var all []error
	for _, r := range routes {
		for _, t := range r.Taps {
			all = append(all, At(t.Place, e.graph.Loop(t)))
		}
	}
	return errors.Join(all...)
}

// traceWatches recomputes the paths to the routes' monitors. The caller holds the engine's mu.
func traceWatches(routes []*graph.Route) {
	for _, r := range routes {
		for _, w := range r.Watches {
			w.Trace()
		}
	}
}

// start checks the routes and marks the engine as started. The caller holds e.changing.
func (e *Engine) start() error {
	if err := e.check(); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.host.HasStarted() {
		return errors.New("an engine runs only once")
	}
	traceWatches(e.graph.Routes)
	close(e.host.Started)
	return nil
}

// Ready returns a channel that is closed once the engine runs and each of its sources has connected.
func (e *Engine) Ready() <-chan struct{} { return e.host.Ready }

// Send sends ex to an endpoint and returns the result. A direct: URI calls a route, which leaves its result in ex. The
// caller gets any error that the route's own error handler does not handle.
func (e *Engine) Send(ctx context.Context, uri string, ex *Exchange) error {
	to, err := e.destination(uri)
	if err != nil {
		return err
	}
	e.host.Activity.Begin()
	defer e.host.Activity.End()
	if e.host.Work.Err() != nil {
		return errors.New("the engine has stopped")
	}
	ctx, cancel := e.host.Bound(ctx)
	defer cancel()

	if ex.scope == nil {
		ex.isNew = ex.Origin.ID == "" && !e.visiting
		ex.enter(to.scope, to.channel, to.lane)
	}
	// A step may call Send with its own exchange. It has more to do afterwards, so the send must not let the next
	// message of the lane into that step.
	defer func(t *flow.Turn, p policy) { ex.turn, ex.policy, ex.Stopped = t, p, false }(ex.turn, ex.policy)
	ex.turn, ex.policy = nil, policy{}
	if ex.route != nil {
		return Try(ctx, to, ex)
	}
	return Complete(ctx, ex, to)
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

// Idle waits until no message is being routed or is in a queue, and returns false if ctx is done first. Messages in the
// open groups of an aggregate or a resequencer do not count.
func (e *Engine) Idle(ctx context.Context) bool { return e.host.Activity.Wait(ctx) }
