package processors

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/sakia-go/sakia/route"
)

// These are Camel's headers that tell a step that it is being retried.
const (
	redeliveredHeader = "CamelRedelivered"
	counterHeader     = "CamelRedeliveryCounter"
	maxCounterHeader  = "CamelRedeliveryMaxCounter"
)

// Redelivery is the policy for retrying a failed step. Redeliveries happen before any other error handling.
//
// A [route.Permanent] error and a body that cannot be decoded are not redelivered, unless While is set, or an
// [OnException] names the error and has its own policy. The following are redelivered even if they are permanent, as
// they are in Camel: a panic, an error in an expression, and an error that has a Java class in Camel, such as a failed
// validation or an HTTP error status.
type Redelivery struct {
	// Max is the maximum number of redeliveries after the first attempt. A negative number means no limit.
	Max int
	// While, if set, decides whether to redeliver, instead of Max.
	While route.Expression
	// Delay is the wait before the first redelivery. If Multiplier is set, each further wait is that many times the
	// previous one. No wait exceeds MaxDelay, which by default is one minute, or Delay if that is longer.
	Delay      time.Duration
	Multiplier float64
	MaxDelay   time.Duration
	// Jitter is the largest fraction by which a wait is randomly lengthened or shortened.
	Jitter float64
	// Delays, if set, maps a redelivery's number to the wait that applies from that redelivery on. For example, {1:
	// time.Second, 5: time.Minute} waits a second before redeliveries 1 to 4, and a minute before later ones. It
	// overrides Delay, Multiplier, MaxDelay and Jitter.
	Delays map[int]time.Duration
}

// allows reports whether the nth redelivery is allowed, and sets the redelivery headers on ex.
func (r Redelivery) allows(ctx context.Context, ex *route.Exchange, n int) (bool, error) {
	r.mark(ex, n)
	allowed, err := matches(ctx, r.While, ex, r.Max < 0 || n <= r.Max)
	if !allowed {
		r.mark(ex, n-1)
	}
	return allowed, err
}

func (r Redelivery) mark(ex *route.Exchange, n int) {
	ex.Headers.Set(redeliveredHeader, n > 0)
	if ex.Headers.Set(counterHeader, n); r.Max > 0 {
		ex.Headers.Set(maxCounterHeader, r.Max)
	}
}

func unmark(ex *route.Exchange) {
	for _, name := range []string{redeliveredHeader, counterHeader, maxCounterHeader} {
		ex.Headers.Delete(name)
	}
}

func (r Redelivery) delay(n int) time.Duration {
	if r.Delays != nil {
		from := 0
		for number := range r.Delays {
			if number <= n {
				from = max(from, number)
			}
		}
		return r.Delays[from]
	}
	wait := float64(r.Delay) * math.Pow(max(r.Multiplier, 1), float64(n-1)) * (1 + r.Jitter*(2*rand.Float64()-1))
	if longest := cmp.Or(r.MaxDelay, max(time.Minute, r.Delay)); !(wait < float64(longest)) && r.Delay > 0 {
		return longest
	} else if r.Delay == 0 {
		return 0
	}
	return time.Duration(wait)
}
