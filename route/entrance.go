package route

import (
	"context"
	"errors"
	"reflect"
	"sync/atomic"

	"github.com/sakia-go/sakia/route/internal/flow"
)

// An entrance is the input of a route: its source, or the name by which other routes call it. It is separate from the
// route's steps so that a new version that reads the same endpoint can keep it, with its connections and its lanes.
type entrance struct {
	*life
	current atomic.Pointer[runningRoute]
	source  Source // nil for a route that is called within the process
	opening opening

	// These are set once the source is started. tried is closed when the source has connected or failed to connect, and
	// read is closed when it has stopped.
	stopReading context.CancelFunc
	tried, read chan struct{}
}

// An opening is the configuration of an entrance. Two versions of a route share an entrance if their openings are
// equal.
type opening struct {
	uri, subscription   string
	options             any
	onRouter, asHandler bool
}

// Process runs the route for a caller.
func (en *entrance) Process(ctx context.Context, ex *Exchange) error {
	return runLast(ctx, ex, en, nil)
}

// resolve resolves the endpoint that r reads. If its configuration is unchanged, r reuses the former version's
// entrance.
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

// open creates the source for a new entrance, or binds the entrance to its name.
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

// process runs ex through the current version of the route. A message may enter a new version while earlier messages of
// its lane are still in the old one. Its turn then keeps it behind them, just as when it takes a different branch of a
// choice.
func (en *entrance) process(ctx context.Context, ex *Exchange, a arrival, answer func(error)) error {
	if r := en.current.Load(); !r.HasSource && r.Gate.Stopped() { // wait outside any version, since the route may be replaced meanwhile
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
		case ex.unanswered != nil: // the message leaves the version when its last send is acknowledged
			ex.unanswered.routes[len(ex.unanswered.routes)-1].visit = visit
		case len(ex.unit.after) > left: // deferred work, such as onCompletion, also belongs to the version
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

// enter registers a message with the current version, and returns that version. It checks again after registering,
// because a version that was replaced in between might be retired without waiting for the message.
func (en *entrance) enter(visit flow.Visit) *runningRoute {
	for {
		r := en.current.Load()
		if r.visits.Enter(visit); en.current.Load() == r {
			return r
		}
		r.visits.Leave(visit)
	}
}
