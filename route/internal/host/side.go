package host

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/sakia-go/sakia/route/internal/flow"
)

// A Side is an isolated set of connections. The main flow has one side and each tap has its own, so that an observer
// cannot block a connection that the main flow uses.
type Side struct {
	*Host
	// Tap is the ID of the side's tap, or "" for the main flow.
	Tap string
	// Advisory means that the side's problems do not make the engine unready.
	Advisory atomic.Bool
	// Context is cancelled when the engine abandons its work, or when the side's tap is closed.
	Context context.Context

	mu     sync.Mutex
	shared sync.Map
}

// NewLane returns a lane on which up to inFlight messages may be unfinished.
func (s *Side) NewLane(name string, inFlight int) *flow.Lane {
	l := &flow.Lane{Name: name, Subject: "lane " + name, Window: flow.Window{MaxCount: inFlight, MaxBytes: flow.LaneBytes}}
	l.Work, l.Abandon = context.WithCancel(s.Context)
	l.Restart = l.Abandon
	l.Closing, l.Close = context.WithCancel(s.Intake)
	if s.Tap != "" {
		context.AfterFunc(l.Work, l.Close) // a live tap ends before the engine does
	}
	return l
}

// Shared returns the value that the side stores under key. It calls open to create the value on first use.
func Shared[K comparable, V any](s *Side, key K, open func() V) V {
	if v, ok := s.shared.Load(key); ok {
		return v.(V)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if v, ok := s.shared.Load(key); ok {
		return v.(V)
	}
	v := open()
	s.shared.Store(key, v)
	return v
}

// Close closes the shared values that implement [io.Closer].
func (s *Side) Close() {
	for _, v := range s.shared.Range {
		if c, ok := v.(io.Closer); ok {
			if err := c.Close(); err != nil {
				s.Logger.Warn("closing a connection failed", "error", err)
			}
		}
	}
}
