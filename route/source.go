package route

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/graph"
)

// Source reads the messages of a route from outside the process.
type Source interface {
	// Read connects, calls [Intake.Ready], and delivers messages on lanes until ctx is done. Then it closes its lanes,
	// commits what they acknowledged, and returns. If it returns an error, the engine reports the error and calls Read
	// again after a pause. The engine also calls Read again when a stopped route is started.
	Read(ctx context.Context, in *Intake) error
}

// Intake is the interface through which a [Source] delivers messages to its route. On a Watermill Router it plays the
// part of the Subscriber.
type Intake struct {
	*Scope
	entrance *entrance
	handler  *routerHandler // nil if the route is on no Router
	// restart cancels the current call of Read, which is then called again.
	restart   atomic.Pointer[context.CancelFunc]
	tried     func()
	ready     sync.Once
	whenReady func()
	resending bool // the source is being read for Engine.Resend
}

// Ready reports that the source is connected, and will not miss any message that is sent from now on.
func (in *Intake) Ready() {
	in.route.Gate.Source.Store(graph.Connected)
	in.side.Clear(in.route.Subject(), true)
	in.ready.Do(in.whenReady)
	in.tried()
}

// Fault reports a problem that the source is retrying, such as a lost connection. [Intake.Ready] clears it.
func (in *Intake) Fault(err error) {
	if err != nil {
		defer in.tried()
		in.route.Gate.Source.Store(graph.Failing)
	}
	in.Report(in.route.Subject(), err)
}

// Streams reports whether a source may deliver a message that exceeds the size limit as a [Stream].
func (in *Intake) Streams() bool { return in.engine.streams.Load() }

// startSource starts to read a route's source, once the route's previous source, if any, has stopped. The caller holds
// e.changing.
func (e *Engine) startSource(r *runningRoute, whenReady func()) {
	en, before := r.entrance, r.Gate.LastRead
	en.tried, en.read = make(chan struct{}), make(chan struct{})
	r.Gate.LastRead = en.read
	in := &Intake{Scope: r.scope, entrance: en, handler: e.handlerOf(r), whenReady: whenReady, tried: sync.OnceFunc(func() { close(en.tried) })}
	var ctx context.Context
	ctx, en.stopReading = context.WithCancel(e.host.Intake)
	r.Gate.Runs.Add(1)
	e.sources.Go(func() {
		defer close(en.read)
		defer in.tried()
		if before != nil {
			<-before
		}
		if in.run(ctx); e.host.Intake.Err() == nil { // the route was removed, or has a different source
			r.Gate.Runs.Add(-1)
			in.side.Clear(r.Subject(), false)
			in.ready.Do(whenReady)
		}
	})
}

// abandonLanes abandons the messages that a stopping source is still waiting for.
func (en *entrance) abandonLanes() {
	select {
	case <-en.read:
	default:
		for l := range en.current.Load().OpenLanes() {
			l.Abandon()
		}
	}
}

// run reads the source whenever its route is in the started state, until intake is done.
func (in *Intake) run(intake context.Context) {
	g := &in.route.Gate
	if h := in.handler; h != nil {
		h.in.Store(in)
		select {
		case <-h.subscribed:
		case <-intake.Done():
		}
	}
	for intake.Err() == nil {
		stopped, changed := g.Look()
		ctx, cancel := context.WithCancel(intake)
		in.restart.Store(&cancel)
		release := context.AfterFunc(changed, cancel)
		if stopped {
			in.side.Clear(in.route.Subject(), false)
			in.ready.Do(in.whenReady)
			in.tried()
			in.Logger().Warn("route " + in.route.ID + " is stopped; start it with sakia ctl start")
		} else {
			g.Source.Store(graph.Connecting)
			in.read(ctx)
		}
		<-ctx.Done()
		g.Source.Store(graph.Idle)
		release()
		cancel()
	}
}

func (in *Intake) read(ctx context.Context) {
	var delay backoff.Delay
	for ctx.Err() == nil {
		start := time.Now()
		err := errs.Guarded(func() error { return in.entrance.source.Read(ctx, in) })
		if err == nil || ctx.Err() != nil {
			return
		}
		in.Fault(err)
		if time.Since(start) > time.Minute {
			delay = backoff.Delay{}
		}
		_ = delay.Wait(ctx)
	}
}

// Call routes a message whose sender waits for the outcome, as over HTTP. Once the message is safe, Call returns the
// exchange as the route left it. A failure is returned and not retried, and concurrent calls are not ordered.
// [Source.Read] must wait for its calls before it returns.
func (in *Intake) Call(ctx context.Context, channel string, ex *Exchange) (*Exchange, error) {
	if !in.engine.host.Accept() {
		return nil, errs.ErrAbandoned
	}
	defer in.engine.host.Finish(1, true) // the sender is told of any failure, so the message never counts as abandoned
	ctx, cancel := in.engine.host.Bound(ctx)
	defer cancel()
	version := in.entrance.current.Load()
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	defer context.AfterFunc(version.cut, func() { giveUp(errs.ErrAbandoned) })()

	ex.enter(in.Scope, channel, channel)
	d := &delivery{original: ex}
	if err := d.await(ctx, in.dispatch(ctx, d)); err != nil {
		if cause := context.Cause(ctx); errors.Is(cause, errs.ErrAbandoned) {
			return nil, cause
		}
		return nil, cmp.Or(ctx.Err(), err)
	}
	return cmp.Or(d.reply.Load(), NewExchange(nil)), nil // middleware may have acknowledged without calling the route
}
