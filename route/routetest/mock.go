package routetest

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sakia-go/sakia/route"
)

// patience is how long a test waits for something that should happen.
const patience = time.Minute

// Mock is an endpoint that keeps a copy of each exchange it takes.
type Mock struct {
	t       testing.TB
	uri     string
	readers []reader // of a stubbed endpoint

	mu       sync.Mutex
	answer   route.ProcessorFunc
	received []*route.Exchange
	changed  chan struct{}
}

// Answer has f run for each exchange from now on. If f returns an error the send fails, and the
// mock does not take the exchange.
func (m *Mock) Answer(f route.ProcessorFunc) *Mock {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.answer = f
	return m
}

// FailFirst returns a step or an answer that fails n times, and then passes.
func FailFirst(n int) route.ProcessorFunc {
	var mu sync.Mutex
	calls := 0
	return func(context.Context, *route.Exchange) error {
		mu.Lock()
		defer mu.Unlock()
		if calls++; calls <= n {
			return fmt.Errorf("failure %d of %d", calls, n)
		}
		return nil
	}
}

// receive takes an exchange. If that is a request, it becomes the result of the route that reads the endpoint.
func (m *Mock) receive(ctx context.Context, ex *route.Exchange, isRequest bool) error {
	m.mu.Lock()
	answer := m.answer
	m.mu.Unlock()
	if answer != nil {
		if err := answer(ctx, ex); err != nil {
			return err
		}
	}
	m.mu.Lock()
	m.received = append(m.received, ex.Copy())
	close(m.changed)
	m.changed = make(chan struct{})
	m.mu.Unlock()
	for _, read := range m.readers {
		if result, err := read(ctx, ex); err != nil {
			return err
		} else if isRequest {
			ex.TakeBody(result)
			ex.TakeHeaders(result)
		}
	}
	return nil
}

// Await returns all that the mock has taken, once that is n exchanges or more. It ends the test if
// they do not come within a minute.
func (m *Mock) Await(n int) []*route.Exchange {
	m.t.Helper()
	for {
		m.mu.Lock()
		received, changed := slices.Clip(m.received), m.changed
		m.mu.Unlock()
		if len(received) >= n {
			return received
		}
		await(m.t, changed, fmt.Sprintf("%s to have %d messages; it has %d", m.uri, n, len(received)))
	}
}

// ExpectBodies waits for as many exchanges as there are bodies, and fails the test unless the mock
// has exactly those. To show that nothing more comes, call [Harness.Stop] first.
func (m *Mock) ExpectBodies(bodies ...string) {
	m.t.Helper()
	var got []string
	for _, ex := range m.Await(len(bodies)) {
		got = append(got, ex.Text())
	}
	if !slices.Equal(got, bodies) {
		m.t.Errorf("%s got %q, want %q", m.uri, got, bodies)
	}
}

func await(t testing.TB, done <-chan struct{}, what string) {
	t.Helper()
	select {
	case <-done:
	case <-time.After(patience):
		t.Fatalf("waited %v for %s", patience, what)
	}
}
