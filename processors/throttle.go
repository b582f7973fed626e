package processors

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/route"
)

// ErrThrottled is the error of an exchange that a throttle rejects.
var ErrThrottled = errors.New("the throttle's limit is reached")

// Throttling configures a throttle. The limit applies to each process separately.
type Throttling struct {
	// Max gives how many exchanges may pass within any Period, which is one second by default.
	Max    route.Expression
	Period time.Duration
	// Concurrent changes the meaning of Max to the number of exchanges that have passed and are still being routed.
	Concurrent bool
	// Key, if set, applies the limit separately to each of its values.
	Key route.Expression
	// Reject fails an exchange that exceeds the limit, instead of making it wait.
	Reject bool
}

// Throttle returns a step that limits the rate or the concurrency of the exchanges that pass it.
func Throttle(o Throttling) route.Processor {
	o.Period = cmp.Or(o.Period, time.Second)
	return &throttle{Throttling: o, passed: map[string][]time.Time{}, freed: make(chan struct{})}
}

type throttle struct {
	Throttling

	mu     sync.Mutex
	passed map[string][]time.Time // by key, the times of the exchanges that still count, oldest first
	swept  time.Time
	freed  chan struct{} // closed when a concurrent exchange ends
}

func (t *throttle) Process(ctx context.Context, ex *route.Exchange) error {
	limit, limitErr := integer(ctx, t.Max, ex)
	key, keyErr := text(ctx, t.Key, ex)
	if err := cmp.Or(limitErr, keyErr); err != nil {
		return err
	}
	for {
		wait, freed := t.take(key, limit)
		if freed == nil {
			break
		} else if t.Reject || limit < 1 {
			return &java.Exception{Class: java.Throttled, Err: ErrThrottled}
		}
		select {
		case <-time.After(wait):
		case <-freed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if t.Concurrent {
		ex.Afterwards(func(context.Context, *route.Exchange, error) { t.free(key) })
	}
	return nil
}

// take counts an exchange against the limit, and returns a nil channel if the exchange may pass. Otherwise the caller
// should try again after wait, or when freed is closed.
func (t *throttle) take(key string, limit int) (wait time.Duration, freed <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, passed := time.Now(), t.passed[key]
	over := func(at time.Time) bool { return !t.Concurrent && now.Sub(at) >= t.Period }
	if over(t.swept) {
		t.swept = now
		maps.DeleteFunc(t.passed, func(_ string, times []time.Time) bool { return over(times[len(times)-1]) })
	}
	for len(passed) > 0 && over(passed[0]) {
		passed = passed[1:]
	}
	if len(passed) < limit {
		t.passed[key] = append(passed, now)
		return 0, nil
	} else if t.Concurrent || limit < 1 {
		return t.Period, t.freed
	}
	return t.Period - now.Sub(passed[0]), t.freed
}

func (t *throttle) free(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.passed[key] = t.passed[key][1:]; len(t.passed[key]) == 0 {
		delete(t.passed, key)
	}
	close(t.freed)
	t.freed = make(chan struct{})
}
