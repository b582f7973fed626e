package route

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route/internal/host"
	"github.com/sakia-go/sakia/route/internal/orphans"
)

// Run runs the routes until ctx ends. A broker that is down is waited for. At the end Run stops the
// intake, finishes what is in flight, commits and drains the taps, within the [WithShutdownTimeout].
// It returns an error if messages were left unfinished; their sources will deliver them again.
func (e *Engine) Run(ctx context.Context) error {
	router, err := message.NewRouter(message.RouterConfig{CloseTimeout: host.LastCall}, nil)
	if err != nil {
		return err
	}
	if err := e.mount(router, private.Driver == "router", func(context.Context) {}); err != nil {
		return err
	}
	var running sync.WaitGroup
	running.Go(func() { _ = router.Run(context.WithoutCancel(ctx)) }) // it fails only if Subscribe does
	<-router.Running()
	err = e.serve(ctx)
	_ = router.Close() // it fails only for a step that ignores its context, which serve has counted
	running.Wait()
	return err
}

// serve runs the sources, and then shuts everything down in order.
func (e *Engine) serve(ctx context.Context) error {
	defer close(e.stopped)
	defer context.AfterFunc(ctx, e.host.StopIntake)()
	e.connecting.Store(int64(len(e.intakes)) + 1)
	var sources, background, chores sync.WaitGroup
	choresCtx, stopChores := context.WithCancel(e.host.Work)
	var backlog atomic.Bool // of letters that were queued before the start
	if e.host.State != nil && !e.visiting {
		e.loadSettings()
		background.Go(e.audit.Follow)
		e.host.Activity.Begin() // so that a short run sends the letters that were queued before it
		backlog.Store(true)
		e.host.Unprocessed = append(e.host.Unprocessed, func(time.Time) bool { return backlog.Load() })
		background.Go(func() { e.tendLetters(sync.OnceFunc(func() { backlog.Store(false); e.host.Activity.End() })) })
		chores.Go(func() {
			e.catalogue(choresCtx, e.putEndpoints)
			<-choresCtx.Done()
			e.catalogue(choresCtx, e.putLetterChannels)
		})
		background.Go(func() { orphans.Watch(e.main.Side, slices.Collect(maps.Keys(e.spools))) })
	}
	for _, sp := range e.spools {
		sp.Start(&background)
	}
	for _, g := range e.groupStores {
		background.Go(g.Run)
	}
	for _, work := range e.background {
		chores.Go(func() { work(choresCtx) })
	}
	e.sourceReady() // the engine's own share goes first, so that the last source says "running" before it delivers
	for _, in := range e.intakes {
		sources.Go(in.run)
	}
	if e.host.MaxIdle > 0 {
		e.host.AwaitIdle()
		e.host.StopIntake()
	}
	<-e.host.Intake.Done()

	deadline := time.AfterFunc(e.host.ShutdownTimeout, e.host.StopWork)
	defer deadline.Stop()
	sources.Wait()
	for more := true; more && e.host.Activity.Wait(e.host.Work); {
		more = false
		for _, g := range e.groupStores {
			more = g.Finish(e.host.Work) || more // what one sends on may reach another
		}
	}
	stopChores() // first, since a last chore may need the connections
	chores.Wait()
	e.host.StopWork()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), host.LastCall)
	defer cancel()
	e.host.Activity.Wait(last)
	background.Wait()

	for _, in := range e.intakes {
		if in.out != nil {
			close(in.out)
		}
	}
	e.mu.Lock() // after this, no tap is attached
	defer e.main.Close()
	e.mu.Unlock()
	e.attached.Wait(context.WithoutCancel(ctx))
	for _, t := range e.taps {
		t.close()
	}
	if n := e.host.Abandoned.Load(); n > 0 {
		return fmt.Errorf("stopped with %d unfinished; such messages are not acknowledged", n)
	}
	return nil
}

// loadSettings returns once what has been ordered is in force, or the engine is stopping.
func (e *Engine) loadSettings() {
	e.audit.Load()
	for _, t := range e.Taps() {
		if t.Changed {
			e.host.Logger.Warn("tap "+t.ID+" is not as its route has it; see the audit log", "enabled", t.Enabled)
		}
	}
	if slices.ContainsFunc(e.routes, func(r *runningRoute) bool { return r.DeadLetter.Scheme != "" }) {
		_, _ = e.envelopes.Key() // while the state layer is known to be up; it reports a failure itself
	}
}

func (e *Engine) sourceReady() {
	if e.connecting.Add(-1) == 0 {
		e.host.Logger.Info("running", "routes", len(e.routes), "taps", len(e.Taps()))
		close(e.host.Ready)
	}
}
