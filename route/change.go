package route

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sakia-go/sakia/internal/claim"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route/internal/content"
	"github.com/sakia-go/sakia/route/internal/graph"
)

// Change lists routes to add, replace or remove in one atomic step. See [Engine.Apply].
type Change struct {
	// Add lists new routes. Replace lists new versions of existing routes, which are matched by ID.
	Add, Replace []Definition
	// Remove lists the IDs of the routes to remove.
	Remove []string
	// Discard deletes the state that no step would own afterwards, such as the backlog of a durable tap that is gone.
	// Without it such a change is refused with [ErrOrphans].
	Discard bool
}

// Add checks routes and builds them. It returns all mistakes together, each as a [Mistake] with its file and line.
//
// Before the engine starts, Add connects to nothing, and any mistake prevents the engine from running. Once the engine
// has started, Add calls [Engine.Apply], so a mistake leaves the engine unchanged.
func (e *Engine) Add(routes ...Definition) error {
	e.changing.Lock()
	if e.host.HasStarted() {
		e.changing.Unlock()
		return e.Apply(context.Background(), Change{Add: routes})
	}
	defer e.changing.Unlock()
	c := e.newChange(Change{Add: routes}, private.Terms{})
	err := c.build()
	c.make()
	e.mu.Lock()
	defer e.mu.Unlock()
	err = errors.Join(err, e.checkTransactions(e.uncovered))
	e.mistakes = append(e.mistakes, err)
	return err
}

// Replace calls [Engine.Apply] to replace routes with new versions.
func (e *Engine) Replace(ctx context.Context, routes ...Definition) error {
	return e.Apply(ctx, Change{Replace: routes})
}

// Remove calls [Engine.Apply] to remove routes.
func (e *Engine) Remove(ctx context.Context, ids ...string) error {
	return e.Apply(ctx, Change{Remove: ids})
}

// Apply changes the routes, even while they run. It builds and checks the whole change first, so an error means that
// nothing has changed.
//
// Messages that are already in an old version finish there. Later messages use the new version, and order is preserved.
// A new version that reads the same URI with the same options keeps the source, including its connections and its
// membership of a consumer group. It also keeps the counters, and the taps, spools and open groups of the steps whose
// names are unchanged.
//
// Apply returns once the old versions have drained and each new source has connected or failed to connect, or earlier
// if ctx is done. Messages that are stuck in an old version, or still unfinished after the [WithShutdownTimeout], are
// abandoned, and their sources deliver them again.
func (e *Engine) Apply(ctx context.Context, c Change) error {
	await, err := internalAPI{}.Apply(ctx, e, c, private.Terms{})
	if err == nil {
		await(ctx)
	}
	return err
}

// Apply is like [Engine.Apply], with extra options in terms. It returns as soon as the change is committed. await waits
// for the old versions and the new sources, and returns notes for the operator.
func (internalAPI) Apply(ctx context.Context, e *Engine, asked Change, terms private.Terms) (await func(context.Context) []string, err error) {
	c := e.newChange(asked, terms)
	if err := c.decide(ctx); err != nil || terms.CheckOnly {
		return nil, err
	}
	return func(ctx context.Context) []string {
		select {
		case <-c.retired:
			return slices.Concat(c.notes, c.awaitSources(ctx))
		case <-ctx.Done():
			return []string{"the old version is still draining"}
		}
	}, nil
}

// A change is a [Change] in progress. It is built and checked (plan.go), then committed by make, and then the old
// versions are drained and closed (retire.go).
type change struct {
	Change
	private.Terms
	claim.Plan
	engine  *Engine
	schemas content.Schemas

	versions []version
	// begun lists the lives that the change creates, and ended those that it retires.
	begun, ended []*life
	orphans      []keptState
	// vacates means that the change removes a name, such as a direct: endpoint, which another route may be using.
	vacates bool

	launched bool // the engine was running
	retired  chan struct{}
	notes    []string // may be read once retired is closed
}

