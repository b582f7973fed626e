package route

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route/internal/host"
	"github.com/sakia-go/sakia/route/internal/orphans"
)

// Run runs the routes until ctx is done. It waits for a broker that is down. To shut down, Run stops reading from the
// sources, finishes the messages in flight, commits them and drains the taps, all within the [WithShutdownTimeout]. It
// returns an error if messages were left unfinished. Their sources will deliver them again.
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

// open starts the routes and the engine's background work.
func (e *Engine) open() (stopChores func()) {
	e.chores.ctx, stopChores = context.WithCancel(e.host.Work)
	if e.host.State != nil && !e.visiting {
		e.loadSettings()
		e.background.Go(e.audit.Follow)
		e.host.Activity.Begin() // so that even a short run resends the dead letters that were already queued
		e.lettersWaiting.Store(true)
		e.background.Go(func() { e.tendLetters(sync.OnceFunc(func() { e.lettersWaiting.Store(false); e.host.Activity.End() })) })
		e.chores.Go(func() {
			<-e.chores.ctx.Done()
			e.catalogue(e.chores.ctx, e.putLetterChannels)
		})
		e.background.Go(func() {
			orphans.Watch(e.main.Side, func(name string) bool { _, owned := e.spools.Get(name); return owned })
		})
	}
	e.changing.Lock()
	defer e.changing.Unlock()
	e.serving = true
	e.noteEndpoints(e.graph.Routes...)
	for _, l := range e.lives() {
		l.start(e)
	}
	reading := slices.DeleteFunc(e.allRoutes(), func(r *runningRoute) bool { return !r.HasSource })
	e.connecting.Store(int64(len(reading)) + 1)
	e.sourceReady() // remove the extra count first, so that the last source logs "running" before it delivers
	for _, r := range reading {
		e.startSource(r, e.sourceReady)
	}
	return stopChores
}

// unprocessed reports whether any message that arrived by the given time is still waiting to be processed.
func (e *Engine) unprocessed(since time.Time) bool {
	return e.lettersWaiting.Load() || slices.ContainsFunc(e.lives(), func(l *life) bool {
		return slices.ContainsFunc(l.unprocessed, func(has func(time.Time) bool) bool { return has(since) })
	})
}

// serve runs the routes, and then shuts everything down in order.
func (e *Engine) serve(ctx context.Context) error {
	defer close(e.stopped)
	defer context.AfterFunc(ctx, e.host.StopIntake)()
	stopChores := e.open()
	if e.host.MaxIdle > 0 {
		e.host.AwaitIdle(e.unprocessed)
		e.host.StopIntake()
	}
	<-e.host.Intake.Done()

	deadline := time.AfterFunc(e.host.ShutdownTimeout, e.host.StopWork)
	defer deadline.Stop()
	e.changing.Lock() // after this, no change is made
	lives, retiring := e.lives(), e.retiring
	e.changing.Unlock()
	for _, c := range retiring {
		<-c.retired
	}
	e.sources.Wait()
	for more := true; more && e.host.Activity.Wait(e.host.Work); {
		more = false
		for _, l := range lives {
			for _, g := range l.groups {
				more = g.store.Finish(e.host.Work, false) || more // one store's results may reach another store
			}
		}
	}
	stopChores() // first, since background work may need the connections to finish
	e.chores.Wait()
	e.host.StopWork()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), host.LastCall)
	defer cancel()
	e.host.Activity.Wait(last)
	e.background.Wait()

	e.router.close()
	e.mu.Lock() // after this, no tap is attached
	defer e.main.Close()
	e.mu.Unlock()
	e.attached.Wait(context.WithoutCancel(ctx))
	for _, r := range e.allRoutes() {
		for _, t := range r.taps {
			t.close(false)
		}
	}
	if n := e.host.Abandoned.Load(); n > 0 {
		return fmt.Errorf("stopped with %d unfinished; such messages are not acknowledged", n)
	}
	return nil
}

// loadSettings applies the commands in the audit log. It returns early if the engine is stopping.
func (e *Engine) loadSettings() {
	e.audit.Load()
	for _, t := range e.Taps() {
		if t.Changed {
			e.host.Logger.Warn("tap "+t.ID+" differs from its route's definition, because an operator changed it; see the audit log", "enabled", t.Enabled)
		}
	}
	if slices.ContainsFunc(e.allRoutes(), func(r *runningRoute) bool { return r.DeadLetter.Scheme != "" }) {
		_, _ = e.envelopes.Key() // load the key while the state layer is known to be up; Key reports any failure
	}
}

func (e *Engine) sourceReady() {
	if e.connecting.Add(-1) == 0 {
		e.host.Logger.Info("running", "routes", len(e.allRoutes()), "taps", len(e.Taps()))
		close(e.host.Ready)
	}
}
