// Package wiretap sends a copy of each exchange to an observer while the original goes on.
//
// Editing the copy never changes the original, an error or panic on the copy's side never fails it,
// and a ledger accounts for every copy. Start with [New]; [Delivery] decides what happens while the
// observer is down.
package wiretap

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/route"
)

type tap struct {
	config
	scope   *route.Scope // of the copies
	queue   *route.Queue
	steps   route.Processor
	onError route.ErrorHandler
	sampler sampler
	ledger  ledger
}

// New returns a tap whose copies go through steps and then to observer, in the order they were made.
// A copy that a step stops is not sent, and counts as filtered.
//
// Selection and redaction run on the main flow, so that they cannot fall behind and the buffer holds
// nothing unredacted. That goes for a redactor that leads the steps too. All else runs on a lane of
// the tap's own.
func New(s *route.Scope, observer route.Step, steps []route.Step, options ...Option) (route.Processor, error) {
	c, err := newConfig(options)
	for len(steps) > 0 {
		r, ok := steps[0].Processor.(*redact.Redactor)
		if !ok {
			break
		}
		c.redactors, steps = append(c.redactors, r), steps[1:]
	}
	c.info.Destination, c.info.Delivery = observer.Name, string(c.delivery)
	t := &tap{config: c, onError: route.NoErrorHandler()}
	if c.delivery == Block {
		t.onError = awaitObserver{}
	}
	var listErr error
	if t.scope, listErr = s.AddTap(c.info, c.delivery == Block, &t.ledger); err != nil || listErr != nil {
		return nil, errors.Join(err, listErr)
	}
	t.ledger.scope, t.sampler.share = t.scope, c.percent/100
	t.queue = t.scope.NewQueue("copies", c.buffer)
	t.steps = s.Sequence(slices.Concat(
		[]route.Step{{Name: "copy", Processor: route.ProcessorFunc(newShaper(c).shape)}},
		steps,
		[]route.Step{
			{Name: "metadata", Processor: route.ProcessorFunc(t.embedMetadata)},
			{Name: "to " + observer.Name, Processor: reach(observer)},
		},
	)...)
	return t, nil
}

// reach sends to the observer. Once there, a copy is delivered, even if a route stops it.
func reach(observer route.Processor) route.Processor {
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		err := observer.Process(ctx, ex)
		ex.Stopped = false
		return err
	})
}

// Process makes the copy and queues it. It fails only when the engine gives up a blocked message.
func (t *tap) Process(ctx context.Context, ex *route.Exchange) error {
	t.ledger.arrive()
	cp, result := ex.Copy(), pending
	t.scope.Adopt(cp)
	err := route.Try(ctx, route.ProcessorFunc(func(ctx context.Context, cp *route.Exchange) (err error) {
		result, err = t.prepare(ctx, cp)
		return err
	}), cp)
	if err != nil {
		result = failed
	}
	if result != pending {
		t.ledger.settle(result, err)
		return nil
	}

	job := route.Job{Exchange: cp, Steps: t.steps, OnError: t.onError, Done: t.done}
	if t.delivery == BestEffort {
		if !t.queue.Offer(job) {
			t.ledger.settle(dropped, errBufferFull)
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

var errBufferFull = errors.New("the observer is not keeping up, and the buffer is full")

// prepare decides whether cp is to be sent, and if so gives it its metadata and redacts it.
func (t *tap) prepare(ctx context.Context, cp *route.Exchange) (outcome, error) {
	now := time.Now()
	if !t.expires.IsZero() && now.After(t.expires) {
		return filtered, nil
	}
	if t.when != nil {
		if match, err := route.Match(ctx, t.when, cp); !match {
			return filtered, err
		}
	}
	if keep, err := t.sampler.keep(ctx, t.sampleBy, cp); !keep {
		return sampledOut, err
	}
	if err := t.stamp(ctx, cp, now); err != nil {
		return failed, err
	}
	for _, r := range t.redactors {
		cp.Forget()
		if err := r.Process(ctx, cp); err != nil {
			return failed, err
		}
	}
	return pending, nil
}

func (t *tap) done(cp *route.Exchange, err error, abandoned bool) {
	switch {
	case abandoned:
		t.ledger.settle(dropped, nil)
	case err != nil:
		t.ledger.settle(failed, err)
	case cp.Stopped:
		t.ledger.settle(filtered, nil)
	default:
		t.ledger.settle(delivered, nil)
	}
}

// awaitObserver is the error handler of a blocking tap. It waits out a destination that is
// unavailable, and gives up a copy that is at fault itself, which would hold the source for ever.
type awaitObserver struct{}

func (awaitObserver) Handle(ctx context.Context, ex *route.Exchange, f *route.Failure) error {
	if !f.Unavailable() {
		return f
	}
	var final error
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
