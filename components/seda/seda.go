// Package seda is the component for seda: URIs, which are in-memory queues between routes.
//
// The sender continues as soon as a copy of its exchange is queued, and waits if the queue is full. The sender's source
// message is not acknowledged until the reading route has finished, so a crash loses nothing that came from a broker.
// Start with [New].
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
	// waitProperty is Camel's property for overriding waitForTaskToComplete.
	waitProperty = "CamelAsyncWait"
	// withinProperty lists the queues whose routes are processing this message. It is used to avoid a deadlock.
	withinProperty = "CamelSakiaSedaQueues"
)

type options struct {
	Name      string        `uri:"name,path" doc:"Name of the queue."`
	Size      int           `uri:"size" default:"1000" min:"1" doc:"Capacity of the queue, in messages. Set it on the endpoint that reads the queue."`
	Consumers int           `uri:"concurrentConsumers" default:"1" min:"1" doc:"Number of messages that the reading route processes concurrently. Above 1, their order is not kept."`
	Multiple  bool          `uri:"multipleConsumers" doc:"Let several routes read the queue. Each route gets every message, and each must set this option."`
	Wait      string        `uri:"waitForTaskToComplete" enum:"IfReplyExpected,Always,Never" default:"IfReplyExpected" doc:"Whether the sender waits for the reading route and continues with its result. A reply is expected by platform-http, by enrich, and under the exchange pattern InOut."`
	Timeout   time.Duration `uri:"timeout" doc:"How long a sender waits for the result. The default is no limit."`
	Block     string        `uri:"blockWhenFull" enum:"true" doc:"A sender always waits when the queue is full. Accepted for compatibility with Camel."`
}

// A reader is the consuming side of a queue. It is either a route with its queue, or a buffer that pollEnrich reads.
type reader struct {
	queue    *route.Queue
	route    route.Processor
	multiple bool
	box      chan buffered
}

// A buffered is a message that waits for pollEnrich, with the function that releases the hold on its source message.
type buffered struct {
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
			// Never wait for a queue whose route is already processing this message, because that would deadlock.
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

// call queues cp, waits until the route has processed it, and copies the result into ex. It returns the route's error.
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

// logLoss logs a message that failed in the reading route. If the sender has no source message to hold, nothing else
// would report the failure.
func logLoss(ex *route.Exchange, err error, _ bool) {
	if err != nil {
		ex.Logger().Warn("a seda message did not finish", "message", ex.Origin.ID, "error", err)
	}
}

func (r reader) post(ctx context.Context, ex *route.Exchange) error {
	l := buffered{ex.Copy(), ex.Hold()}
	select {
	case r.box <- l:
		return nil
	case <-ctx.Done():
		l.release(nil)
		return ctx.Err()
	}
}

// boxOf returns the buffer that a pollEnrich reads. A new version of the polling route keeps the same buffer.
func boxOf(s *route.Scope, o options) (reader, error) {
	channels, engine := local.Of[reader](s, scheme), route.Internal(private.Key)
	r, found := channels.Get(o.Name)
	if engine.Owner(s) != nil {
		if r, found = channels.Planned(o.Name); !found {
			if r, _ = channels.Outgoing(o.Name); r.box == nil {
				r = reader{box: make(chan buffered, o.Size)}
			}
		}
	} else if !found { // a name that comes from a message never creates a queue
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
		var l buffered
		select {
		case l = <-c.box: // take a waiting message even if the timeout is zero
		default:
			select {
			case l = <-c.box:
			case <-patience.Done():
				return nil, nil
			}
		}
		ex.WhenSafe(func(err error, release func(error)) {
			if errors.As(err, new(*route.Failure)) && ex.Failure() != nil {
				err = nil // the message has been dead-lettered
			}
			l.release(err)
			release(nil)
		})
		return l.ex, nil
	}, err
}