// A version pairs the old and the new version of one route in a change. old is nil for a route that is added, and new
// is nil for a route that is removed.
type version struct{ old, new *runningRoute }

func (v version) keepsEntrance() bool {
	return v.old != nil && v.new != nil && v.old.entrance == v.new.entrance
}

// lives returns the lives of r, which is v.old or v.new, that the other version does not share.
func (v version) lives(r *runningRoute) []*life {
	switch {
	case r == nil:
		return nil
	case v.keepsEntrance():
		return []*life{r.life}
	}
	return []*life{r.life, r.entrance.life}
}

func (e *Engine) newChange(c Change, terms private.Terms) *change {
	return &change{Change: c, Terms: terms, engine: e, retired: make(chan struct{})}
}

// decide builds and checks the change, and then either commits it or undoes it completely.
func (c *change) decide(ctx context.Context) (err error) {
	e := c.engine
	e.changing.Lock()
	defer e.changing.Unlock()
	if e.host.Intake.Err() != nil {
		return errors.New("the engine is stopping, so its routes cannot be changed")
	}
	made := false
	defer func() { // also runs after a panic in a route's Build
		if !made {
			c.undo()
		}
	}()
	if err = c.build(); err == nil {
		err = c.check()
	}
	if err == nil && e.serving {
		err = c.findOrphans(ctx)
	}
	if err = cmp.Or(err, ctx.Err()); err == nil && c.Record != nil {
		err = c.Record()
	}
	if made = err == nil && !c.CheckOnly; made {
		c.make()
	}
	return err
}

// shapes returns the graph's routes for both the old and the new versions.
func (c *change) shapes() (all []*graph.Route) {
	for _, v := range c.versions {
		for _, r := range []*runningRoute{v.old, v.new} {
			if r != nil {
				all = append(all, &r.Route)
			}
		}
	}
	return all
}

// putInGraph applies the change to the graph, and returns a function that reverts it. The caller holds the engine's mu.
func (c *change) putInGraph() (undo func()) {
	g, undos := c.engine.graph, make([]func(), len(c.versions))
	for i, v := range c.versions {
		switch {
		case v.new == nil:
			undos[i] = g.Delete(&v.old.Route)
		case v.old == nil:
			g.Put(&v.new.Route, false)
			undos[i] = func() { g.Delete(&v.new.Route) }
		default:
			g.Put(&v.new.Route, v.keepsEntrance())
			undos[i] = func() { g.Put(&v.old.Route, v.keepsEntrance()) }
		}
	}
	return func() {
		for _, undo := range slices.Backward(undos) {
			undo()
		}
	}
}

func (c *change) undo() {
	for _, l := range c.ended {
		l.EndWith(nil)
	}
	for _, l := range c.begun {
		l.end()
	}
	for _, v := range c.versions {
		if v.new != nil {
			for _, t := range v.new.taps {
				if t.ownsSide() {
					t.side.stop()
				}
			}
		}
	}
}

// make commits the change. Nothing in it can fail.
func (c *change) make() {
	e := c.engine
	e.schemas.Store(new(c.schemas))
	if c.Defaults != nil {
		e.defaults.Store(new(Defaults(c.Defaults)))
		e.senders.Clear()
	}
	e.mu.Lock()
	c.putInGraph()
	for _, v := range c.versions {
		if v.new == nil {
			delete(e.routes, v.old.ID)
		} else {
			e.routes[v.new.ID] = v.new
			e.applySettings(v.new)
		}
	}
	if e.host.HasStarted() {
		traceWatches(e.graph.Affected(c.shapes()))
	}
	c.Make()
	e.mu.Unlock()
	for _, l := range c.begun {
		l.plan.Store(nil)
		for _, commit := range l.commits {
			commit()
		}
		l.commits = nil // these would keep the old version in memory
	}
	for _, v := range c.versions {
		if v.new != nil {
			v.new.entrance.current.Store(v.new)
		}
	}
	c.launch()
}
