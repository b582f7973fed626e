package processors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/route"
)

// ErrOpen is the error for an exchange that an open circuit breaker rejects, if the breaker has no fallback.
var ErrOpen = errors.New("the circuit breaker is open")

// Breaker configures a circuit breaker. A field that is 0 gets the same default as in Camel's Resilience4j breaker.
type Breaker struct {
	// The breaker opens when FailureRate percent of the last Window calls have failed, provided that there have been at
	// least MinCalls calls. The defaults are 50, 100 and 100. MinCalls is capped at Window.
	FailureRate, Window, MinCalls int
	// OpenFor is how long an open breaker rejects calls, one minute by default. The breaker then admits Probes trial
	// calls, 10 by default, and their failure rate decides whether it closes or opens again.
	OpenFor time.Duration
	Probes  int
	// Timeout, if set, fails a call that takes longer. With or without it, a send waits at most [Patience] for its
	// broker.
	Timeout time.Duration
	// Record, if set, lists the only errors that count as failures. Ignore lists errors that never count. An error that
	// does not count goes to the error handler, and not to the fallback.
	Record, Ignore []Matcher
}

// CircuitBreaker stops calling steps for a while when they keep failing. An exchange that fails or is rejected goes to
// fallback, in the state that it had before the call. fallback may be nil.
func CircuitBreaker(o Breaker, steps, fallback route.Processor) (route.Processor, error) {
	o.FailureRate, o.Window, o.Probes = cmp.Or(o.FailureRate, 50), cmp.Or(o.Window, 100), cmp.Or(o.Probes, 10)
	o.MinCalls, o.OpenFor = min(cmp.Or(o.MinCalls, 100), o.Window), cmp.Or(o.OpenFor, time.Minute)
	return &breaker{Breaker: o, steps: steps, fallback: fallback}, errors.Join(checkMatchers(o.Record), checkMatchers(o.Ignore))
}

type breaker struct {
	Breaker
	steps, fallback route.Processor

	mu       sync.Mutex
	outcomes []bool    // the results of the latest calls; true is a failure
	opened   time.Time // when the breaker opened; zero while it is closed
	probes   int       // the trial calls admitted since it opened
	period   int       // counts state changes, so that the result of a call from an earlier state is ignored
}

func (b *breaker) admit() (period int, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.opened.IsZero() {
		return b.period, true
	}
	if ok = time.Since(b.opened) >= b.OpenFor && b.probes < b.Probes; ok {
		b.probes++
	}
	return b.period, ok
}

func (b *breaker) record(period int, counts, failed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if period != b.period {
		return
	} else if !counts {
		b.probes--
		return
	}
	needed, window := b.MinCalls, b.Window
	if !b.opened.IsZero() {
		needed, window = b.Probes, b.Probes
	}
	b.outcomes = append(b.outcomes[max(0, len(b.outcomes)+1-window):], failed)
	failures := 0
	for _, failed := range b.outcomes {
		if failed {
			failures++
		}
	}
	switch {
	case len(b.outcomes) < needed:
	case 100*failures >= b.FailureRate*len(b.outcomes):
		b.opened, b.outcomes, b.probes, b.period = time.Now(), nil, 0, b.period+1
	case !b.opened.IsZero():
		b.opened, b.outcomes, b.period = time.Time{}, nil, b.period+1
	}
}

func (b *breaker) Process(ctx context.Context, ex *route.Exchange) error {
	before := ex.Copy()
	err := error(&java.Exception{Class: java.CallNotAllowed, Err: ErrOpen})
	period, admitted := b.admit()
	if admitted {
		err = b.call(ctx, ex)
		_, recorded := distance(b.Record, route.Cause(err))
		_, ignored := distance(b.Ignore, route.Cause(err))
		counts := err == nil || !route.Abandoned(ctx, err) && recorded && (b.Ignore == nil || !ignored)
		if b.record(period, counts, err != nil); !counts {
			return err
		}
	}
	if err != nil && b.fallback != nil {
		ex.Become(before)
		ex.Properties()[route.CaughtProperty] = route.Cause(err)
	}
	properties := ex.Properties()
	properties["CamelResponseSuccessfulExecution"], properties["CamelResponseShortCircuited"] = err == nil, !admitted
	if properties["CamelResponseFromFallback"] = err != nil && b.fallback != nil; err == nil || b.fallback == nil {
		return err
	}
	return b.fallback.Process(ctx, ex)
}

func (b *breaker) call(ctx context.Context, ex *route.Exchange) error {
	if b.Timeout == 0 {
		return route.Catch(ctx, ex, Patience, b.steps)
	}
	limited, cancel := context.WithTimeout(ctx, b.Timeout)
	defer cancel()
	err := route.Catch(limited, ex, Patience, b.steps)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return &java.Exception{Class: java.Timeout, Err: fmt.Errorf("the call took more than %v", b.Timeout)}
	}
	return err
}
