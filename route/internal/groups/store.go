// Package groups makes sure that the messages which an aggregate or a resequencer keeps for later are not lost.
// route.GroupStore describes it as a pattern sees it.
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
	// LongestHold is how long a step may keep a source's message before it has to save it.
	LongestHold = 30 * time.Second
	// Kind is that of the lists in the state layer, of which each saved group is one.
	Kind = "group"
	// unsavedBytes of messages are saved even if no source is pressing. At twice that, intake waits.
	unsavedBytes = 16 << 20
	// briefBytes takes its place for a pattern that waits less than LongestHold. Its messages leave by
	// themselves, and saving one costs several times as much as routing it.
	briefBytes = 128 << 20
)

// Message is what a store needs of an exchange.
type Message[M any] interface {
	spooler.Message
	Copy() M
}

// Config describes a [Store]. route.GroupStoreConfig and route.Gatherer explain the fields that they have too.
type Config[M Message[M]] struct {
	Name        string
	Longest     time.Duration
	FlushOnStop bool
	// Take does not own the message.
	Take         func(context.Context, M) error
	Flush, Reset func()
	// Restore returns the function that is given each member of a saved group.
	Restore func(g *Group[M]) func(ctx context.Context, stored M) error

	Decode func([]byte) (M, error)
	// Footprint returns the bytes that a message takes in memory, and Receipt the holds on its source.
	Footprint func(M) int
	Receipt   func(M) *flow.Receipt
	// Dispatch queues a result for its steps, with holds as its source. It never waits.
	Dispatch func(m M, holds *flow.Receipt)
}

// Store keeps the groups of one step.
type Store[M Message[M]] struct {
	Config[M]
	side    *host.Side
	life    context.Context
	inbox   *spooler.Spool[M] // nil without a state layer
	due     flow.Signal
	sending flow.Tally                      // groups whose results are on their way
	leading atomic.Pointer[context.Context] // lead, once what was saved has been loaded

	io      sync.Mutex // comes before mu
	writing []change[M]

	mu                 sync.Mutex
	lead               context.Context // nil while another instance has it
	giveUpLead         context.CancelFunc
	decided            chan struct{} // closed once that is first known
	changed            map[*Group[M]]struct{}
	sources            map[*flow.Lane]*flow.Receipt // that wait; one of each lane
	oldest             time.Time                    // of the unsaved messages
	unsaved            int
	closed             []*Group[M] // that are saved, and have become safe
	groups, dispatched int
	gathering          int // members of the groups that have not been sent
	discarding         bool
	room               *sync.Cond
}

// New returns a store. With a state layer it needs an inbox: the spool through which the other instances pass
// their messages to the one that has the lead, whose steps call [Store.Process]. It works until life ends.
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

// Process gives m to the pattern, on whichever instance that is.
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

// After runs f with the lock held after d, unless the lead or the engine has ended by then. It needs
// the lock itself.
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

// AwaitResults reports whether those that have been sent on were safe before ctx ended.
func (s *Store[M]) AwaitResults(ctx context.Context) bool { return s.sending.Wait(ctx) }

// Discard ends every group with no result, and lets the sources of their members go. It counts those.
func (s *Store[M]) Discard() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := s.gathering
	s.discarding = true
	s.Flush()
	s.discarding = false
	return n
}

// Adjust changes what [Config] has under the same names. It needs the lock.
func (s *Store[M]) Adjust(longest time.Duration, flushOnStop bool) {
	s.Longest, s.FlushOnStop = longest, flushOnStop
}
