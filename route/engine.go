package route

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/route/internal/audit"
	"github.com/sakia-go/sakia/route/internal/content"
	"github.com/sakia-go/sakia/route/internal/envelope"
	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/internal/graph"
	"github.com/sakia-go/sakia/route/internal/host"
	"github.com/sakia-go/sakia/route/internal/stuck"
	"github.com/sakia-go/sakia/route/state"
)

// Engine runs routes. Add them, then call [Engine.Run] or [Engine.Mount], once. Its other methods
// may be called from any goroutine.
type Engine struct {
	host      *host.Host
	main      *side
	graph     *graph.Graph
	stuck     stuck.List[*Exchange, Processor]
	audit     *audit.Log
	envelopes envelope.Sealer

	components map[string]Component
	defaults   Defaults
	schemas    content.Schemas
	follower   Follower
	tracer     Tracer
	now        func() time.Time
	openState  func(context.Context) (state.Store, error)
	visiting   bool
	limits     Limits
	// These are what some step has asked for.
	keepsOriginals, streams, followsWays bool

	mu          sync.Mutex // guards the definitions below until the engine starts; then they are fixed
	routes      []*runningRoute
	taps        []*tap // live ones come and go later too
	spools      map[string]runningSpool
	groupStores []runningGroups
	watches     []*graph.Watch
	background  []func(context.Context)
	checks      []func() error
	mistakes    []error
	intakes     []*Intake

	stopped    chan struct{}
	connecting atomic.Int64 // sources that have not been ready yet
	usesState  atomic.Bool
	attached   flow.Tally   // live taps
	variables  sync.Map     // those that are not an exchange's own
	senders    sync.Map     // Send's endpoints, by URI
	opened     atomic.Int64 // how many of those there have been
	// letterChannels has the endpoints that have got a dead letter, until they are in the catalogue.
	letterChannels sync.Map
}

// NewEngine returns an engine with no routes. It knows only the components that [With] gives it.
func NewEngine(options ...Option) *Engine {
	e := &Engine{
		host:       host.New(),
		components: map[string]Component{},
		defaults:   func(string, string) string { return "" },
		now:        time.Now,
		limits:     defaultLimits,
		spools:     map[string]runningSpool{},
		stopped:    make(chan struct{}),
	}
	e.main = &side{Side: &host.Side{Host: e.host, Context: e.host.Work}}
	e.host.ShutdownTimeout, e.envelopes.Side = DefaultShutdownTimeout, e.main.Side
	e.graph = graph.New(&e.mu, e.graphTaps)
	e.audit = audit.New(e.main.Side, e.carryOut)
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
	if e.host.HasStarted() {
		return errors.New("routes must be added before the engine starts")
	}
	var all []error
	for i, r := range routes {
		if v := reflect.ValueOf(r); r == nil || v.Kind() == reflect.Pointer && v.IsNil() {
			all = append(all, fmt.Errorf("route number %d is nil", i+1))
		} else {
			all = append(all, e.add(r.Definition()))
		}
	}
	all = append(all, e.checkTransactions()...)
	e.mistakes = append(e.mistakes, all...)
	return errors.Join(all...)
}

// Check returns the mistakes that [Engine.Add] has found, and those that show only when all routes
// are there, such as a direct: endpoint that no route reads. Run and Mount call it first.
func (e *Engine) Check() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	all := append([]error{}, e.mistakes...)
	for _, check := range e.checks {
		all = append(all, check())
	}
	for _, t := range e.taps {
		all = append(all, At(t.Place, e.graph.Loop(&t.Tap)))
	}
	return errors.Join(all...)
}

func (e *Engine) start() error {
	if err := e.Check(); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.host.HasStarted() {
		return errors.New("an engine runs only once")
	}
	for _, w := range e.watches {
		w.Trace()
	}
	close(e.host.Started)
	return nil
}

// Ready is closed once the engine runs and each of its sources has connected.
func (e *Engine) Ready() <-chan struct{} { return e.host.Ready }

// Send sends ex to an endpoint and returns the result. With a direct: URI that calls a route, which
// leaves its result in ex. The caller gets any error that the route's own handler does not take.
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
	// A step may send its own exchange. It has more to do afterwards, so it keeps its turn.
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

// Idle waits until no message is being routed or is in a queue, and reports false if ctx ends
// first. Open groups do not count.
func (e *Engine) Idle(ctx context.Context) bool { return e.host.Activity.Wait(ctx) }
