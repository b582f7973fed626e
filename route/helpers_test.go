package route_test

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// roundTrip is how long the fake broker takes to answer a send.
const roundTrip = 10 * time.Millisecond

// A broker is the scheme fake:. Its one source delivers the bodies on one lane. Its sinks queue a
// send at once, and answer after a round trip on the test's fake clock.
type broker struct {
	bodies []string
	jitter *rand.Rand // if set, answers take random times
	// refusals counts how often a body is still to be refused by fake:out. The sink fake:hung never answers.
	refusals map[string]int

	reads atomic.Int64 // how often its source has connected
	// places has how many bodies each source has acknowledged, by name. It goes on from there when it connects again.
	places sync.Map

	mu    sync.Mutex
	acked []string
	sent  map[string][]string
}

type brokerOptions struct {
	Name     string `uri:"name,path"`
	InFlight int    `uri:"inFlight" default:"1000" min:"1"`
}

func numbers(n int) (bodies []string) {
	for i := range n {
		bodies = append(bodies, strconv.Itoa(i))
	}
	return bodies
}

type sourceFunc func(context.Context, *route.Intake) error

func (f sourceFunc) Read(ctx context.Context, in *route.Intake) error { return f(ctx, in) }

func (b *broker) component() route.Component {
	b.sent = map[string][]string{}
	return route.NewComponent("fake", route.Endpoints[brokerOptions]{
		From: func(_ *route.Scope, o brokerOptions) (route.Source, error) {
			return sourceFunc(func(ctx context.Context, in *route.Intake) error { return b.read(ctx, in, o) }), nil
		},
		To: func(_ *route.Scope, o brokerOptions) (route.Processor, error) {
			return sink{b, o.Name}, nil
		},
	})
}

type sink struct {
	*broker
	name string
}

func (s sink) Process(ctx context.Context, ex *route.Exchange) error { return ex.AwaitSend(ctx, s) }

func (s sink) Send(_ context.Context, ex *route.Exchange, answer func(error)) error {
	if s.name != "hung" {
		s.queue(s.name, ex.Text(), answer)
	}
	return nil
}

func (b *broker) read(ctx context.Context, in *route.Intake, o brokerOptions) error {
	in.Ready()
	lane := in.Lane(o.Name, o.Name, o.InFlight)
	defer lane.Close(in.Context())
	b.reads.Add(1)
	stored, _ := b.places.LoadOrStore(o.Name, new(atomic.Int64))
	place := stored.(*atomic.Int64)
	for _, body := range b.bodies[place.Load():] {
		ex := route.NewExchange([]byte(body))
		ex.Headers = route.Headers{{Name: "h", Value: 1}, {Name: "h", Value: 2}, {Name: route.KeyHeader, Value: "key"}}
		if err := lane.Deliver(ctx, ex, func() { place.Add(1); b.ack(body) }); err != nil {
			return err
		}
	}
	<-ctx.Done()
	return nil
}

func (b *broker) ack(body string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.acked = append(b.acked, body)
}

func (b *broker) send(name, body string) <-chan error {
	result := make(chan error, 1)
	b.queue(name, body, func(err error) { result <- err })
	return result
}

func (b *broker) queue(name, body string, answer func(error)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	wait, err := roundTrip, error(nil)
	if name == "out" && b.refusals[body] > 0 {
		b.refusals[body], err = b.refusals[body]-1, errBroken
	} else {
		b.sent[name] = append(b.sent[name], body)
	}
	if b.jitter != nil {
		wait = time.Duration(b.jitter.Int64N(int64(roundTrip)))
	}
	time.AfterFunc(wait, func() { answer(err) })
}

func (b *broker) acks() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.acked)
}

func (b *broker) got(name string) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.sent[name])
}

// harness returns a harness with the fake broker, and its log.
func (b *broker) harness(t *testing.T, options ...route.Option) (*routetest.Harness, *testenv.Buffer) {
	log := &testenv.Buffer{}
	return routetest.New(t, append(options, route.With(b.component()), route.WithLogger(slog.New(slog.NewTextHandler(log, nil))))...), log
}

// advance moves the fake clock of a synctest bubble on.
func advance(d time.Duration) { _ = backoff.Sleep(context.Background(), d) }

func expect(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s = %.300s, want %.300s", what, strings.Join(got, " "), strings.Join(want, " "))
	}
}

// only runs f for the message with the given body.
func only(body string, f route.ProcessorFunc) route.ProcessorFunc {
	return func(ctx context.Context, ex *route.Exchange) error {
		if ex.Text() != body {
			return nil
		}
		return f(ctx, ex)
	}
}
