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

// timeout is how long a test waits for something that should happen.
const timeout = time.Minute

// Mock is an endpoint that records a copy of each exchange that it receives.
type Mock struct {
	t       testing.TB
	uri     string
	readers []reader // the routes that read a stubbed endpoint

	mu       sync.Mutex
	answer   route.ProcessorFunc
	received []*route.Exchange
	changed  chan struct{}
}

// Answer sets a function to run for each later exchange. If f returns an error, the send fails and the mock does not
// record the exchange.
func (m *Mock) Answer(f route.ProcessorFunc) *Mock {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.answer = f
	return m
}

// FailFirst returns a processor that fails its first n calls and then succeeds. Use it as a step, or with
// [Mock.Answer].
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

// receive records an exchange and passes it to the routes that read the endpoint. For a request, it replaces the
// exchange's body and headers with the reading route's result.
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

// Await waits until the mock has received at least n exchanges, and returns all of them. It ends the test if a minute
// passes without a new exchange.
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

// ExpectBodies waits for as many exchanges as there are bodies, and fails the test unless the mock has received exactly
// those bodies, in order. To prove that nothing more arrives, call [Harness.Stop] first.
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
	case <-time.After(timeout):
		t.Fatalf("waited %v for %s", timeout, what)
	}
}
