package route

import (
	"context"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
)

const (
	// leaseTerm is how long the others wait for an instance that has died.
	leaseTerm = 10 * time.Second
	// leaseRenewal is how often a lease is renewed. Its holder also stops this long before it ends.
	leaseRenewal = 2 * time.Second
)

// Lead runs work unless another instance on the same state layer is running the job of that name,
// and reports whether it did. The context of work ends with ctx, and also if this instance cannot
// renew its lease, shortly before another may take the job.
func (s *Scope) Lead(ctx context.Context, name string, work func(context.Context)) (led bool, err error) {
	e, asked := s.engine, time.Now()
	if led, err = e.state.Lease(ctx, name, e.instance, leaseTerm); !led {
		return false, err
	}
	ctx, lose := context.WithCancel(ctx)
	defer lose()
	lapse := time.AfterFunc(leaseTerm-leaseRenewal-time.Since(asked), lose)
	defer lapse.Stop()

	// Work that is winding down still has the job, so the renewals outlast ctx.
	working, done := context.WithCancel(context.WithoutCancel(ctx))
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for backoff.Sleep(working, leaseRenewal) == nil {
			asked := time.Now()
			if held, err := e.state.Lease(working, name, e.instance, leaseTerm); held {
				lapse.Reset(leaseTerm - leaseRenewal - time.Since(asked))
			} else if err == nil {
				lose()
			}
		}
	})
	work(ctx)
	done()
	renewing.Wait()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastCall)
	defer cancel()
	_, _ = e.state.Lease(last, name, e.instance, 0) // if this fails, the lease runs out
	return true, nil
}
