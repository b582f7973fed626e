// Package stuck lists the messages that keep failing, and passes an operator's requests to the goroutines that retry
// them.
package stuck

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/status"
)

// List contains the stuck messages of one process. M is the type of a message, and D is the type of a destination.
type List[M, D any] struct {
	mu    sync.Mutex
	count int
	all   []*Message[M, D]
}

// Message is a message that keeps failing, and so blocks its lane.
type Message[M, D any] struct {
	ID string
	// Snapshot is a copy of the message, which is never modified.
	Snapshot M
	Requests chan Request[D]

	status status.Stuck // guarded by the list's mutex
	lane   *flow.Lane
	over   chan struct{}
}

// A Request asks for an immediate retry. If To is set, it asks instead to skip the message and send it to that
// destination.
type Request[D any] struct {
	To     D
	Answer chan error
}

// Add lists a message as stuck until [List.Remove] is called.
func (l *List[M, D]) Add(lane *flow.Lane, tap, messageID string, snapshot M) *Message[M, D] {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.count++
	m := &Message[M, D]{ID: strconv.Itoa(l.count), Snapshot: snapshot, Requests: make(chan Request[D]), lane: lane, over: make(chan struct{})}
	m.status = status.Stuck{ID: m.ID, Tap: tap, Lane: lane.Name, Message: messageID, Since: time.Now()}
	l.all = append(l.all, m)
	return m
}

// Update records the latest failure of m. It increments m's count of attempts, and raises it to attempts if that is
// higher.
func (l *List[M, D]) Update(m *Message[M, D], failure status.Incident, attempts int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := &m.status
	s.Route, s.Step, s.Error, s.PublicError, s.Attempts = failure.Route, failure.Step, failure.Error, failure.PublicError, max(s.Attempts+1, attempts)
}

// Remove records that m is no longer stuck.
func (l *List[M, D]) Remove(m *Message[M, D]) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = slices.DeleteFunc(l.all, func(other *Message[M, D]) bool { return other == m })
	close(m.over)
}

// All returns the messages, oldest first.
func (l *List[M, D]) All() []status.Stuck {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := make([]status.Stuck, len(l.all))
	for i, m := range l.all {
		all[i] = m.status
	}
	return all
}

// On returns the oldest message that is stuck on a lane.
func (l *List[M, D]) On(lane *flow.Lane) (status.Stuck, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.IndexFunc(l.all, func(m *Message[M, D]) bool { return m.lane == lane }); i >= 0 {
		return l.all[i].status, true
	}
	return status.Stuck{}, false
}

// Find returns the message with the given ID, and its current status.
func (l *List[M, D]) Find(id string) (*Message[M, D], status.Stuck, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	m, err := errs.Find("stuck message", id, l.all, func(m *Message[M, D]) string { return m.ID })
	if err != nil {
		return nil, status.Stuck{}, err
	}
	return m, m.status, nil
}

// Ask sends a [Request] to the goroutine that retries m, and returns the result.
func (m *Message[M, D]) Ask(ctx context.Context, to D) error {
	r := Request[D]{to, make(chan error, 1)}
	select {
	case m.Requests <- r:
		return <-r.Answer
	case <-m.over:
		return errs.NotFound(errors.New("the message is no longer stuck"))
	case <-ctx.Done():
		return ctx.Err()
	}
}
