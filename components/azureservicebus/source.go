package azureservicebus

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sakia-go/sakia/components/internal/amqp10"
	"github.com/sakia-go/sakia/components/internal/pull"
	"github.com/sakia-go/sakia/route"
)

type source struct {
	options
	creates bool
}

// A lock is a received message, with the time at which its lock is due for renewal.
type lock struct {
	*azservicebus.ReceivedMessage
	mu  sync.Mutex // a renewal modifies the message
	due time.Time
}

// schedule sets the next renewal to a third of the lock's remaining time, and at most 30 s ahead. A lock lasts from 5 s
// to 5 min, and the cap guards against a difference between the clocks.
func (l *lock) schedule() {
	if l.due = time.Now(); l.LockedUntil != nil {
		l.due = l.due.Add(min(time.Until(*l.LockedUntil)/3, 30*time.Second))
	}
}

func (s *source) Read(ctx context.Context, in *route.Intake) error {
	// After a failure, the SDK would open a new link for each concurrent call and leak all but one. So the first
	// failure ends this Read, and the next Read uses a new client.
	healthy, breakOff := context.WithCancelCause(context.WithoutCancel(ctx))
	defer breakOff(nil)
	client, err := s.connect(in.Scope, oneConnection(breakOff))
	if err != nil {
		return err
	}
	defer hangUp(client)
	receiver, err := s.receiver(client)
	if err != nil {
		return err
	}
	// Peek to check that the entity exists. A receive would confirm that only when a message arrives.
	looking, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if _, err = receiver.PeekMessages(looking, 1, nil); codeOf(err) == azservicebus.CodeNotFound && s.creates {
		err = s.subscribe(ctx, in.Scope)
	}
	if err != nil {
		return err
	}
	in.Ready()
	guard := func(ctx context.Context, call func(context.Context) error) error {
		if healthy.Err() == nil {
			// The SDK retries a settlement for many seconds, whatever its options say.
			calling, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(healthy, cancel)()
			if err := call(calling); err == nil || ctx.Err() != nil {
				return err
			} else if codeOf(err) != azservicebus.CodeLockLost { // a lost lock only means that the message is redelivered
				breakOff(err)
			}
		}
		return context.Cause(healthy)
	}
	reading, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(healthy, stop)
	err = pull.Source[*lock]{
		Channel: s.Name, InFlight: s.InFlight, Open: open, Renewal: time.Second,
		Fetch: func(ctx context.Context) (all []*lock, err error) {
			var messages []*azservicebus.ReceivedMessage
			err = guard(ctx, func(ctx context.Context) (err error) {
				if messages, err = receiver.ReceiveMessages(ctx, s.InFlight, nil); err == nil && len(messages) == 0 {
					return errLost // the SDK returns no messages only after closing a failed link
				}
				return err
			})
			for _, m := range messages {
				all = append(all, &lock{ReceivedMessage: m})
				all[len(all)-1].schedule()
			}
			return all, err
		},
		Finish:  together(guard, func(ctx context.Context, l *lock) error { return receiver.CompleteMessage(ctx, l.ReceivedMessage, nil) }),
		Release: together(guard, func(ctx context.Context, l *lock) error { return receiver.AbandonMessage(ctx, l.ReceivedMessage, nil) }),
		Renew: together(guard, func(ctx context.Context, l *lock) error {
			if time.Now().Before(l.due) {
				return nil
			}
			defer l.schedule()
			return receiver.RenewMessageLock(ctx, l.ReceivedMessage, nil)
		}),
	}.Read(reading, in)
	return cmp.Or(context.Cause(healthy), err)
}

var errLost = errors.New("the link to Service Bus has been lost")

// oneConnection returns TLS settings that reject a client's second connection and call lost. A reconnection is the only
// sign of some failures, because the SDK suppresses an error when it has messages to return.
func oneConnection(lost func(error)) *tls.Config {
	var connected atomic.Bool
	return &tls.Config{VerifyConnection: func(tls.ConnectionState) error {
		if !connected.Swap(true) {
			return nil
		}
		lost(errLost)
		return errLost
	}}
}

func (s *source) receiver(client *azservicebus.Client) (*azservicebus.Receiver, error) {
	if s.Type == "topic" {
		return client.NewReceiverForSubscription(s.Name, s.Subscription, nil)
	}
	return client.NewReceiverForQueue(s.Name, nil)
}

// together returns a function that runs call for all messages concurrently.
func together(guard func(context.Context, func(context.Context) error) error, call func(context.Context, *lock) error) func(context.Context, []*lock) error {
	return func(ctx context.Context, all []*lock) error {
		var calls sync.WaitGroup
		errs := make([]error, len(all))
		for i, l := range all {
			calls.Go(func() {
				l.mu.Lock()
				defer l.mu.Unlock()
				errs[i] = guard(ctx, func(ctx context.Context) error {
					limited, cancel := context.WithTimeout(ctx, callTimeout)
					defer cancel()
					return call(limited, l)
				})
			})
		}
		calls.Wait()
		return cmp.Or(errs...)
	}
}

func open(_ context.Context, l *lock) (*route.Exchange, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ex := amqp10.Exchange(l.ApplicationProperties)
	if raw := l.RawAMQPMessage; raw != nil {
		amqp10.SetBody(ex, raw.Body.Data, raw.Body.Value)
	} else {
		ex.Reject(errors.New("the message cannot be read"))
	}
	if ex.Origin.ID = l.MessageID; l.SequenceNumber != nil {
		ex.Origin.Position = fmt.Sprint(*l.SequenceNumber)
	}
	ex.Headers.Add(headerPrefix+"MessageId", l.MessageID)
	for _, f := range []field{{"CorrelationId", &l.CorrelationID}, {"SessionId", &l.SessionID}, {"Subject", &l.Subject}, {"ContentType", &l.ContentType}} {
		if *f.value != nil {
			ex.Headers.Add(headerPrefix+f.name, **f.value)
		}
	}
	return ex, nil
}

const headerPrefix = "CamelAzureServiceBus"

// A field is a system property of a message, with the suffix of the corresponding header's name.
type field struct {
	name  string
	value **string
}
