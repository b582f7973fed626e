// Package reply implements request and reply over a broker, for the RabbitMQ and JMS components.
package reply

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

// Options contains the URI options for request and reply. They have Camel's names.
type Options struct {
	Pattern string        `uri:"exchangePattern" enum:"InOnly,InOut" doc:"InOut makes a send wait for a reply. On a source, InOut always sends a reply and InOnly never does."`
	Timeout time.Duration `uri:"requestTimeout" alias:"replyTimeout" default:"20s" doc:"How long a request waits for its reply."`
	Disable bool          `uri:"disableReplyTo" doc:"Turn off request and reply. A source never replies. A send never waits for a reply, and omits the message's reply address."`
}

// Check validates the options.
func (o Options) Check() error {
	if o.Timeout == 0 {
		return errors.New("requestTimeout must be above 0")
	} else if o.Disable && o.Pattern == "InOut" {
		return errors.New("exchangePattern=InOut cannot be combined with disableReplyTo")
	}
	return nil
}

// Waits reports whether a send of ex must wait for a reply.
func (o Options) Waits(ex *route.Exchange) bool {
	return o.Pattern == "InOut" || o.Pattern == "" && !o.Disable && ex.AsksForReply()
}

// Names contains the names of the headers in which a component keeps a message's reply address and correlation ID.
type Names struct{ Address, Correlation string }

// An Inbox receives the replies to the requests of one scope, and matches them by correlation ID.
type Inbox struct {
	// Prefix is the start of every correlation ID that the inbox generates.
	Prefix string

	scope   *route.Scope
	subject string
	stop    context.CancelFunc
	stopped chan struct{}

	mu      sync.Mutex
	session *session
}

// A session is one connection of an inbox.
type session struct {
	ready, lost chan struct{}
	address     string
	waiting     map[string]chan *route.Exchange
}

func newSession() *session {
	return &session{ready: make(chan struct{}), lost: make(chan struct{}), waiting: map[string]chan *route.Exchange{}}
}

// NewInbox returns an inbox that calls listen, and calls it again whenever it returns, until the scope ends. listen
// must connect, call [Inbox.Ready], and then call [Inbox.Deliver] for each reply.
func NewInbox(s *route.Scope, subject string, listen func(context.Context, *Inbox) error) *Inbox {
	ctx, stop := context.WithCancel(s.Context())
	in := &Inbox{Prefix: "ID:" + rand.Text() + "-", stop: stop, stopped: make(chan struct{}), session: newSession(), scope: s, subject: subject + ": replies"}
	go func() {
		defer close(in.stopped)
		for delay := (backoff.Delay{}); ctx.Err() == nil; _ = delay.Wait(ctx) {
			if err := listen(ctx, in); in.reset() {
				delay = backoff.Delay{}
			} else if ctx.Err() == nil {
				s.Report(in.subject, err)
			}
		}
	}()
	return in
}

// reset fails the waiting requests after the connection, and with it the reply address, has been lost. It reports
// whether the session had become ready.
func (in *Inbox) reset() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.session.address == "" {
		return false
	}
	close(in.session.lost)
	in.session = newSession()
	return true
}

// Ready sets the address for replies, and lets waiting requests be sent.
func (in *Inbox) Ready(address string) {
	in.scope.Report(in.subject, nil)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.session.address = address
	close(in.session.ready)
}

// Deliver passes a reply to the request that is waiting for it.
func (in *Inbox) Deliver(correlation string, answer *route.Exchange) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if waiting := in.session.waiting[correlation]; waiting != nil {
		delete(in.session.waiting, correlation)
		waiting <- answer
	} else {
		in.scope.Logger().Warn(in.subject + ": dropped a reply that is late, is a duplicate, or lacks its request's correlation ID")
	}
}

// Close stops listening for replies.
func (in *Inbox) Close() error {
	in.stop()
	<-in.stopped
	return nil
}

// Request sends a copy of ex with a reply address, waits for the reply, and copies the reply's body and headers to ex.
// The lane does not start its next message meanwhile, because requests that queued behind one another at the service
// would time out there.
func (in *Inbox) Request(ctx context.Context, ex *route.Exchange, names Names, timeout time.Duration, send route.ProcessorFunc) error {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answer, err := in.request(limited, ex.Copy(), names, send)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return &java.Exception{Class: java.ExchangeTimedOut, Err: fmt.Errorf("no reply within %v", timeout)}
	} else if err != nil {
		return err
	}
	ex.TakeBody(answer)
	for _, h := range answer.Headers {
		if h.Name != names.Address && h.Name != names.Correlation { // ex may itself be a request, and needs its own values
			ex.Headers.Set(h.Name, h.Value)
		}
	}
	return route.Internal(private.Key).Rejection(answer)
}

func (in *Inbox) request(ctx context.Context, request *route.Exchange, names Names, send route.ProcessorFunc) (*route.Exchange, error) {
	id, answer := in.Prefix+rand.Text(), make(chan *route.Exchange, 1)
	in.mu.Lock()
	s := in.session
	s.waiting[id] = answer
	in.mu.Unlock()
	defer func() {
		in.mu.Lock()
		defer in.mu.Unlock()
		delete(s.waiting, id)
	}()
	select {
	case <-s.ready:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	request.Headers.Set(names.Address, s.address)
	request.Headers.Set(names.Correlation, id)
	if err := send(ctx, request); err != nil {
		return nil, err
	}
	select {
	case got := <-answer:
		return got, nil
	case <-s.lost:
		return nil, errors.New("the connection was lost before the reply came")
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
