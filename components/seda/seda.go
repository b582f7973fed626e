// Package seda is the component for seda: URIs, which are queues in memory between routes.
//
// The sender goes on as soon as a copy of its exchange is queued, and waits if the queue is full.
// Its source is not acknowledged until the other route has finished, so a crash loses nothing that
// came from a broker. Start with [New].
package seda

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sakia-go/sakia/components/internal/local"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route"
)

const (
	scheme = "seda"
	// waitProperty is Camel's way to overrule waitForTaskToComplete.
	waitProperty = "CamelAsyncWait"
	// withinProperty has the names of the queues whose routes a message is in.
	withinProperty = "CamelSakiaSedaQueues"
)

type options struct {
	Name      string        `uri:"name,path" doc:"Name of the queue."`
	Size      int           `uri:"size" default:"1000" min:"1" doc:"Messages that the queue holds. Set it where the queue is read."`
	Consumers int           `uri:"concurrentConsumers" default:"1" min:"1" doc:"Messages that the reading route works on at once. Above 1 they have no order."`
	Multiple  bool          `uri:"multipleConsumers" doc:"Let several routes read the queue. Each gets every message."`
	Wait      string        `uri:"waitForTaskToComplete" enum:"IfReplyExpected,Always,Never" default:"IfReplyExpected" doc:"When the sender waits, and goes on with the result. A reply is expected by platform-http and enrich, and under the pattern InOut."`
	Timeout   time.Duration `uri:"timeout" doc:"How long a sender waits for the result. The default is as long as it takes."`
	Block     string        `uri:"blockWhenFull" enum:"true" doc:"A sender always waits for room."`
}

// A reader is a route that reads a name, or else the box that pollEnrich takes from.
type reader struct {
	queue    *route.Queue
	route    route.Processor
	multiple bool
	box      chan letter
}

// A letter is a message in a box, with the hold on its source.
type letter struct {
	ex      *route.Exchange
	release func(error)
}

// New returns the component for seda: URIs.
func New() route.Component {
	return route.NewComponent(scheme, route.Endpoints[options]{Bind: bind, To: to, Poll: poll})
}

func bind(s *route.Scope, o options, r route.Processor) error {
	if o.Consumers > 1 {
		r = route.Concurrently(o.Consumers, r)
	}
	own := reader{queue: s.NewQueue(scheme+":"+o.Name, o.Size), route: r, multiple: o.Multiple}
	return local.Of[reader](s, scheme).Read(s, o.Name, own, func(other reader) bool { return other.multiple && o.Multiple })
}

func to(s *route.Scope, o options) (route.Processor, error) {
	channels := local.Of[reader](s, scheme)
	channels.Require(s, o.Name)
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) (err error) {
		readers := channels.InForce(make([]reader, 0, 1), o.Name)
		if len(readers) == 0 {
			return channels.Unread()
		} else if readers[0].box != nil {
			return readers[0].post(ctx, ex)
		}
		wait := cmp.Or(route.Text(ex.Property(waitProperty)), o.Wait)
		within := route.Text(ex.Property(withinProperty))
		for _, r := range readers {
			cp := ex.Copy()
			if cp.ExpectsReply() || wait == "Always" {
				cp.Properties()[withinProperty] = within + " " + o.Name + " "
			}
			// A route that waited for a queue which it is itself reading from would wait for ever.
			if (wait == "Always" || wait == "IfReplyExpected" && ex.ExpectsReply()) && !strings.Contains(within, " "+o.Name+" ") {
				err = r.call(ctx, ex, cp, o.Timeout)
			} else {
				err = r.queue.Put(ctx, route.Job{Exchange: cp, Steps: r.route, Done: logLoss})
			}
			if err != nil {
				return err
			}
		}
		return nil
	}), nil
}

// call takes cp through the route in the queue's order, and gives ex its result or its failure.
func (r reader) call(ctx context.Context, ex, cp *route.Exchange, timeout time.Duration) error {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, &java.Exception{Class: java.ExchangeTimedOut, Err: fmt.Errorf("no result within %v", timeout)})
		defer cancel()
	}
	answer, within := make(chan error, 1), ex.Property(withinProperty)
	err := r.queue.Put(ctx, route.Job{Exchange: cp, Steps: r.route, OnError: route.NoErrorHandler(), Done: func(_ *route.Exchange, err error, _ bool) { answer <- err }})
	if err == nil {
		err = ex.Await(ctx, answer)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ex.Become(cp)
	if ex.Properties()[withinProperty] = within; within == nil {
		delete(ex.Properties(), withinProperty)
	}
	return err
}

// logLoss tells of a failure, since a sender that has no source to hold would never learn of it.
func logLoss(ex *route.Exchange, err error, _ bool) {
	if err != nil {
		ex.Logger().Warn("a seda message did not finish", "message", ex.Origin.ID, "error", err)
	}
}

func (r reader) post(ctx context.Context, ex *route.Exchange) error {
	l := letter{ex.Copy(), ex.Hold()}
	select {
	case r.box <- l:
		return nil
	case <-ctx.Done():
		l.release(nil)
		return ctx.Err()
	}
}

// boxOf returns the reader that a pollEnrich takes from. A new version of its route goes on with the same box.
func boxOf(s *route.Scope, o options) (reader, error) {
	channels, engine := local.Of[reader](s, scheme), route.Internal(private.Key)
	r, found := channels.Get(o.Name)
	if engine.Owner(s) != nil {
		if r, found = channels.Planned(o.Name); !found {
			if r, _ = channels.Outgoing(o.Name); r.box == nil {
				r = reader{box: make(chan letter, o.Size)}
			}
		}
	} else if !found { // a name that a message gives makes no queue
		return r, channels.Unread()
	}
	if r.box == nil {
		return r, errors.New("a route reads this queue, so there is nothing to poll")
	} else if engine.Owner(s) != nil {
		channels.Add(engine.Owner(s), o.Name, r)
		engine.Keeping(s, private.Kept{Name: scheme + ":" + o.Name, Content: r.content, Discard: r.discard})
	}
	return r, nil
}

func (r reader) content(context.Context, bool) (string, error) {
	return spool.Messages(int64(len(r.box))), nil
}

func (r reader) discard(context.Context) error {
	for len(r.box) > 0 {
		(<-r.box).release(nil)
	}
	return nil
}

func poll(s *route.Scope, o options) (route.Poller, error) {
	c, err := boxOf(s, o)
	return func(patience context.Context, ex *route.Exchange) (*route.Exchange, error) {
		var l letter
		select {
		case l = <-c.box: // also when there is no patience at all
		default:
			select {
			case l = <-c.box:
			case <-patience.Done():
				return nil, nil
			}
		}
		ex.WhenSafe(func(err error, release func(error)) {
			if errors.As(err, new(*route.Failure)) && ex.Failure() != nil {
				err = nil // it is in a dead letter
			}
			l.release(err)
			release(nil)
		})
		return l.ex, nil
	}, err
}
