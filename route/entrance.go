package route

import (
	"context"
	"errors"
	"reflect"
	"sync/atomic"

	"github.com/sakia-go/sakia/route/internal/flow"
)

// An entrance is where a route's messages come in: its source, or the name that other routes call it by. A new version of the
// route that reads the same keeps it, with its connections and its lanes.
type entrance struct {
	*life
	current atomic.Pointer[runningRoute]
	source  Source // nil for a route that is called within the process
	opening opening

	// These are set once its source is being read. tried is closed when that has connected or failed.
	stopReading context.CancelFunc
	tried, read chan struct{}
}

// An opening is all that an entrance is made from.
type opening struct {
	uri, subscription   string
	options             any
	onRouter, asHandler bool
}

// Process runs the route for a caller.
func (en *entrance) Process(ctx context.Context, ex *Exchange) error {
	return runLast(ctx, ex, en, nil)
}

// resolve finds what r reads, and gives r the entrance of its former version if a new one would be the same.
func (r *runningRoute) resolve(def Route, former *runningRoute) (ep endpoint, err error) {
	u, err := ParseURI(def.From)
	if err == nil {
		ep, err = r.scope.resolve(u, nil)
	}
	r.reading(ep.uri)
	r.entrance.opening = opening{ep.uri.Encode(), def.Subscription, ep.options, r.needsRouter(), r.asHandler}
	if err == nil && former != nil && reflect.DeepEqual(former.entrance.opening, r.entrance.opening) {
		r.entrance, r.Reading = former.entrance, former.Reading
	}
	return ep, err
}

// open makes a new entrance.
func (r *runningRoute) open(ep endpoint, subscription string) (err error) {
	en := r.entrance
	s := *r.scope
	s.life = en.life
	switch {
	case s.engine.sandbox && ep.uri.Scheme != "direct":
	case subscription != "" && ep.observe == nil:
		err = errors.New("this scheme cannot give an observer a subscription of its own")
	case subscription != "":
		en.source, err = ep.observe(&s, ep.options, subscription)
	case ep.from != nil && (ep.standsFor == nil || r.needsRouter()):
		en.source, err = ep.from(&s, ep.options)
	case ep.bind == nil:
		err = errors.New("messages can be sent to this scheme, but it cannot start a route")
	case r.needsRouter():
		err = errors.New("middleware needs a route that reads from outside the process")
	default:
		err = ep.bind(&s, ep.options, en)
		s.engine.called.Add(en.Owner, ep.uri.String(), r.ID)
	}
	if r.HasSource = en.source != nil; r.Source == nil {
		r.noteReads(en.source)
	}
	if r.isTransactional() && r.needsRouter() {
		return errors.Join(err, errMiddleware)
	}
	return err
}

// process takes ex through the version that is current. A message of a lane may enter a new version while those ahead
// of it are still in the old one. Its turn then keeps it behind them, as it does for another branch of a choice.
func (en *entrance) process(ctx context.Context, ex *Exchange, a arrival, answer func(error)) error {
	if r := en.current.Load(); !r.HasSource && r.Gate.Stopped() { // in no version yet, since the route may be replaced meanwhile
		r.begin(ex)
		if err := r.awaitStart(ctx, ex); err != nil {
			return err
		}
	}
	visit := flow.Visit{Lane: ex.lane, Source: ex.receipt.Source()}
	r := en.enter(visit)
	left := len(ex.unit.after)
	defer func() {
		switch {
		case ex.unanswered != nil: // it leaves when its answer comes
			ex.unanswered.routes[len(ex.unanswered.routes)-1].visit = visit
		case len(ex.unit.after) > left: // such as onCompletion, whose steps are the version's too
			ex.finally(left, func() { r.visits.Leave(visit) })
		default:
			r.visits.Leave(visit)
		}
	}()
	if w := r.scope.witness(ex, ""); w != nil {
		return witnessed(ex, w, func() error { return r.process(ctx, ex, a, answer) })
	}
	return r.process(ctx, ex, a, answer)
}

// enter counts a message into the current version. It looks again afterwards, or that might be retired without waiting for it.
func (en *entrance) enter(visit flow.Visit) *runningRoute {
	for {
		r := en.current.Load()
		if r.visits.Enter(visit); en.current.Load() == r {
			return r
		}
		r.visits.Leave(visit)
	}
}
