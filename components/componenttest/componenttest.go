// Package componenttest tests a component against the guarantees that the engine makes for every component. Bytes and
// headers survive, order is preserved, an unacknowledged message is redelivered, the component recovers from an outage
// of its service, and a shutdown leaks no goroutines.
//
//	componenttest.Run(t, componenttest.Subject{Components: components, Open: newQueue, Keeps: true, Ordered: true})
//
// The tests count goroutines, so no other test may run in parallel with them. Start with [Run].
package componenttest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/sakia-go/sakia/route"
)

// Subject describes the component under test and the guarantees that it makes.
type Subject struct {
	// Components are the components that the channel's URIs need.
	Components []route.Component
	// Open returns a new, empty channel.
	Open func(*testing.T) Channel
	// Keeps means that the channel stores a message until a reader has acknowledged it. If Keeps is false, a send needs
	// a running reader, and fails when the reader fails.
	Keeps bool
	// Ordered means that a lane's order is preserved, Binary that a body may contain any bytes, and Headers that
	// headers are carried.
	Ordered, Binary, Headers bool
	// Wrap, if set, converts a line of text into a body that the component accepts.
	Wrap func(text string) string
	// Unwrap, if set, extracts the bodies that were sent from a message that the reader has received.
	Unwrap func(*route.Exchange) []string
}

// Channel is a pair of URIs: what is sent to To can be read from From. If the component can only send, From may belong
// to another component.
type Channel struct {
	To, From string
	// Options are passed to every engine that the tests start, for example to provide a state layer.
	Options []route.Option
	// Subscribes means that From receives only the messages that are sent after it has been read for the first time.
	Subscribes bool
	// Outage, if set, cuts the connections to the service and refuses new ones, until restore is called.
	Outage func() (restore func())
}

// Run runs the suite, with a new channel for each test. It stops at the first failure, because every later test would
// wait for minutes if the service is unreachable.
func Run(t *testing.T, s Subject) {
	for _, test := range []struct {
		name string
		run  func(*trial)
	}{
		{"bytes and headers survive", content}, {"nothing is lost or repeated, and order holds", order},
		{"what is not acknowledged comes back", redelivery}, {"the service may go away", outage},
	} {
		passed := t.Run(test.name, func(t *testing.T) {
			r := &trial{T: t, Subject: s, Channel: s.Open(t)}
			before := goleak.IgnoreCurrent()
			if r.Subscribes {
				r.stop(r.start(r.reader()))
			}
			test.run(r)
			goleak.VerifyNone(t, before)
		})
		if !passed {
			return
		}
	}
}

func content(r *trial) {
	bodies := []string{r.wrap(`María 日本 "quoted" \ %41 <&> '; --`), r.wrap(strings.Repeat("long ", 20_000))}
	if r.Binary {
		var all []byte
		for b := range 256 {
			all = append(all, byte(b))
		}
		bodies = append(bodies, string(all), "", "\ufeff a \r\n")
	}
	var headers route.Headers
	if r.Headers {
		headers = route.Headers{{Name: "tap_id", Value: "año, 100% 日本"}, {Name: "Mixed-Case.name", Value: "x"}, {Name: "CamelSecret", Value: "stays"}}
		for n := range 12 {
			headers.Add(fmt.Sprint("h", n), fmt.Sprint(n))
		}
	}
	r.pass(bodies, headers, nil)
	for _, got := range r.got {
		for _, h := range headers {
			// Engine headers (Camel*) may be carried only by an in-process channel, where To equals From.
			if value := route.Text(got.Headers.Get(h.Name)); value != h.Value && h.Name != "CamelSecret" || value == "stays" && r.To != r.From {
				r.Errorf("the header %s is %q", h.Name, value)
			}
		}
	}
}

func order(r *trial) {
	bodies := r.numbered(60)
	r.pass(bodies, nil, nil)
	if got := r.bodies(); len(got) != len(bodies) || r.Ordered && !slices.Equal(got, bodies) {
		r.Errorf("%d were sent, and these have arrived: %.30q", len(bodies), got)
	}
}

func redelivery(r *trial) {
	bodies, failed := r.numbered(3), make(chan struct{})
	fail := sync.OnceFunc(func() { close(failed) })
	if !r.Keeps {
		r.before = func() error {
			select {
			case <-failed:
				return nil
			default:
				fail()
				return errors.New("the first try fails")
			}
		}
		r.pass(bodies, nil, nil)
		return
	}
	r.stop(r.send(bodies, nil, nil))
	r.before = func() error { fail(); return errors.New("the first reader cannot go on") }
	first := r.start(r.reader())
	r.await("the first reader to fail", func() bool { return isClosed(failed) })
	_ = first.Stop() // Stop reports the unfinished messages as an error
	r.before = nil
	r.receive(r.start(r.reader()), bodies)
}

func outage(r *trial) {
	if r.Outage == nil {
		r.Log("the channel has no service that could go away")
		return
	}
	if r.Keeps {
		cut := sync.OnceFunc(func() { r.Outage()() })
		r.before = func() error { cut(); return nil }
	}
	r.pass(r.numbered(12), nil, func(e *route.Engine, sendRest func()) {
		defer r.Outage()()
		sendRest()
		r.await("the engine to report the outage", func() bool { return len(e.Health().Problems) > 0 })
	})
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// A feed is the source of the sending route. It delivers through a lane, so that sends are pipelined as they would be
// for a broker's messages.
type feed struct {
	messages chan *route.Exchange
	safe     chan struct{}
}

func (f feed) Read(ctx context.Context, in *route.Intake) error {
	in.Ready()
	lane := in.Lane("feed", "feed", route.DefaultInFlight)
	defer lane.Close(in.Context())
	for {
		select {
		case <-ctx.Done():
			return nil
		case ex := <-f.messages:
			if err := lane.Deliver(ctx, ex, func() { f.safe <- struct{}{} }); err != nil {
				return err
			}
		}
	}
}
