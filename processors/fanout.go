package processors

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

// Fanout configures a pattern that turns one exchange into several, such as a split or a multicast. It says how the new
// exchanges run, and how their results are combined.
//
// The zero value runs them in order. An exchange that fails does not stop the others, and the pattern then fails with
// the first error.
type Fanout struct {
	// Strategy combines the results, in the order of the exchanges.
	Strategy Strategy
	// Parallel, if not 0, is how many exchanges run concurrently. Their order is then not kept.
	Parallel int
	// StopOnError starts no more exchanges after one has failed, even if an error handler has handled the failure.
	// Unless Parallel is set, this also means that their sends are not pipelined.
	StopOnError bool
	// Timeout, if set, leaves the exchanges that have not finished in time out of the result.
	Timeout time.Duration
	// Whole reports a failure to the error handler as a failure of the whole message, and not of the part. It is
	// Camel's shareUnitOfWork.
	Whole bool
}

// A branch is an exchange that a fan-out has made, together with the steps to run on it.
type branch struct {
	ex    *route.Exchange
	steps route.Processor
}

// A fan is one run of a [Fanout].
type fan struct {
	Fanout
	parent  *route.Exchange
	process route.Processor

	mu      sync.Mutex
	turns   map[*route.Exchange]fanTurn
	last    chan struct{}
	result  *route.Exchange
	handled *route.Exchange // the first branch whose failure an error handler has handled
	err     error
}

// A fanTurn is the state of a running branch. Its channels make the strategy combine results in the order in which the
// branches started: a branch waits until after is closed, adds its result, and closes done.
type fanTurn struct {
	steps       route.Processor
	before      *route.Failure // the failure that the exchange already had when the branch started
	after, done chan struct{}
}

// run sends each branch through its steps, and stores the combined result in ex. It returns the first branch whose
// failure an error handler has handled, if any.
func (o Fanout) run(ctx context.Context, ex *route.Exchange, branches iter.Seq2[branch, error]) (handled *route.Exchange, err error) {
	f := &fan{Fanout: o, parent: ex, turns: map[*route.Exchange]fanTurn{}}
	if f.process = route.ProcessorFunc(f.unit); o.Parallel > 0 {
		f.process = route.Concurrently(o.Parallel, f.process)
	}
	limited := ctx
	if o.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, o.Timeout)
		defer cancel()
	}
	pull, stop := iter.Pull2(branches)
	defer stop()
	done := func(part *route.Exchange, err error, _ bool) { f.done(limited, part, err) }
	route.Internal(private.Key).EachJob(limited, ex, func() route.Job {
		b := f.next(limited, pull)
		// Without these options, nothing has to wait for a branch's last send.
		if o.Parallel > 0 || o.StopOnError || o.Whole || o.Strategy.Add != nil {
			b.steps = f.process
		}
		return route.Job{Exchange: b.ex, Steps: b.steps, Done: done}
	})
	switch {
	case ctx.Err() != nil:
		return nil, cmp.Or(f.err, ctx.Err())
	case f.err != nil && (o.StopOnError || o.Whole):
		return nil, f.err
	case f.handled != nil && o.StopOnError:
		ex.Become(f.handled)
	case f.result != nil:
		if err := o.Strategy.complete(ctx, f.result); err != nil {
			return nil, err
		}
		// A message that will be retried must be left unchanged.
		if failure, ok := errors.AsType[*route.Failure](f.err); f.err == nil || ok && !failure.Stalls() {
			ex.Become(f.result)
		}
	}
	return f.handled, f.err
}

func (f *fan) next(ctx context.Context, pull func() (branch, error, bool)) branch {
	f.mu.Lock()
	stopped := f.StopOnError && (f.err != nil || f.handled != nil)
	f.mu.Unlock()
	if stopped || ctx.Err() != nil {
		return branch{}
	}
	var b branch
	// This may run on a goroutine that the fan-out has started, where an unrecovered panic would end the process.
	err := route.Try(ctx, route.ProcessorFunc(func(context.Context, *route.Exchange) (err error) { b, err, _ = pull(); return err }), f.parent)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err = cmp.Or(f.err, err); err != nil || b.ex == nil {
		return branch{}
	}
	t := fanTurn{steps: b.steps, before: b.ex.Failure(), after: f.last}
	if f.Strategy.Add != nil {
		t.done = make(chan struct{})
	}
	f.turns[b.ex], f.last = t, t.done
	return b
}

func (f *fan) done(ctx context.Context, part *route.Exchange, err error) {
	late := f.Timeout > 0 && err != nil && ctx.Err() != nil

	f.mu.Lock()
	t := f.turns[part]
	if delete(f.turns, part); !late {
		f.err = cmp.Or(f.err, err)
	}
	if f.handled == nil && part.Stopped && part.Failure() != t.before {
		f.handled = part.Copy()
		f.handled.Stopped = true
	}
	f.mu.Unlock()
	if t.done == nil {
		return
	}
	defer close(t.done)
	if t.after != nil {
		<-t.after
	}
	if !late {
		f.result, err = f.Strategy.add(ctx, f.result, part)
		f.mu.Lock()
		f.err = cmp.Or(f.err, err)
		f.mu.Unlock()
	}
}

// unit sends a branch through its steps, as a separate unit of work.
func (f *fan) unit(ctx context.Context, part *route.Exchange) error {
	f.mu.Lock()
	steps := f.turns[part].steps
	f.mu.Unlock()
	if f.Whole {
		steps = caught(steps)
	}
	if f.StopOnError && f.Parallel == 0 {
		return route.Alone(ctx, part, route.ProcessorFunc(func(ctx context.Context, part *route.Exchange) error { return route.Complete(ctx, part, steps) }))
	}
	return route.Complete(ctx, part, steps)
}
