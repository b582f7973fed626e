package route

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/internal/graph"
	"github.com/sakia-go/sakia/route/internal/timelimit"
)

// Internal returns the calls that Sakia's own packages need, and that are no part of the API. The argument's type
// cannot be imported from another module.
func Internal(private.Access) internalAPI { return internalAPI{} } //nolint:revive // the result is meant to have no name

type internalAPI struct{}

// MarkHandled marks a failure as seen by an error handler, and returns it. Outer handlers skip it for a direct: or
// HTTP caller, but still handle it for a broker's message.
func (internalAPI) MarkHandled(err error) error { return markHandled(err) }

// Handled reports whether the handler of a route that was called has already let the failure stand.
func (internalAPI) Handled(f *Failure) bool { return f.handled }

// Panicked reports whether err is that of a panic.
func (internalAPI) Panicked(err error) bool { return errors.As(err, new(*errs.Panic)) }

// CatchAfterHandler is [Catch] with the route's error handler still in force, except for a send that runs out
// of patience. A failure that the handler lets stand is returned, and not retried in place.
func (internalAPI) CatchAfterHandler(ctx context.Context, ex *Exchange, patience time.Duration, p Processor) error {
	inner := ex.policy
	inner.lastResort, inner.patience = false, cmp.Or(patience, inner.patience)
	err := attempt(ctx, ex, inner, p)
	if inner.handler != nil && inner.handler != (passUp{}) && !errors.Is(err, ErrNoAnswer) {
		return markHandled(err)
	}
	return err
}

// Visiting is for a tool's engine, on the state layer of others. It takes none of their settings, and
// does not report their spools.
func (internalAPI) Visiting() Option { return func(e *Engine) { e.visiting = true } }

// Picking returns a step that runs the one which pick chooses, if any. A last send behind it waits on no goroutine.
func (internalAPI) Picking(pick func(context.Context, *Exchange) (Processor, error)) Processor {
	return pickerFunc(pick)
}

// EachJob is [Each] for parts that go through their steps as units of work, under the parent's error handler.
// next ends with a job that has no exchange. A part's last send waits on no goroutine.
func (internalAPI) EachJob(ctx context.Context, parent *Exchange, next func() Job) {
	own := timelimit.WithoutFailing(ctx)
	each(ctx, parent, next, func(part Job, t *flow.Turn, answer func(error)) (flow.Unanswered, error) {
		return part.launch(own, t, answer)
	})
}

// Refuses reports whether [Queue.Offer] has no room now for a copy of ex.
func (internalAPI) Refuses(q *Queue, ex *Exchange) bool { return !q.room.Fits(ex.Size()) }

// Leaves reports whether p is a send to a [Sender], which cannot stop or change an exchange.
func (internalAPI) Leaves(p Processor) bool {
	send, ok := p.(*sendStep)
	return ok && send.sender != nil
}

// HasSource reports whether the route that is being built reads from outside the process.
func (internalAPI) HasSource(s *Scope) bool { return s.route != nil && s.route.HasSource }

// AcceptStreams says that a step can read a [Stream].
func (internalAPI) AcceptStreams(s *Scope) { s.onCommit(func() { s.engine.streams.Store(true) }) }

// Computed is [Scope.To] for a URI that a message has given, while the engine runs.
func (internalAPI) Computed(s *Scope) func(URI) (Processor, error) {
	s.outlives("sends to wherever a message says")
	return s.computedTo
}

// Counted returns a step as a processor that is counted, for use outside a [Sequence].
func (internalAPI) Counted(s Step) Processor {
	return ProcessorFunc(func(ctx context.Context, ex *Exchange) error {
		s.node.enter(ctx, ex)
		return s.Process(ctx, ex)
	})
}

// SetRedaction says what redacts all the copies of the tap that the scope is for.
func (internalAPI) SetRedaction(s *Scope, how string) {
	if s.tap != nil {
		s.tap.Redaction = how
	}
}

// TapsFeeding returns the IDs of the taps whose copies can reach the scope's step, within this engine.
func (internalAPI) TapsFeeding(s *Scope) []string {
	if s.route == nil {
		return nil
	}
	return s.engine.graph.TapsFeeding(&s.node.Node)
}

// Watch lists a monitor in the engine, for the step that is being built.
func (internalAPI) Watch(s *Scope, status func() MonitorStatus, receipts bool) *graph.Watch {
	w := s.newWatch()
	w.Status, w.Receipts, s.route.Watches = status, receipts, append(s.route.Watches, w)
	return w
}

func (s *Scope) newWatch() *graph.Watch {
	w := &graph.Watch{Graph: s.engine.graph, Step: &s.node.Node}
	if s.copies != nil {
		w.Tap = s.copies.scope.Tap()
	}
	return w
}

