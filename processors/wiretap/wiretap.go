// Package wiretap sends a copy of each exchange to an observer while the original goes on.
//
// Editing the copy never changes the original, an error or panic on the copy's side never fails it,
// and a ledger accounts for every copy. Start with [New]; [Delivery] decides what happens while the
// observer is down.
package wiretap

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/route"
)

type tap struct {
	config
	scope   *route.Scope // the scope in which copies run
	queue   *route.Queue
	job     route.Job // the template for each copy's job
	onError route.ErrorHandler
	sampler sampler
	ledger  *ledger
	spool   *route.Spool // nil unless the tap is durable
	trail   *recorder
	judge   *redact.Redactor // tests whether keys are personal; see judged

	signature atomic.Pointer[signature] // the headers that sign built last
}

// Builder returns the step that sends to a tap's observer, and the steps that a copy takes before that send.
type Builder func(*route.Scope) (observer route.Processor, steps []route.Step, err error)

// New returns a tap whose copies go through the steps from build and then to the observer, in the order in which they
// were made. A copy that a step stops is not sent, and counts as filtered. destination names the observer.
//
// Selection and redaction run on the main flow, so that they cannot fall behind and the buffer contains nothing
// unredacted. Redactors at the start of the steps run there too. Everything else runs on the tap's own lane. As an
// exception, a best-effort copy whose schema has yet to be fetched is also selected and redacted on that lane.
func New(s *route.Scope, destination string, build Builder, options ...Option) (route.Processor, error) {
	c, err := newConfig(options)
	c.info.Destination = destination
	t := &tap{config: c, onError: route.NoErrorHandler()}
	if c.delivery != BestEffort {
		t.onError = awaitObserver{}
	}
	var listErr error
	if t.ledger, _ = route.Internal(private.Key).FormerAccountant(s, c.info).(*ledger); t.ledger == nil {
		t.ledger = &ledger{}
	}
	if t.scope, listErr = s.AddTap(c.info, c.delivery == Block, t.ledger); listErr != nil {
		t.scope = s // carry on, to report the mistakes in the steps too
	}
	observer, steps, buildErr := build(s.ForCopies(t.scope, t.onError))
	var trailErr error
	if t.trail, trailErr = newRecorder(t, s); c.keys != nil {
		t.judge = newJudge()
	}
	if err := errors.Join(err, listErr, buildErr, trailErr); err != nil {
		return nil, err
	}
	for len(steps) > 0 {
		r, ok := steps[0].Processor.(*redact.Redactor)
		if !ok {
			break
		}
		t.redactors, steps = append(t.redactors, r), steps[1:]
	}
	if len(t.redactors) > 0 {
		t.redactors[0] = t.redactors[0].Counting()
		route.Internal(private.Key).SetRedaction(t.scope, t.redactors[0].String())
	}
	t.ledger.tap.CompareAndSwap(nil, t)
	route.Internal(private.Key).OnCommit(s, func() { t.ledger.tap.Store(t) })
	traced := func(steps ...route.Step) route.Processor {
		return s.Traced(route.Span{Kind: route.CopySpan, Name: t.scope.Tap()}, s.Sequence(steps...))
	}
	send := route.Step{Name: "to " + destination, Processor: reach(observer)}
	steps = slices.Concat(steps, []route.Step{{Name: "metadata", Processor: route.ProcessorFunc(t.embedMetadata)}, send})
	if c.summary != nil {
		if steps, err = t.summarise(s, steps); err != nil {
			return nil, err
		}
	}
	if c.delivery == Durable {
		stubs := s.Sequence(send)
		if c.summary != nil { // the observer expects only summaries, so send no stubs
			stubs = s.Sequence()
		}
		return newDurable(t, s, traced(steps...), stubs)
	}
	t.queue = t.scope.NewQueue("copies", c.buffer)
	shape := route.Step{Name: "copy", Processor: route.ProcessorFunc(newShaper(c).shape)}
	t.job = route.Job{Steps: traced(slices.Insert(steps, 0, shape)...), OnError: t.onError, Done: t.done}
	return t, nil
}

// TapID returns the tap's ID, for a message's history.
func (t *tap) TapID() string { return t.scope.Tap() }

// reach returns the step that sends to the observer. A copy that reaches the observer counts as delivered, even if the
// observer is a route that stops it.
func reach(observer route.Processor) route.Processor {
	if route.Internal(private.Key).Leaves(observer) {
		return observer
	}
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		err := observer.Process(ctx, ex)
		ex.Stopped = false
		return err
	})
}

