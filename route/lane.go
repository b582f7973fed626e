package route

import (
	"context"
	"sync/atomic"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/flow"
)

// Lane is an ordered stream of one source's messages, such as a partition. One goroutine uses it.
type Lane struct {
	lane    *flow.Lane
	in      *Intake
	channel string
	inlet   flow.Inlet[*delivery]
	ring    *flow.Ring[*delivery]
	routed  flow.Signal // a delivery has been, by the lane itself
}

// A delivery is one message of a lane, until it is acknowledged or abandoned.
type delivery struct {
	original *Exchange  // never changed, since the message may have to be routed again
	lane     *flow.Lane // nil for a call
	tried    atomic.Bool
	err      atomic.Pointer[error] // of the latest try

	// These are for a first try that the lane makes itself.
	receipt *flow.Receipt
	routed  atomic.Bool
	settled chan struct{} // made if it fails

	// These are for a try as a Watermill message.
	ctx    context.Context
	first  *message.Message
	turn   *flow.Turn
	passed chan struct{}
	reply  atomic.Pointer[Exchange]
	output output
}

// Lane opens a lane on which up to inFlight messages may be unfinished. name tells it from the other
// lanes of the route, and channel is the topic, queue or folder that it is a part of.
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

// Deliver starts routing ex, and returns when the lane is ready for the next message. Once ex and
// all before it are safe, the lane calls ack, from a goroutine of its own. After an error, which
// means that ctx has ended or the lane is abandoned, close the lane.
func (l *Lane) Deliver(ctx context.Context, ex *Exchange, ack func()) error {
	return l.inlet.Feed(ctx, func() (d *delivery, err error) {
		if ex != nil {
			d, err = l.admit(ctx, ex, flow.Ack{Call: ack})
			ex = nil
		}
		return d, err
	})
}

// Pull delivers what next returns, until that is nil or there is an error as from [Lane.Deliver]. It is faster, since
// next is called by the goroutine that routes the messages. next must return once its context has ended. Each ack stands for
// all the messages before its own too, as an offset does, so of those that become safe together only the last is called.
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

// admit waits for room, and gives ex its place among the acknowledgements.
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

// safe reports whether the first try has succeeded, with all that follows from it.
func (d *delivery) safe() bool { return d.routed.Load() && d.settled == nil && d.receipt.Safe() }

// settle waits until d is safe. If it never will be, those behind it must not overtake it.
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

// verdict does not pass a failure on to the broker, which would only send the message straight back, or drop it
// after a few returns: d is routed again from here.
func (l *Lane) verdict(d *delivery) error {
	ctx := l.lane.Work
	err := l.firstTry(d)
	if Abandoned(ctx, err) && l.lane.Closing.Err() != nil {
		return err
	}
	for err != nil {
		// If an operator skips the message, this copy becomes the dead letter, and may leave holds.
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

func (l *Lane) firstTry(d *delivery) error {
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

// Close waits for the messages in flight. Those that are still unfinished when ctx ends are
// abandoned: their contexts end, and they are not acknowledged. [Scope.Context] is the one to use
// at a shutdown.
func (l *Lane) Close(ctx context.Context) {
	l.lane.Close()
	l.ring.Close(ctx)
	l.in.route.Lanes.Delete(l.lane)
}