// Emitter returns the function that takes exchanges which a step has made through steps, under the
// route's error handler, and returns once they are safe.
func (internalAPI) Emitter(s *Scope, name string, steps Processor) func(context.Context, []*Exchange) error {
	job, scope := s.resultJob(name, steps)
	queue := scope.NewQueue(name, DefaultInFlight)
	return func(ctx context.Context, all []*Exchange) error {
		job, own := job, &flow.Receipt{}
		s.side.Produced.Add(int64(len(all)))
		for _, ex := range all {
			ex.enter(scope, s.route.ChannelName(), name)
			ex.receipt, job.Exchange = own, ex
			if err := queue.Put(ctx, job); err != nil {
				return err
			}
		}
		return own.Wait(ctx)
	}
}

// Busy keeps a shutdown waiting, up to its deadline, until idle is called.
func (internalAPI) Busy(s *Scope) (idle func()) {
	s.side.Activity.Begin()
	return s.side.Activity.End
}

// Call takes exchanges that come from no source through p, and returns once all that follows from them is safe.
func (i internalAPI) Call(ctx context.Context, s *Scope, p Processor, all ...*Exchange) (err error) {
	defer i.Busy(s)()
	ctx, cancel := s.side.Bound(ctx)
	defer cancel()
	receipts := make([]flow.Receipt, len(all))
	for n, ex := range all {
		ex.enter(s, "", ex.Origin.Channel)
		ex.receipt = &receipts[n]
		err = cmp.Or(err, Complete(ctx, ex, p))
	}
	for n := 0; n < len(all) && err == nil; n++ {
		err = receipts[n].Wait(ctx)
	}
	return err
}

type giveUpKey struct{}

// OnGiveUp returns a context under which f is called when an error handler ends a message, or a part of one.
func (internalAPI) OnGiveUp(ctx context.Context, f func()) context.Context {
	return context.WithValue(ctx, giveUpKey{}, f)
}

// Asking runs send with [Exchange.AsksForReply] as given.
func (internalAPI) Asking(ctx context.Context, ex *Exchange, asks bool, send Processor) error {
	defer func(outer bool) { ex.asks = outer }(ex.asks)
	ex.asks = asks
	return send.Process(ctx, ex)
}

// Answer has prepare called as each try of a request enters its route, unless the reader only looks at others' messages.
func (internalAPI) Answer(in *Intake, request *Exchange, prepare func(*Exchange)) {
	if !in.resending && !in.engine.visiting && !in.route.Observer {
		request.onEntry = prepare
	}
}

// Rejection returns the error of [Exchange.Reject] as a permanent one, or nil.
func (internalAPI) Rejection(ex *Exchange) error {
	if ex.flaw == nil {
		return nil
	}
	return Permanent(ex.flaw)
}

// Resending reports whether a source is being read for [Engine.Resend], and not for a route.
func (internalAPI) Resending(in *Intake) bool { return in.resending }

// WithPattern sends under an exchange pattern, InOnly or InOut, and then restores the exchange's own.
func (i internalAPI) WithPattern(pattern string, send Processor) Processor {
	return ProcessorFunc(func(ctx context.Context, ex *Exchange) error {
		outer := ex.Properties()[PatternProperty]
		ex.Properties()[PatternProperty] = pattern
		err := i.Asking(ctx, ex, pattern == "InOut", send)
		if ex.Properties()[PatternProperty] = outer; outer == nil {
			delete(ex.Properties(), PatternProperty)
		}
		return err
	})
}

// HasLane reports whether ex is a source's or a queue's, and no caller waits for its result.
func (internalAPI) HasLane(ex *Exchange) bool { return ex.lane != nil }

// AsOneStep runs p with no error handler, not even in the routes that it calls, and with no other message of the lane
// in it. If p fails, what it has left for the end of the unit of work ends now, so that a retry begins afresh.
func (internalAPI) AsOneStep(ctx context.Context, ex *Exchange, p Processor) error {
	return Alone(ctx, ex, ProcessorFunc(func(ctx context.Context, ex *Exchange) error {
		earlier := ex.unit.after
		ex.unit.after = nil
		err := rewindable(ctx, ex, policy{handling: true, patience: ex.policy.patience}, p, nil)
		if f, ok := errors.AsType[*Failure](err); ok {
			f.handled = false // by the routes that it has left, which had no handler
		}
		if err != nil {
			err = ex.runAfterwards(ctx, err)
		}
		ex.unit.after = append(earlier, ex.unit.after...)
		return err
	}))
}

// NotFound returns [ErrNotFound] with the text of err.
func (internalAPI) NotFound(err error) error { return errs.NotFound(err) }

// Invalid returns [ErrInvalid] with the text of err.
func (internalAPI) Invalid(err error) error { return errs.Invalid(err) }
