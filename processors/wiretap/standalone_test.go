package wiretap_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/pubsub/gochannel"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

// publishing is a Publisher that calls a function.
type publishing func(topic string, m *message.Message) error

func (p publishing) Publish(topic string, all ...*message.Message) (err error) {
	for _, m := range all {
		err = errors.Join(err, p(topic, m))
	}
	return err
}

func (publishing) Close() error { return nil }

func engineWith(t *testing.T, observer publishing, options ...route.Option) *route.Engine {
	return route.NewEngine(append(options, route.With(route.Watermill("bus", observer, nil)), route.WithLogger(slog.New(slog.NewTextHandler(t.Output(), nil))))...)
}

func TestATapOnAHandlerAndItsPublisher(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var copies []string
		tap := testenv.Must(wiretap.Open(engineWith(t, func(_ string, m *message.Message) error {
			copies = append(copies, fmt.Sprint(m.Metadata.Get(wiretap.SourceChannelHeader), " ", m.UUID, " ", strings.Contains(string(m.Payload), "@")))
			return nil
		}), "bus:audit", wiretap.Redact(redact.PII([]byte("a key of sixteen bytes")))))
		bus, router := gochannel.NewGoChannel(gochannel.Config{}, nil), message.NewDefaultRouter(nil)
		router.AddPublisherDecorators(tap.Publisher)
		router.AddHandler("job", "in", bus, "out", bus, func(m *message.Message) ([]*message.Message, error) {
			return []*message.Message{message.NewMessage("result", m.Payload)}, nil
		}).AddMiddleware(tap.Middleware)
		out := testenv.Must(bus.Subscribe(t.Context(), "out"))
		go func() { _ = router.Run(t.Context()) }()
		<-router.Running()

		const body = `{"email":"someone@example.org"}`
		testenv.Check(t, bus.Publish("in", message.NewMessage("order", []byte(body))))
		got := <-out
		if got.Ack(); string(got.Payload) != body || len(got.Metadata) > 0 {
			t.Errorf("the main flow has %s %v", got.Payload, got.Metadata)
		}
		testenv.Check(t, errors.Join(router.Close(), tap.Close()))
		if fmt.Sprint(copies) != "[in order false out result false]" || tap.Ledger() != (route.Ledger{Seen: 2, Delivered: 2}) {
			t.Errorf("the copies are %q, and the ledger is %+v", copies, tap.Ledger())
		}
	})
}

func passing(*message.Message) ([]*message.Message, error) { return nil, nil }

func TestOnlyABlockingTapMakesAHandlerWaitOrFail(t *testing.T) {
	for delivery, waits := range map[wiretap.Delivery]bool{wiretap.BestEffort: false, wiretap.Block: true} {
		synctest.Test(t, func(t *testing.T) {
			up := make(chan struct{})
			tap := testenv.Must(wiretap.Open(engineWith(t, func(string, *message.Message) error { <-up; return nil }), "bus:audit", delivery))
			handled := make(chan error, 1)
			handle := func() { _, err := tap.Middleware(passing)(message.NewMessage("1", nil)); handled <- err }
			go handle()
			if synctest.Wait(); (len(handled) == 0) != waits {
				t.Errorf("%s: waiting is %v", delivery, !waits)
			}
			close(up)
			testenv.Check(t, errors.Join(<-handled, tap.Close()))
			if handle(); (<-handled != nil) != waits || tap.Ledger() != (route.Ledger{Seen: 2, Delivered: 1, Dropped: 1}) {
				t.Errorf("%s: after Close, the ledger is %+v, or the handler's result is wrong", delivery, tap.Ledger())
			}
		})
	}
}

func TestWhatAPublisherRefusesIsNotCopied(t *testing.T) {
	errDown := errors.New("down")
	tap := testenv.Must(wiretap.Open(engineWith(t, func(string, *message.Message) error { return nil }), "bus:audit"))
	err := testenv.Must(tap.Publisher(publishing(func(string, *message.Message) error { return errDown }))).Publish("out", message.NewMessage("1", nil))
	if testenv.Check(t, tap.Close()); !errors.Is(err, errDown) || tap.Ledger().Seen != 0 {
		t.Errorf("Publish() = %v, and the ledger is %+v", err, tap.Ledger())
	}
}

func TestADurableTapOnAHandlerSendsItsCopiesAfterARestart(t *testing.T) {
	store := testenv.Must(sqlite.Open(context.Background(), t.TempDir()))
	defer store.Close()
	open := func(observer publishing) *wiretap.Tap {
		return testenv.Must(wiretap.Open(engineWith(t, observer, route.WithState(store), route.WithShutdownTimeout(time.Millisecond)), "bus:audit", wiretap.Durable))
	}
	tap := open(func(string, *message.Message) error { return errors.New("down") })
	for _, id := range []string{"1", "2", "1"} {
		testenv.Must(tap.Middleware(passing)(message.NewMessage(id, []byte("a"))))
	}
	testenv.Check(t, tap.Close())
	if _, err := tap.Middleware(passing)(message.NewMessage("3", nil)); err == nil {
		t.Error("a closed tap has let a message through with no copy")
	}

	var arrived sync.WaitGroup
	var ids []string
	arrived.Add(3)
	tap = open(func(_ string, m *message.Message) error {
		defer arrived.Done()
		ids = append(ids, m.Metadata.Get(wiretap.CopyIDHeader))
		return nil
	})
	arrived.Wait()
	if testenv.Check(t, tap.Close()); ids[0] == ids[1] || ids[0] != ids[2] {
		t.Errorf("the copies' IDs are %q, want the same for the message that came twice", ids)
	}
}

func TestOpenReportsItsMistakes(t *testing.T) {
	for want, open := range map[string]func(*route.Engine) (*wiretap.Tap, error){
		`unknown scheme "kafka"`: func(e *route.Engine) (*wiretap.Tap, error) { return wiretap.Open(e, "kafka:audit") },
		"needs a state layer":    func(e *route.Engine) (*wiretap.Tap, error) { return wiretap.Open(e, "bus:audit", wiretap.Durable) },
		"destination is fixed":   func(e *route.Engine) (*wiretap.Tap, error) { return wiretap.Open(e, "bus:${header.to}") },
	} {
		if _, err := open(engineWith(t, nil)); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "standalone_test.go:") {
			t.Errorf("Open() = %v, want its place and %q", err, want)
		}
	}
}
