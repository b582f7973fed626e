// Package backoff provides the exponential delays between retries.
package backoff

import (
	"context"
	"time"
)

const (
	first   = 50 * time.Millisecond
	longest = 5 * time.Second
)

// Delay is a wait that doubles each time, from 50 ms up to 5 s. The zero value is ready to use.
type Delay struct{ last time.Duration }

// Wait sleeps for the next delay. It returns the context's error if that ends first.
func (d *Delay) Wait(ctx context.Context) error { return Sleep(ctx, d.Next()) }

// Next returns the next delay.
func (d *Delay) Next() time.Duration {
	d.last = min(max(2*d.last, first), longest)
	return d.last
}

// Sleep waits for d. It returns the context's error if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