// Process makes the copy and queues it. It fails only if the engine abandons the message while the tap is waiting.
func (t *tap) Process(ctx context.Context, ex *route.Exchange) error {
	if t.delivery == BestEffort && t.takesAllWhole() && route.Internal(private.Key).Refuses(t.queue, ex) {
		t.ledger.arrive(1) // the buffer is full, so spare the main flow the cost of a copy that would be dropped
		t.ledger.settle(dropped, errBufferFull)
		t.trail.note(ex, trail.Dropped, "")
		t.excuse(ex)
		return nil
	}
	cp, err := t.copy(ctx, ex)
	if !cp.postponed {
		cp.record(ex, cp.trailOutcome())
	}
	if route.Abandoned(ctx, err) {
		t.ledger.settle(dropped, nil)
		return err
	} else if cp.outcome != pending {
		t.ledger.settle(cp.outcome, located(ex, err))
		return nil
	}
	job := t.job
	if job.Exchange = cp.Exchange; !cp.stamped {
		job.Steps = (*unstamped)(cp)
	}
	if cp.postponed {
		job.Done = func(ex *route.Exchange, err error, abandoned bool) {
			if cp.record(ex, cp.trailOutcome()); err == nil && cp.outcome != pending {
				t.ledger.settle(cp.outcome, nil)
			} else {
				t.done(ex, err, abandoned)
			}
		}
	}
	if t.delivery == BestEffort {
		if !t.queue.Offer(job) {
			t.ledger.settle(dropped, errBufferFull)
			t.excuse(ex)
			if t.trail.note(cp.Exchange, trail.Dropped, cp.keys); cp.postponed {
				cp.record(ex, trail.Dropped)
			}
		}
		return nil
	}
	answer := make(chan error, 1)
	job.Done = func(cp *route.Exchange, err error, abandoned bool) {
		t.done(cp, err, abandoned)
		if !abandoned {
			err = nil
		}
		answer <- err
	}
	if err := t.queue.Put(ctx, job); err != nil {
		t.ledger.settle(dropped, nil)
		return err
	}
	return ex.Await(ctx, answer)
}

// excuse tells a shadow that chance decided whether ex was copied, so that the shadow reports no difference for it.
func (t *tap) excuse(ex *route.Exchange) { route.Internal(private.Key).Excuse(ex, t.scope.Tap(), "") }

// located adds the message's position in its source to err, so that an operator can find the message whose copy failed.
func located(ex *route.Exchange, err error) error {
	if err == nil || ex == nil || ex.Origin.Position == "" {
		return err
	}
	return fmt.Errorf("the message at %s: %w", ex.Origin.Position, err)
}

var errBufferFull = errors.New("the observer is not keeping up, and the buffer is full")

func (t *tap) done(cp *route.Exchange, err error, abandoned bool) {
	switch {
	case abandoned:
		t.ledger.settle(dropped, nil)
		t.trail.lose(cp, trail.Dropped)
	case err != nil:
		t.ledger.settle(failed, located(cp, err))
		t.trail.lose(cp, trail.Failed)
	case cp.Stopped:
		t.ledger.settle(filtered, nil)
		t.trail.lose(cp, trail.Filtered)
	case t.delivery == Block && route.Internal(private.Key).WhenCommitted(cp, func(committed bool) { t.committed(cp, committed) }):
	default:
		t.ledger.deliver(cp)
	}
}

// committed counts a copy that was sent within its source's transaction. After an abort the copy counts as dropped, and
// the message is tapped again when it is redelivered.
func (t *tap) committed(cp *route.Exchange, committed bool) {
	if committed {
		t.ledger.deliver(cp)
	} else {
		t.ledger.settle(dropped, nil)
	}
}

// awaitObserver is the error handler of durable and blocking taps. It retries an unavailable destination until the
// destination recovers. Any other failure fails the copy, because retrying it would block the later copies for ever.
type awaitObserver struct{}

func (awaitObserver) Handle(ctx context.Context, ex *route.Exchange, f *route.Failure) error {
	if !f.Unavailable() {
		return f
	}
	final := error(f) // returned as it is if an operator skips the copy
	err := route.Persist(ctx, ex, f, func() error {
		if final = f.Retry(ctx, ex); f.Unavailable() {
			return final
		}
		return nil
	})
	if err != nil {
		return err
	}
	return final
}
