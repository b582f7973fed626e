package route

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/flow"
)

// Lane is an ordered stream of one source's messages, such as a partition. One goroutine uses it.
type Lane struct {
	lane    *flow.Lane
	in      *Intake
	channel string
	pending chan *delivery // in order of arrival
	settled chan struct{}
}

// A delivery is one message of a lane, until it is acknowledged or abandoned.
type delivery struct {
	original *Exchange       // never changed, since the message may have to be routed again
	ctx      context.Context // as the Router gets it
	size     int
	ack      func()
	lane     *flow.Lane // nil for a call
	turn     *flow.Turn
	message  *message.Message

	tried atomic.Bool
	err   atomic.Pointer[error] // of the latest try
	reply atomic.Pointer[Exchange]
}

// Lane opens a lane on which up to inFlight messages may be unfinished. name tells it from the other
// lanes of the route, and channel is the topic, queue or folder that it is a part of.
func (in *Intake) Lane(channel, name string, inFlight int) *Lane {
	l := &Lane{
		lane: in.side.NewLane(name, inFlight), in: in, channel: channel,
		pending: make(chan *delivery, inFlight), settled: make(chan struct{}),
	}
	l.lane.Subject = "route " + in.route.ID + ": lane " + name
	in.engine.host.Lanes.Add(1)
	l.lane.Progress.Taken()
	in.route.Lanes.Store(l.lane, nil)
	go l.settle()
	return l
}

// Deliver starts routing ex, and returns when the lane is ready for the next message. Once ex and
// all before it are safe, the lane calls ack, from a goroutine of its own. After an error, which
// means that ctx has ended or the lane is abandoned, close the lane.
func (l *Lane) Deliver(ctx context.Context, ex *Exchange, ack func()) error {
	ex.enter(l.in.Scope, l.channel, l.lane.Name)
	l.lane.Progress.Offer(ex.Origin.Time)
	defer l.lane.Progress.Taken()
	d := &delivery{original: ex, size: ex.Size(), ack: ack, lane: l.lane}
	d.ctx = context.WithValue(l.lane.Work, deliveryKey{}, d)
	if err := l.lane.Window.Admit(ctx, l.lane.Work.Done(), d.size); err != nil {
		return err
	}
	if err := errors.Join(ctx.Err(), l.lane.Work.Err()); err != nil || !l.in.engine.host.Accept() {
		l.lane.Window.Leave(d.size)
		return errs.ErrAbandoned
	}
	passed := make(chan struct{})
	d.turn = l.lane.Line.Join(func() { close(passed) })
	first := l.send(d)
	d.message = first
	l.lane.Progress.Begun.Add(1)
	l.pending <- d

	// The Router starts a goroutine for each message, so order would be lost if the next one went
	// out before this one had made way for it.
	select {
	case <-passed:
	case <-first.Acked():
		d.turn.End() // middleware may have answered without calling the handler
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
	case <-l.lane.Work.Done():
	}
	return msg
}

// settle takes the Router's verdicts in order of arrival, so that only an unbroken prefix of the
// lane is ever acknowledged.
func (l *Lane) settle() {
	defer close(l.settled)
	defer l.in.route.Lanes.Delete(l.lane)
	broken := false
	for d := range l.pending {
		l.lane.Progress.Oldest.Store(time.Now().UnixNano())
		if broken = broken || l.verdict(d) != nil; broken {
			l.lane.Abandon()
		} else {
			d.ack()
		}
		l.lane.Progress.Oldest.Store(0)
		l.lane.Progress.Finished.Add(1)
		d.turn.End()
		l.lane.Window.Leave(d.size)
		l.in.engine.host.Finish(!broken)
	}
}

// verdict waits until d is acknowledged. A nack is not passed on to the broker, which would only
// send the message straight back, or drop it after a few returns: d is routed again from here.
func (l *Lane) verdict(d *delivery) error {
	ctx := l.lane.Work
	err := d.await(ctx)
	if err == nil || Abandoned(ctx, err) && l.lane.Closing.Err() != nil {
		return err
	}
	for err != nil {
		// If an operator skips the message, this copy becomes the dead letter, and may leave holds.
		ex, holds := d.original.Copy(), &flow.Receipt{Lane: l.lane}
		ex.route, ex.arrived, ex.receipt = l.in.route, d.original.arrival(), holds
		if err := persist(ctx, l.lane, ex, err, func() error {
			d.message = l.send(d)
			return d.await(ctx)
		}); err != nil {
			return err
		}
		if err = holds.Wait(ctx); Abandoned(ctx, err) {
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
	l.lane.Close()
	close(l.pending)
	select {
	case <-l.settled:
	case <-ctx.Done():
	}
	l.lane.Abandon()
	<-l.settled
}
