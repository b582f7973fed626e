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

// Fanout is how a pattern that makes several exchanges of one runs them, and what it makes of their
// results. The zero value runs them in order. One that fails does not stop the others; the pattern
// then fails with the first error.
type Fanout struct {
	// Strategy combines the results, in the order of the exchanges.
	Strategy Strategy
	// Parallel is how many run at once, in no order.
	Parallel int
	// StopOnError starts no more after one has failed, even if an error handler has taken it. Unless
	// they are parallel, their sends are then not pipelined.
	StopOnError bool
	// Timeout leaves out those that have not finished in time.
	Timeout time.Duration
	// Whole gives a failure to the error handler as one of the whole message, not of the part.
	Whole bool
}

// A branch is an exchange that a fan-out has made, and its way.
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
	handled *route.Exchange // the first that an error handler has taken
	err     error
}

// A fanTurn is a branch's place in the order in which results are combined.
type fanTurn struct {
	steps       route.Processor
	before      *route.Failure // that it had already
	after, done chan struct{}
}

// run takes the branches through their steps, and gives ex the result. It returns the first branch
// that an error handler has taken, if any.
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
		if o.Parallel > 0 || o.StopOnError || o.Whole || o.Strategy.Add != nil { // else nothing has to wait for its last send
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
		// A message that will be retried must stay as it was.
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
	// This may be on a goroutine of the fan-out's own, where a panic would end the process.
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

// unit takes a branch through its steps, as a unit of work of its own.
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
