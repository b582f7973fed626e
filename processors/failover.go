package processors

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

const (
	// Patience is how long a send waits for its broker under a failover or a circuit breaker.
	Patience = 5 * time.Second
	// shunned is how long a failover tries a target last once its broker has not answered, so that
	// not every message has to wait for it.
	shunned = 30 * time.Second
)

// Failover is a [Balancer] that tries the next target when one fails, with the exchange as it was.
// The route's error handler gets only the last failure.
type Failover struct {
	// On limits it to these errors.
	On []Matcher
	// Attempts, if not 0, is the most that are made. The default is one for each target.
	Attempts int
	// InTurn starts each exchange at the target after the last one used, and Sticky at that one.
	InTurn, Sticky bool
	// HandlerFirst gives the route's error handler each failure first, as Camel does, and fails over
	// only on one that it lets stand. A broker that does not answer is failed over at once.
	HandlerFirst bool
}

// Balancer returns the balancer.
func (o Failover) Balancer() Balancer {
	return func(targets []route.Processor) (route.Processor, error) {
		f := &failover{Failover: o, targets: targets, silent: make([]time.Time, len(targets)), last: -1}
		return f, checkMatchers(o.On)
	}
}

type failover struct {
	Failover
	targets []route.Processor

	mu     sync.Mutex
	last   int
	silent []time.Time // when each last gave no answer
}

func (f *failover) order() []int {
	f.mu.Lock()
	defer f.mu.Unlock()
	start := 0
	if f.Sticky {
		start = max(f.last, 0)
	} else if f.InTurn {
		start = f.last + 1
	}
	var answering, silent []int
	for n := range f.targets {
		if i := (start + n) % len(f.targets); time.Since(f.silent[i]) < shunned {
			silent = append(silent, i)
		} else {
			answering = append(answering, i)
		}
	}
	return append(answering, silent...)
}

func (f *failover) Process(ctx context.Context, ex *route.Exchange) (err error) {
	before, order := ex.Copy(), f.order()
	attempts := cmp.Or(f.Attempts, len(order))
	if !f.InTurn && !f.Sticky {
		attempts = min(attempts, len(order))
	}
	try := route.Catch
	if f.HandlerFirst {
		try = route.Internal(private.Key).CatchAfterHandler
	}
	for n := range attempts {
		if n > 0 {
			ex.Become(before.Copy())
		}
		i := order[n%len(order)]
		f.mu.Lock()
		f.last = i
		f.mu.Unlock()
		if err = try(ctx, ex, Patience, f.targets[i]); err == nil || route.Abandoned(ctx, err) {
			return err
		}
		if errors.Is(err, route.ErrNoAnswer) {
			f.mu.Lock()
			f.silent[i] = time.Now()
			f.mu.Unlock()
		}
		if _, ok := distance(f.On, route.Cause(err)); !ok {
			break
		}
	}
	return err
}
