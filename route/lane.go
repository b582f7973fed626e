package route

import (
	"context"
	"sync/atomic"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/flow"
)

// Lane is an ordered stream of one source's messages, such as a partition. Only one goroutine may call its methods.
type Lane struct {
	lane    *flow.Lane
	in      *Intake
	channel string
	inlet   flow.Inlet[*delivery]
	ring    *flow.Ring[*delivery]
	routed  flow.Signal // raised when handle has finished a delivery's first attempt
}

// A delivery is the state of one source message, until the message is acknowledged or abandoned.
type delivery struct {
	original *Exchange  // never changed, since the message may have to be routed again
	lane     *flow.Lane // nil for Intake.Call
	tried    atomic.Bool
	err      atomic.Pointer[error] // the error of the latest attempt

	// These are used when the lane runs the first attempt itself.
	receipt *flow.Receipt
	routed  atomic.Bool
	settled chan struct{} // created if the attempt fails, and closed when the retries end

	// These are used when an attempt runs as a Watermill message.
	ctx    context.Context
	first  *message.Message
	turn   *flow.Turn
	passed chan struct{}
	reply  atomic.Pointer[Exchange]
	output output
}

// Lane opens a lane on which up to inFlight messages may be unfinished. name distinguishes it from the route's other
// lanes, and channel is the topic, queue or folder that it belongs to.
func (in *Intake) Lane(channel, name string, inFlight int) *Lane {
	l := &Lane{lane: in.side.NewLane(name, inFlight), in: in, channel: channel, routed: flow.NewSignal()}
	l.lane.Subject = "route " + in.route.ID + ": lane " + name
	if restart := in.restart.Load(); restart != nil {
		l.lane.Restart = func() { l.lane.Restarted.Store(true); (*restart)(); l.lane.Abandon() }
	}
	l.inlet.Open(l.lane)
	l.ring = flow.NewRing(l.lane, (*delivery).safe, l.settle, in.engine.host.Finish)
	in.engine.host.Lanes.Add(1)
	l.lane.Progress.Taken()
	in.route.Lanes.Store(l.lane, nil)
	if in.handler != nil {
		go l.driveRouter()
	} else {
		go (&flow.Relay[*delivery]{Context: l.lane.Work, Line: &l.lane.Line, Next: l.inlet.Next, Work: l.handle, Done: l.done}).Run()
	}
	return l
}

// Deliver starts routing ex, and returns when the lane is ready for the next message. Once ex and all earlier messages
// are safe, the lane calls ack on another goroutine. An error means that ctx is done or the lane is abandoned, and the
// caller must then close the lane.
func (l *Lane) Deliver(ctx context.Context, ex *Exchange, ack func()) error {
	return l.inlet.Feed(ctx, func() (d *delivery, err error) {
		if ex != nil {
			d, err = l.admit(ctx, ex, flow.Ack{Call: ack})
			ex = nil
		}
		return d, err
	})
}

// Pull delivers the exchanges that next returns, until next returns nil or an error occurs as for [Lane.Deliver]. It is
// faster than Deliver, because the goroutine that routes the messages calls next itself. next must return once its
// context is done.
//
// Each ack must also acknowledge all earlier messages, as an offset commit does. When several messages become safe
// together, only the last one's ack is called.
func (l *Lane) Pull(ctx context.Context, next func(context.Context) (ex *Exchange, ack func())) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.lane.Work, cancel)()
	return l.inlet.Feed(ctx, func() (*delivery, error) {
		if ex, ack := next(ctx); ex != nil {
			return l.admit(ctx, ex, flow.Ack{Call: ack, Cumulative: true})
		}
		return nil, ctx.Err()
	})
}

// admit waits until ex fits within the in-flight limit, and then adds it to the queue of unacknowledged messages.
func (l *Lane) admit(ctx context.Context, ex *Exchange, ack flow.Ack) (*delivery, error) {
	ex.enter(l.in.Scope, l.channel, l.lane.Name)
	l.lane.Progress.Offer(ex.Origin.Time)
	d, size := &delivery{original: ex, lane: l.lane}, ex.Size()
	if err := l.lane.Window.Admit(ctx, l.lane.Work.Done(), size); err != nil {
		return nil, err
	}
	if ctx.Err() != nil || l.lane.Work.Err() != nil || !l.in.engine.host.Accept() {
		l.lane.Window.Leave(size)
		return nil, errs.ErrAbandoned
	}
	if l.in.handler != nil {
		d.passed = make(chan struct{})
		d.turn = l.lane.Line.Join(d.passed)
		d.first = l.in.dispatch(l.lane.Work, d)
	}
	l.ring.Add(d, size, ack)
	return d, nil
}

// safe reports whether the first attempt has succeeded and all its holds are released.
func (d *delivery) safe() bool { return d.routed.Load() && d.settled == nil && d.receipt.Safe() }

// settle waits until d is safe. If d is abandoned, so is the whole lane, because later messages must not overtake it.
func (l *Lane) settle(d *delivery) error {
	err := l.verdict(d)
	if err != nil {
		l.lane.Abandon()
	}
	if d.turn.End(); d.routed.Load() && d.settled != nil {
		close(d.settled)
	}
	return err
}

// verdict waits for the result of d, and routes d again for as long as it fails. It never sends the broker a nack,
// since the broker would only redeliver the message immediately, or drop it after a few redeliveries.
func (l *Lane) verdict(d *delivery) error {
	ctx := l.lane.Work
	err := l.firstAttempt(d)
	if Abandoned(ctx, err) && l.lane.Closing.Err() != nil {
		return err
	}
	for err != nil {
		// If an operator skips the message, this copy becomes the dead letter, and sending it may take holds.
		ex, holds := d.original.Copy(), &flow.Receipt{Lane: l.lane}
		ex.route, ex.arrived, ex.receipt = l.in.entrance.current.Load(), d.original.arrival(), holds
		if err := persist(ctx, l.lane, ex, err, func() error { return d.await(ctx, l.in.dispatch(ctx, d)) }); err != nil {
			return err
		}
		if err = holds.Wait(ctx); Abandoned(ctx, err) {
			return err
		}
	}
	return nil
}

func (l *Lane) firstAttempt(d *delivery) error {
	ctx := l.lane.Work
	if d.first != nil {
		return d.await(ctx, d.first)
	}
	for !d.routed.Load() {
		if !l.routed.Wait(ctx) {
			return ctx.Err()
		}
	}
	if d.settled != nil {
		return *d.err.Swap(nil)
	}
	return d.receipt.Wait(ctx)
}

// Close waits for the messages in flight. Any that are still unfinished when ctx is done are abandoned: their contexts
// are cancelled, and they are not acknowledged. At a shutdown, pass [Scope.Context] as ctx.
func (l *Lane) Close(ctx context.Context) {
	l.lane.Close()
	l.ring.Close(ctx)
	l.in.route.Lanes.Delete(l.lane)
}
