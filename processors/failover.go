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
	// demotedFor is how long a failover tries a target last after the target's broker failed to respond. Without this,
	// every message would wait for that broker.
	demotedFor = 30 * time.Second
)

// Failover configures a [Balancer] that tries the next target when one fails. Each attempt starts from the exchange as
// it was before the first. The route's error handler receives only the last failure.
type Failover struct {
	// On, if set, lists the only errors that cause a failover.
	On []Matcher
	// Attempts, if not 0, is the maximum number of attempts. The default is one for each target.
	Attempts int
	// InTurn starts each exchange at the target after the one that was last used. Sticky starts it at the target that
	// was last used. With neither, each exchange starts at the first target.
	InTurn, Sticky bool
	// HandlerFirst passes each failure to the route's error handler first, as Camel does, and fails over only if the
	// failure remains unhandled. A broker that does not respond causes a failover without going to the handler.
	HandlerFirst bool
}

// Balancer returns a [Balancer] with these options.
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
	silent []time.Time // when each target last failed to respond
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
		if i := (start + n) % len(f.targets); time.Since(f.silent[i]) < demotedFor {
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
