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

// Internal returns functions that Sakia's own packages need but that are not part of the public API. Other modules
// cannot import the argument's type.
func Internal(private.Access) internalAPI { return internalAPI{} } //nolint:revive // the result is meant to have no name

type internalAPI struct{}

// MarkHandled marks an error as already seen by an error handler, and returns it. Outer handlers skip it for a direct:
// or HTTP caller, but still handle it for a broker message.
func (internalAPI) MarkHandled(err error) error { return markHandled(err) }

// Handled reports whether the error handler of a called route has already seen the failure and passed it on.
func (internalAPI) Handled(f *Failure) bool { return f.handled }

// Panicked reports whether err was caused by a panic.
func (internalAPI) Panicked(err error) bool { return errors.As(err, new(*errs.Panic)) }

// CatchAfterHandler is like [Catch], but the route's error handler still applies, except to a send that times out. A
// failure that the handler does not resolve is returned, and not retried in place.
func (internalAPI) CatchAfterHandler(ctx context.Context, ex *Exchange, timeout time.Duration, p Processor) error {
	inner := ex.policy
	inner.lastResort, inner.timeout = false, cmp.Or(timeout, inner.timeout)
	err := attempt(ctx, ex, inner, p)
	if inner.handler != nil && inner.handler != (passUp{}) && !errors.Is(err, ErrNoAnswer) {
		return markHandled(err)
	}
	return err
}

// Visiting is the option for a tool's engine that uses the state layer of other engines. The engine ignores their
// control bus settings, and does not report their spools as orphans.
func (internalAPI) Visiting() Option { return func(e *Engine) { e.visiting = true } }

// Picking returns a step that runs the processor which pick returns, if any. If that processor ends in a message's last
// send, no goroutine waits for the broker: see [Sender].
func (internalAPI) Picking(pick func(context.Context, *Exchange) (Processor, error)) Processor {
	return pickerFunc(pick)
}

// EachJob is like [Each], but runs each part through its steps as a separate unit of work, under the parent's error
// handler. next signals the end by returning a job with no exchange. No goroutine waits for a part's last send.
func (internalAPI) EachJob(ctx context.Context, parent *Exchange, next func() Job) {
	own := timelimit.WithoutFailing(ctx)
	each(ctx, parent, next, func(part Job, t *flow.Turn, answer func(error)) (flow.Unanswered, error) {
		return part.launch(own, t, answer)
	})
}

// Refuses reports whether [Queue.Offer] would currently refuse a copy of ex for lack of room.
func (internalAPI) Refuses(q *Queue, ex *Exchange) bool { return !q.room.Fits(ex.Size()) }

// Leaves reports whether p is a send to a [Sender], which cannot stop or change an exchange.
func (internalAPI) Leaves(p Processor) bool {
	send, ok := p.(*sendStep)
	return ok && send.sender != nil
}

// HasSource reports whether the route that is being built reads from outside the process.
func (internalAPI) HasSource(s *Scope) bool { return s.route != nil && s.route.HasSource }

// AcceptStreams declares that a step can read a [Stream].
func (internalAPI) AcceptStreams(s *Scope) { s.onCommit(func() { s.engine.streams.Store(true) }) }

// Computed returns a function like [Scope.To] for URIs that are computed from a message while the engine runs.
func (internalAPI) Computed(s *Scope) func(URI) (Processor, error) {
	s.noteIrreversible("sends to wherever a message says")
	return s.computedTo
}

// Counted returns the step as a processor that updates the step's counters, for use outside a [Sequence].
func (internalAPI) Counted(s Step) Processor {
	return ProcessorFunc(func(ctx context.Context, ex *Exchange) error {
		s.node.enter(ctx, ex)
		return s.Process(ctx, ex)
	})
}

// SetRedaction records which redaction is applied to all the copies of the scope's tap.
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

// Watch registers the step that is being built as a monitor. See [graph.Watch] for the meaning of receipts.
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

// Emitter returns a function that runs exchanges created by a step through steps, under the route's error handler. The
// function returns once the exchanges are safe.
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

// Call runs exchanges that have no source through p, and returns once they are safe.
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

// OnGiveUp returns a context under which f is called whenever an error handler dead-letters a message, or a part of
// one.
func (internalAPI) OnGiveUp(ctx context.Context, f func()) context.Context {
	return context.WithValue(ctx, giveUpKey{}, f)
}

// Asking runs send with [Exchange.AsksForReply] set to asks.
func (internalAPI) Asking(ctx context.Context, ex *Exchange, asks bool, send Processor) error {
	defer func(outer bool) { ex.asks = outer }(ex.asks)
	ex.asks = asks
	return send.Process(ctx, ex)
}

// Answer arranges for prepare to be called as each attempt of a request enters its route, so that the source can set up
// the reply. It does nothing if the source only inspects messages: for a resend, a tool or an observer.
func (internalAPI) Answer(in *Intake, request *Exchange, prepare func(*Exchange)) {
	if !in.resending && !in.engine.visiting && !in.route.Observer {
		request.onEntry = prepare
	}
}

// Rejection returns the error given to [Exchange.Reject], marked as permanent, or nil.
func (internalAPI) Rejection(ex *Exchange) error {
	if ex.flaw == nil {
		return nil
	}
	return Permanent(ex.flaw)
}

// Resending reports whether a source is being read for [Engine.Resend], and not for a route.
func (internalAPI) Resending(in *Intake) bool { return in.resending }

// WithPattern returns a step that runs send with the exchange pattern set to InOnly or InOut, and then restores the
// exchange's previous pattern.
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

// HasLane reports whether ex came from a source's lane or a queue, so that no caller waits for its result.
func (internalAPI) HasLane(ex *Exchange) bool { return ex.lane != nil }

// AsOneStep runs p as a single step. No error handler applies, even in the routes that p calls, and no other message of
// the lane enters p meanwhile. If p fails, the callbacks that it registered with [Exchange.Afterwards] run immediately,
// so that a retry starts from scratch.
func (internalAPI) AsOneStep(ctx context.Context, ex *Exchange, p Processor) error {
	return Alone(ctx, ex, ProcessorFunc(func(ctx context.Context, ex *Exchange) error {
		earlier := ex.unit.after
		ex.unit.after = nil
		err := rewindable(ctx, ex, policy{handling: true, timeout: ex.policy.timeout}, p, nil)
		if f, ok := errors.AsType[*Failure](err); ok {
			f.handled = false // the called routes marked it as handled, but no handler ran
		}
		if err != nil {
			err = ex.runAfterwards(ctx, err)
		}
		ex.unit.after = append(earlier, ex.unit.after...)
		return err
	}))
}

// NotFound returns an error with the text of err that matches [ErrNotFound].
func (internalAPI) NotFound(err error) error { return errs.NotFound(err) }

// Invalid returns an error with the text of err that matches [ErrInvalid].
func (internalAPI) Invalid(err error) error { return errs.Invalid(err) }
