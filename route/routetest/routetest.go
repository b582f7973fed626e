// Package routetest runs routes in a test, with mock endpoints instead of brokers.
//
//	h := routetest.New(t).Stub("kafka").Start(labRoute)
//	h.Send("kafka:clinical.lab.results", result)
//	h.Mock("kafka:emr.lab.results.inbound").ExpectBodies(result)
//
// The package never sleeps, so it also works under testing/synctest. Start with [New].
package routetest

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"testing"

	"github.com/sakia-go/sakia/components/direct"
	"github.com/sakia-go/sakia/components/log"
	"github.com/sakia-go/sakia/components/mock"
	"github.com/sakia-go/sakia/components/seda"
	"github.com/sakia-go/sakia/route"
)

// Harness wraps an engine that logs to the test and stops when the test ends. It provides the components direct, seda,
// log and mock.
type Harness struct {
	// Engine is the engine under test. Use it to read the taps' ledgers and the engine's health.
	Engine *route.Engine

	t    testing.TB
	stop func() error

	mu    sync.Mutex
	mocks map[string]*Mock
}

// New returns a harness. The options are passed to the engine, and can add real components.
func New(t testing.TB, options ...route.Option) *Harness {
	h := &Harness{t: t, mocks: map[string]*Mock{}, stop: func() error { return nil }}
	mocks := mock.New(func(ctx context.Context, name string, ex *route.Exchange) error {
		return h.Mock("mock:"+name).receive(ctx, ex, false)
	})
	h.Engine = route.NewEngine(append([]route.Option{
		route.With(direct.New(), seda.New(), log.New(), mocks),
		route.WithLogger(slog.New(slog.NewTextHandler(t.Output(), nil))),
	}, options...)...)
	return h
}

// Start adds the routes, runs them, and waits until their sources have connected. A mistake in a
// route ends the test.
func (h *Harness) Start(routes ...route.Definition) *Harness {
	h.t.Helper()
	_ = h.Engine.Add(routes...) // Check repeats its errors
	if err := h.Engine.Check(); err != nil {
		h.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() { result <- h.Engine.Run(ctx) }()
	h.stop = sync.OnceValue(func() error { cancel(); return <-result })
	h.t.Cleanup(func() { _ = h.stop() })
	await(h.t, h.Engine.Ready(), "the routes' sources to connect")
	return h
}

// Stop shuts the engine down, which drains its queues and taps, and returns the result of Run. After Stop, no mock
// receives any more exchanges.
func (h *Harness) Stop() error { return h.stop() }

// Send sends a body with headers to uri, and returns the resulting exchange. An error ends the test. To test for an
// error, use [route.Engine.Send].
func (h *Harness) Send(uri string, body any, headers ...route.Header) *route.Exchange {
	h.t.Helper()
	ex := route.NewExchange(nil)
	ex.Headers = append(ex.Headers, headers...)
	err := ex.SetBody(body)
	if err == nil {
		err = h.Engine.Send(cmp.Or(h.t.Context(), context.Background()), uri, ex) // an example's zero T has no context
	}
	if err != nil {
		h.t.Fatalf("sending to %s: %v", uri, err)
	}
	return ex
}

// Mock returns the mock behind a URI, such as mock:out. Leave out the URI's options.
func (h *Harness) Mock(uri string) *Mock {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.mocks[uri] == nil {
		h.mocks[uri] = &Mock{t: h.t, uri: uri, changed: make(chan struct{})}
	}
	return h.mocks[uri]
}
