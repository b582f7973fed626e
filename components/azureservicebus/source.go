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

// A lock is a message, and when its lock is to be renewed.
type lock struct {
	*azservicebus.ReceivedMessage
	mu  sync.Mutex // a renewal writes to the message
	due time.Time
}

// schedule keeps within what a lock can last, from 5 s to 5 min, even if the clocks differ.
func (l *lock) schedule() {
	if l.due = time.Now(); l.LockedUntil != nil {
		l.due = l.due.Add(min(time.Until(*l.LockedUntil)/3, 30*time.Second))
	}
}

func (s *source) Read(ctx context.Context, in *route.Intake) error {
	// After a fault the SDK would open a link anew for each call at once, and leak all but one. So the
	// first fault ends this reading, and the next has a client of its own.
	sound, breakOff := context.WithCancelCause(context.WithoutCancel(ctx))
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
	// A peek shows that the entity is there, which a receive would only when a message comes.
	looking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if _, err = receiver.PeekMessages(looking, 1, nil); codeOf(err) == azservicebus.CodeNotFound && s.creates {
		err = s.subscribe(ctx, in.Scope)
	}
	if err != nil {
		return err
	}
	in.Ready()
	guard := func(ctx context.Context, call func(context.Context) error) error {
		if sound.Err() == nil {
			// The SDK retries a settlement for many seconds, whatever its options say.
			calling, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(sound, cancel)()
			if err := call(calling); err == nil || ctx.Err() != nil {
				return err
			} else if codeOf(err) != azservicebus.CodeLockLost { // that message comes again
				breakOff(err)
			}
		}
		return context.Cause(sound)
	}
	reading, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(sound, stop)
	err = pull.Source[*lock]{
		Channel: s.Name, InFlight: s.InFlight, Open: open, Renewal: time.Second,
		Fetch: func(ctx context.Context) (all []*lock, err error) {
			var messages []*azservicebus.ReceivedMessage
			err = guard(ctx, func(ctx context.Context) (err error) {
				if messages, err = receiver.ReceiveMessages(ctx, s.InFlight, nil); err == nil && len(messages) == 0 {
					return errLost // it returns empty-handed only after closing a link that has failed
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
	return cmp.Or(context.Cause(sound), err)
}

var errLost = errors.New("the link to Service Bus has been lost")

// oneConnection refuses a client's second connection, which is the only sign of some faults: the SDK
// keeps one to itself if it has messages to return.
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

// together makes a call for each message at once.
func together(guard func(context.Context, func(context.Context) error) error, call func(context.Context, *lock) error) func(context.Context, []*lock) error {
	return func(ctx context.Context, all []*lock) error {
		var calls sync.WaitGroup
		errs := make([]error, len(all))
		for i, l := range all {
			calls.Go(func() {
				l.mu.Lock()
				defer l.mu.Unlock()
				errs[i] = guard(ctx, func(ctx context.Context) error {
					limited, cancel := context.WithTimeout(ctx, patience)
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

// A field is one of a message's own properties, and the end of its header's name.
type field struct {
	name  string
	value **string
}
