package route

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/route/state"
)

const (
	// leaseTerm is how long the others wait for an instance that has died.
	leaseTerm = 10 * time.Second
	// leaseRenewal is how often a lease is renewed. Its holder also stops this long before it ends.
	leaseRenewal = 2 * time.Second
)

// State returns the engine's state layer, or an error that says how to give it one. Call it while
// the route is built, and use the store only once the engine runs.
func (s *Scope) State() (state.Store, error) {
	if s.engine.state == nil {
		return nil, errors.New("this needs a state layer: give the engine route.WithState, with sqlite.Open or postgres.Open")
	}
	s.engine.usesState.Store(true)
	return s.engine.state, nil
}

// UsesState reports whether any route that has been added needs the state layer.
func (e *Engine) UsesState() bool { return e.usesState.Load() }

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
