// Package groups ensures that the messages which an aggregate or a resequencer is collecting are not lost.
// route.GroupStore describes the behaviour from a pattern's point of view.
//
// Among the instances that share a state layer, only the leader, which holds the store's lease, collects messages.
package groups

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/internal/host"
	"github.com/sakia-go/sakia/route/internal/spooler"
)

const (
	// LongestHold is how long a step may delay a source message's acknowledgement before it must save the message.
	LongestHold = 30 * time.Second
	// Kind is the kind of the state layer's lists that store groups. Each saved group is one list.
	Kind = "group"
	// unsavedBytes is the amount of unsaved messages that triggers a save, even if no source is near its in-flight
	// limit. At twice this amount, new messages wait.
	unsavedBytes = 16 << 20
	// briefBytes replaces unsavedBytes for a pattern whose timeout is below LongestHold. Its messages soon leave
	// anyway, and saving a message costs several times as much as routing it.
	briefBytes = 128 << 20
)

// Message is the part of route.Exchange that a store needs.
type Message[M any] interface {
	spooler.Message
	Copy() M
}

// Config describes a [Store]. See route.GroupStoreConfig and route.Gatherer for the fields that they share with it.
type Config[M Message[M]] struct {
	Name        string
	Longest     time.Duration
	FlushOnStop bool
	// Take passes a message to the pattern. It must copy the message in order to keep it.
	Take         func(context.Context, M) error
	Flush, Reset func()
	// Restore returns the function to call with each member of a saved group.
	Restore func(g *Group[M]) func(ctx context.Context, stored M) error

	Decode func([]byte) (M, error)
	// Footprint returns a message's size in memory. Receipt returns the receipt that counts the holds on its source.
	Footprint func(M) int
	Receipt   func(M) *flow.Receipt
	// Dispatch queues a result for the steps that follow, and counts the result's holds in holds. It never blocks.
	Dispatch func(m M, holds *flow.Receipt)
}

// Store keeps the groups of one step.
type Store[M Message[M]] struct {
	Config[M]
	side    *host.Side
	life    context.Context
	inbox   *spooler.Spool[M] // nil without a state layer
	due     flow.Signal
	sending flow.Tally                      // groups whose results are not yet safe
	leading atomic.Pointer[context.Context] // the same as lead, once the saved groups have been loaded

	io      sync.Mutex // acquired before mu
	writing []change[M]

	mu                 sync.Mutex
	lead               context.Context // lasts while this instance is the leader; otherwise nil
	giveUpLead         context.CancelFunc
	decided            chan struct{} // closed once it is first known whether this instance leads
	changed            map[*Group[M]]struct{}
	sources            map[*flow.Lane]*flow.Receipt // one receipt for each lane that waits for a save
	oldest             time.Time                    // when the oldest unsaved change was made
	unsaved            int
	closed             []*Group[M] // saved groups that have become safe, and can be removed
	groups, dispatched int
	gathering          int // members of the groups that have not been sent
	discarding         bool
	room               *sync.Cond
}

// New returns a store that works until life is done. With a state layer it needs an inbox: a spool through which the
// other instances pass their messages to the leader. The inbox's steps must call [Store.Process].
func New[M Message[M]](life context.Context, side *host.Side, inbox *spooler.Spool[M], c Config[M]) *Store[M] {
	s := &Store[M]{
		Config: c, side: side, life: life, inbox: inbox, due: flow.NewSignal(), decided: make(chan struct{}),
		changed: map[*Group[M]]struct{}{}, sources: map[*flow.Lane]*flow.Receipt{},
	}
	if s.room = sync.NewCond(&s.mu); inbox != nil {
		inbox.Permit = s.whileLeading
	} else {
		s.lead = life
		close(s.decided)
	}
	return s
}

// Process passes m to the pattern: directly if this instance is the leader, and otherwise through the inbox.
func (s *Store[M]) Process(ctx context.Context, m M) error {
	select {
	case <-s.decided:
	case <-ctx.Done():
		return ctx.Err()
	}
	s.mu.Lock()
	if s.side.State != nil && s.unsaved > 2*s.mostUnsaved() {
		defer context.AfterFunc(ctx, func() { s.Do(s.room.Broadcast) })()
		for s.unsaved > 2*s.mostUnsaved() && ctx.Err() == nil {
			s.room.Wait()
		}
	}
	if s.lead == nil {
		s.mu.Unlock()
		return s.inbox.Put(ctx, m)
	}
	defer s.mu.Unlock()
	return s.Take(ctx, m)
}

func (s *Store[M]) mostUnsaved() int {
	if s.Longest > 0 && s.Longest < LongestHold {
		return briefBytes
	}
	return unsavedBytes
}

// Do runs f with the store's lock held.
func (s *Store[M]) Do(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// After runs f with the lock held after d, unless this instance has lost leadership or the engine has stopped by then.
// The caller must hold the lock.
func (s *Store[M]) After(d time.Duration, f func()) *time.Timer {
	lead := s.lead
	return time.AfterFunc(d, func() {
		s.Do(func() {
			if s.lead == lead && lead.Err() == nil {
				f()
			}
		})
	})
}

// Gathering returns how many messages wait in groups that are not complete, on this instance.
func (s *Store[M]) Gathering() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.gathering
}

// AwaitResults waits for the results that have been sent, and reports whether they finished before ctx was done.
func (s *Store[M]) AwaitResults(ctx context.Context) bool { return s.sending.Wait(ctx) }

// Discard ends every group without a result, and releases the holds on their members' sources. It returns the number of
// members.
func (s *Store[M]) Discard() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := s.gathering
	s.discarding = true
	s.Flush()
	s.discarding = false
	return n
}

// Adjust changes the Longest and FlushOnStop settings. The caller must hold the lock.
func (s *Store[M]) Adjust(longest time.Duration, flushOnStop bool) {
	s.Longest, s.FlushOnStop = longest, flushOnStop
}
