package route

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/internal/backoff"
)

// lastCall is how long the engine waits, past the shutdown's deadline, for work to notice it.
const lastCall = 500 * time.Millisecond

// Run runs the routes until ctx ends. A broker that is down is waited for. At the end Run stops the
// intake, finishes what is in flight, commits and drains the taps, within the [WithShutdownTimeout].
// It returns an error if messages were left unfinished; their sources will deliver them again.
func (e *Engine) Run(ctx context.Context) error {
	router, err := message.NewRouter(message.RouterConfig{CloseTimeout: lastCall}, nil)
	if err != nil {
		return err
	}
	if err := e.mount(router, func(context.Context) {}); err != nil {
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
	defer context.AfterFunc(ctx, e.stopIntake)()
	e.connecting.Store(int64(len(e.intakes)) + 1)
	var sources, background, chores sync.WaitGroup
	if e.state != nil && !e.visiting {
		e.loadSettings()
		e.loadKey()
		background.Go(e.followSettings)
		background.Go(e.watchStrays)
	}
	for _, sp := range e.spools {
		sp.start(&background)
	}
	for _, k := range e.keepers {
		background.Go(k.run)
	}
	choresCtx, stopChores := context.WithCancel(e.work)
	for _, work := range e.background {
		chores.Go(func() { work(choresCtx) })
	}
	e.sourceReady() // the engine's own share goes first, so that the last source says "running" before it delivers
	for _, in := range e.intakes {
		sources.Go(in.run)
	}
	if e.maxIdle > 0 {
		e.awaitIdle()
		e.stopIntake()
	}
	<-e.intake.Done()

	deadline := time.AfterFunc(e.shutdownTimeout, e.stopWork)
	defer deadline.Stop()
	sources.Wait()
	for more := true; more && e.activity.wait(e.work); {
		more = false
		for _, k := range e.keepers {
			more = k.finish(e.work) || more // what one sends on may reach another
		}
	}
	stopChores() // first, since a last chore may need the connections
	chores.Wait()
	e.stopWork()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastCall)
	defer cancel()
	e.activity.wait(last)
	background.Wait()

	for _, in := range e.intakes {
		close(in.out)
	}
	e.mu.Lock() // after this, no tap is attached
	defer e.main.close(e.logger)
	e.mu.Unlock()
	e.attached.wait(context.WithoutCancel(ctx))
	for _, t := range e.taps {
		t.close(e)
	}
	if n := e.abandoned.Load(); n > 0 {
		return fmt.Errorf("stopped with %d unfinished; such messages are not acknowledged", n)
	}
	return nil
}

func (e *Engine) sourceReady() {
	if e.connecting.Add(-1) == 0 {
		e.logger.Info("running", "routes", len(e.routes), "taps", len(e.Taps()))
		close(e.ready)
	}
}

// accept counts a source's message in, unless the engine has had as many as it may.
func (e *Engine) accept() bool {
	n := e.accepted.Add(1)
	if e.maxMessages > 0 && n >= e.maxMessages {
		e.stopIntake()
		if n > e.maxMessages {
			return false
		}
	}
	e.activity.begin()
	return true
}

// finish counts a source's message out.
func (e *Engine) finish(acknowledged bool) {
	if !acknowledged && e.intake.Err() != nil {
		e.abandoned.Add(1)
	}
	e.finished.Add(1)
	e.activity.end()
}

func (e *Engine) awaitIdle() {
	select {
	case <-e.ready:
	case <-e.intake.Done():
	}
	const looks = 10
	before, moved := int64(0), time.Now()
	owing := func() bool {
		return e.stuck.Load() == 0 && time.Since(moved) < e.maxIdle+e.shutdownTimeout &&
			slices.ContainsFunc(e.debts, func(owes func(time.Time) bool) bool { return owes(moved) })
	}
	for quiet := 0; (quiet < looks || owing()) && backoff.Sleep(e.intake, e.maxIdle/looks) == nil; quiet++ {
		accepted, finished := e.accepted.Load(), e.finished.Load()
		if moves := accepted + finished + e.produced.Load(); moves != before || accepted > finished && e.stuck.Load() == 0 {
			before, moved, quiet = moves, time.Now(), -1
		}
	}
}
