package processors

import (
	"context"
	"sync"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

// destinationsKept limits the cache of computed destinations. Evicting a destination costs little, because connections
// belong to the engine and not to an endpoint.
const destinationsKept = 1000

// Cached returns a function that calls open and caches the result for each URI. Errors are not cached, and the cache is
// cleared when it is full, so open may be called again for the same URI.
func Cached(open func(route.URI) (route.Processor, error)) func(route.URI) (route.Processor, error) {
	var mu sync.Mutex
	known := map[string]route.Processor{}
	return func(u route.URI) (to route.Processor, err error) {
		key := u.Encode()
		mu.Lock()
		defer mu.Unlock()
		if to = known[key]; to != nil {
			return to, nil
		}
		if len(known) >= destinationsKept {
			clear(known)
		}
		if to, err = open(u); err == nil {
			known[key] = to
		}
		return to, err
	}
}

// ToD sends each exchange to the URI that the function where computes for it. open returns the step for a URI.
func ToD(where func(context.Context, *route.Exchange) (route.URI, error), open func(route.URI) (route.Processor, error)) route.Processor {
	destination := Cached(open)
	return route.Internal(private.Key).Picking(func(ctx context.Context, ex *route.Exchange) (route.Processor, error) {
		u, err := where(ctx, ex)
		if err != nil {
			return nil, err
		}
		return destination(u)
	})
}
