package route

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/internal/backoff"
)

// Source reads the messages of a route from outside the process.
type Source interface {
	// Read connects, calls [Intake.Ready], and delivers messages on lanes until ctx ends. Then it
	// closes its lanes, commits what they acknowledged, and returns. If it returns an error the
	// engine reports it and, after a pause, calls Read again. It does so too when a stopped route is started.
	Read(ctx context.Context, in *Intake) error
}

// Intake is where a [Source] hands its messages in. To the Watermill Router it is the Subscriber.
type Intake struct {
	*Scope
	out        chan *message.Message
	subscribed chan struct{}
	ready      sync.Once
	whenReady  func()
	resending  bool // see Resending
}

// Ready says that the source is connected, and will miss nothing that is sent from now on.
func (in *Intake) Ready() {
	in.route.gate.source.Store(sourceConnected)
	in.clear(in.subject(), true)
	in.ready.Do(in.whenReady)
}

// Fault reports a problem that the source is waiting out. [Intake.Ready] clears it.
func (in *Intake) Fault(err error) {
	if err != nil {
		in.route.gate.source.Store(sourceFailing)
	}
	in.Report(in.subject(), err)
}

func (in *Intake) subject() string { return in.route.subject() }

// subject is that of the source's problems.
func (r *runningRoute) subject() string { return "route " + r.id + ": " + r.from.String() }

func (in *Intake) read(ctx context.Context) {
	var delay backoff.Delay
	for ctx.Err() == nil {
		start := time.Now()
		err := guarded(func() error { return in.route.source.Read(ctx, in) })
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

// Lane is an ordered stream of one source's messages, such as a partition. One goroutine uses it.
type Lane struct {
	lane    *lane
	in      *Intake
	channel string
	pending chan *delivery // in order of arrival
	settled chan struct{}
	pulse   pulse
}

// A delivery is one message of a lane, until it is acknowledged or abandoned.
type delivery struct {
	original *Exchange       // never changed, since the message may have to be routed again
	ctx      context.Context // as the Router gets it
	size     int
	ack      func()
	lane     *lane // nil for a call
	turn     *turn
	message  *message.Message

	tried atomic.Bool
	err   atomic.Pointer[error] // of the latest try
	reply atomic.Pointer[Exchange]
}

// Lane opens a lane on which up to inFlight messages may be unfinished. name tells it from the other
// lanes of the route, and channel is the topic, queue or folder that it is a part of.
func (in *Intake) Lane(channel, name string, inFlight int) *Lane {
	l := &Lane{
		lane: in.newLane(name, inFlight), in: in, channel: channel,
		pending: make(chan *delivery, inFlight), settled: make(chan struct{}),
	}
	l.lane.subject = "route " + in.route.id + ": lane " + name
	in.engine.lanes.Add(1)
	l.pulse.taken()
	in.route.lanes.Store(l, nil)
	go l.settle()
	return l
}

// Deliver starts routing ex, and returns when the lane is ready for the next message. Once ex and
// all before it are safe, the lane calls ack, from a goroutine of its own. After an error, which
// means that ctx has ended or the lane is abandoned, close the lane.
func (l *Lane) Deliver(ctx context.Context, ex *Exchange, ack func()) error {
	ex.enter(l.in.Scope, l.channel, l.lane.name)
	l.pulse.offer(ex.Origin.Time)
	defer l.pulse.taken()
	d := &delivery{original: ex, size: ex.Size(), ack: ack, lane: l.lane}
	d.ctx = context.WithValue(l.lane.ctx, deliveryKey{}, d)
	if err := l.lane.window.admit(ctx, l.lane.ctx.Done(), d.size); err != nil {
		return err
	}
	if err := errors.Join(ctx.Err(), l.lane.ctx.Err()); err != nil || !l.in.engine.accept() {
		l.lane.window.leave(d.size)
		return errAbandoned
	}
	passed := make(chan struct{})
	d.turn = l.lane.line.join(&turn{makeWay: func() { close(passed) }})
	first := l.send(d)
	d.message = first
	l.pulse.begun.Add(1)
	l.pending <- d

	// The Router starts a goroutine for each message, so order would be lost if the next one went
	// out before this one had made way for it.
	select {
	case <-passed:
	case <-first.Acked():
		d.turn.end() // middleware may have answered without calling the handler
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

// send gives the Router a fresh message for d.
func (l *Lane) send(d *delivery) *message.Message {
	msg := toMessage(d.ctx, d.original)
	select {
	case l.in.out <- msg:
	case <-l.lane.ctx.Done():
	}
	return msg
}

// settle takes the Router's verdicts in order of arrival, so that only an unbroken prefix of the
// lane is ever acknowledged.
func (l *Lane) settle() {
	defer close(l.settled)
	defer l.in.route.lanes.Delete(l)
	broken := false
	for d := range l.pending {
		l.pulse.oldest.Store(time.Now().UnixNano())
		if broken = broken || l.verdict(d) != nil; broken {
			l.lane.abandon()
		} else {
			d.ack()
		}
		l.pulse.oldest.Store(0)
		l.pulse.finished.Add(1)
		d.turn.end()
		l.lane.window.leave(d.size)
		l.in.engine.finish(!broken)
	}
}

// verdict waits until d is acknowledged. A nack is not passed on to the broker, which would only
// send the message straight back, or drop it after a few returns: d is routed again from here.
func (l *Lane) verdict(d *delivery) error {
	ctx := l.lane.ctx
	err := d.await(ctx)
	if err == nil || Abandoned(ctx, err) && l.lane.closing.Err() != nil {
		return err
	}
	for err != nil {
		// If an operator skips the message, this copy becomes the dead letter, and may leave holds.
		ex, holds := d.original.Copy(), &receipt{lane: l.lane}
		ex.route, ex.arrived, ex.receipt = l.in.route, d.original.arrival(), holds
		if err := l.lane.persist(ctx, ex, err, func() error {
			d.message = l.send(d)
			return d.await(ctx)
		}); err != nil {
			return err
		}
		if err = holds.wait(ctx); Abandoned(ctx, err) {
			return err
		}
	}
	return nil
}

func (d *delivery) await(ctx context.Context) error {
	select {
	case <-d.message.Acked():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-d.message.Nacked():
	}
	if err := d.err.Swap(nil); err != nil {
		return *err
	}
	return errors.New("middleware refused the message")
}

// Close waits for the messages in flight. Those that are still unfinished when ctx ends are
// abandoned: their contexts end, and they are not acknowledged. [Scope.Context] is the one to use
// at a shutdown.
func (l *Lane) Close(ctx context.Context) {
	l.lane.close()
	close(l.pending)
	select {
	case <-l.settled:
	case <-ctx.Done():
	}
	l.lane.abandon()
	<-l.settled
}
