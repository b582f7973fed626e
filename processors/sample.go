package processors

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/route"
)

// SampleEvery lets every nth exchange continue, and stops the others.
func SampleEvery(n int) route.Processor {
	var count atomic.Int64
	return route.ProcessorFunc(func(_ context.Context, ex *route.Exchange) error {
		ex.Stopped = count.Add(1)%int64(n) != 0
		return nil
	})
}

// SamplePeriod lets one exchange continue, and then stops all others until period has passed.
func SamplePeriod(period time.Duration) route.Processor {
	var mu sync.Mutex
	var last time.Time
	return route.ProcessorFunc(func(_ context.Context, ex *route.Exchange) error {
		mu.Lock()
		defer mu.Unlock()
		if ex.Stopped = time.Since(last) < period; !ex.Stopped {
			last = time.Now()
		}
		return nil
	})
}
