package host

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

// Lead runs work under the lease of that name, unless another instance has it, and reports whether it did.
func (h *Host) Lead(ctx context.Context, name string, work func(context.Context)) (led bool, err error) {
	asked := time.Now()
	if led, err = h.State.Lease(ctx, name, h.instance, leaseTerm); !led {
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
			if held, err := h.State.Lease(working, name, h.instance, leaseTerm); held {
				lapse.Reset(leaseTerm - leaseRenewal - time.Since(asked))
			} else if err == nil {
				lose()
			}
		}
	})
	work(ctx)
	done()
	renewing.Wait()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), LastCall)
	defer cancel()
	_, _ = h.State.Lease(last, name, h.instance, 0) // if this fails, the lease runs out
	return true, nil
}
