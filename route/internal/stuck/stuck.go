// Package stuck lists the messages that keep failing, and carries an operator's requests to the goroutines that retry them.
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

// List has the stuck messages of one process. M is the type of a message, and D that of a destination.
type List[M, D any] struct {
	mu    sync.Mutex
	count int
	all   []*Message[M, D]
}

// Message is one that holds its lane up.
type Message[M, D any] struct {
	ID string
	// Snapshot is a copy, which nothing changes.
	Snapshot M
	Requests chan Request[D]

	status status.Stuck // the list's mutex guards it
	lane   *flow.Lane
	over   chan struct{}
}

// A Request asks for another try now, or if it has a destination, for the message to be skipped to there.
type Request[D any] struct {
	To     D
	Answer chan error
}

// Add lists a message until [List.Remove].
func (l *List[M, D]) Add(lane *flow.Lane, tap, messageID string, snapshot M) *Message[M, D] {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.count++
	m := &Message[M, D]{ID: strconv.Itoa(l.count), Snapshot: snapshot, Requests: make(chan Request[D]), lane: lane, over: make(chan struct{})}
	m.status = status.Stuck{ID: m.ID, Tap: tap, Lane: lane.Name, Message: messageID, Since: time.Now()}
	l.all = append(l.all, m)
	return m
}

// Update notes the latest failure of m, which has had at least so many attempts.
func (l *List[M, D]) Update(m *Message[M, D], failure status.Incident, attempts int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := &m.status
	s.Route, s.Step, s.Error, s.PublicError, s.Attempts = failure.Route, failure.Step, failure.Error, failure.PublicError, max(s.Attempts+1, attempts)
}

// Remove says that m is no longer stuck.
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

// Find returns the message with an ID, and its status now.
func (l *List[M, D]) Find(id string) (*Message[M, D], status.Stuck, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	m, err := errs.Find("stuck message", id, l.all, func(m *Message[M, D]) string { return m.ID })
	if err != nil {
		return nil, status.Stuck{}, err
	}
	return m, m.status, nil
}

// Ask makes a [Request], and returns the answer.
func (m *Message[M, D]) Ask(ctx context.Context, to D) error {
	r := Request[D]{to, make(chan error, 1)}
	select {
	case m.Requests <- r:
		return <-r.Answer
	case <-m.over:
		return errs.NotFound(errors.New("it is no longer stuck"))
	case <-ctx.Done():
		return ctx.Err()
	}
}
