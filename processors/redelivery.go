package processors

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/sakia-go/sakia/route"
)

// Camel's headers that tell a step that it is being tried again.
const (
	redeliveredHeader = "CamelRedelivered"
	counterHeader     = "CamelRedeliveryCounter"
	maxCounterHeader  = "CamelRedeliveryMaxCounter"
)

// Redelivery says how a failed step is tried again, before anything else is done about it.
//
// A [route.Permanent] error and a body that cannot be decoded are not, unless While or an [OnException] that names the
// error asks for it. A panic, an expression and the errors that have a class in Camel, such as those of a validation or of an
// HTTP status, are redelivered as they are in Camel.
type Redelivery struct {
	// Max is how many more tries there are. A negative number is for ever.
	Max int
	// While, if set, decides in the place of Max.
	While route.Expression
	// Delay is the wait before the first. Each further wait is Multiplier times the last, if that is
	// set, up to MaxDelay, which is a minute by default.
	Delay      time.Duration
	Multiplier float64
	MaxDelay   time.Duration
	// Jitter is the fraction by which a wait may be longer or shorter, at random.
	Jitter float64
	// Delays, if set, has the wait from each try on, by its number, in the place of all the above.
	Delays map[int]time.Duration
}

// allows reports whether there may be an nth redelivery, and gives ex the headers for it.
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
