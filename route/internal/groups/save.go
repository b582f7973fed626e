package groups

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/internal/host"
	"github.com/sakia-go/sakia/route/state"
)

const (
	resultNote = "result"
	// pace is how often a store with unsaved messages checks whether they are due to be saved.
	pace = 10 * time.Millisecond
)

// Lease returns the name of the lease that the leader of the named store holds.
func Lease(name string) string { return Kind + "/" + name }

// Run competes for leadership and saves the groups when they are due, until the store's context is done.
func (s *Store[M]) Run() {
	ctx := s.life
	if s.side.State == nil {
		s.tend(ctx)
		return
	}
	decide := sync.OnceFunc(func() { close(s.decided) })
	for more := true; more; more = backoff.Sleep(ctx, time.Second) == nil {
		led, err := s.side.Lead(ctx, Lease(s.Name), func(lead context.Context) {
			own, giveUp := context.WithCancel(lead)
			defer giveUp()
			s.Do(func() { s.giveUpLead = giveUp })
			defer func() { s.resign(ctx.Err() != nil || lead.Err() == nil && own.Err() != nil) }()
			err := s.load(own)
			if s.side.Report(s.Name, err); err == nil {
				decide()
				s.tend(own)
			}
		})
		if !led && ctx.Err() == nil {
			if s.side.Report(s.Name, err); err == nil {
				decide()
			}
		}
	}
}

// whileLeading returns a context that is cancelled with ctx or when this instance loses leadership. It returns nil if
// this instance is not the leader.
func (s *Store[M]) whileLeading(ctx context.Context) (context.Context, context.CancelFunc) {
	lead := s.leading.Load()
	if lead == nil || (*lead).Err() != nil {
		return nil, nil
	}
	both, cancel := context.WithCancel(*lead)
	stop := context.AfterFunc(ctx, cancel)
	return both, func() { stop(); cancel() }
}

// load restores the groups that earlier leaders saved, and resends any saved results.
func (s *Store[M]) load(lead context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lead = lead
	lists, err := s.side.State.Lists(lead, Kind, s.Name)
	for _, l := range lists {
		if err == nil {
			err = s.loadGroup(lead, s.savedGroup(l.List))
		}
	}
	if err != nil {
		return fmt.Errorf("loading the saved groups from the state layer: %w", err)
	}
	s.leading.Store(&lead)
	return nil
}

func (s *Store[M]) savedGroup(l state.List) *Group[M] {
	g := s.NewGroup()
	g.list, g.saved = l, true
	return g
}

func (s *Store[M]) loadGroup(ctx context.Context, g *Group[M]) error {
	var results []M
	restore := s.Restore(g)
	for e, err := range spool.Entries(ctx, s.side.State, g.list, 0) {
		if err != nil {
			return err
		}
		for r, err := range spool.Records(e.Data) {
			var m M
			if err == nil {
				m, err = s.Decode(r.Payload)
			}
			if err == nil && r.Note == resultNote {
				results = append(results, m)
			} else if err == nil {
				g.count(1) // before restore, since the member may complete its group
				err = errs.Guarded(func() error { return restore(ctx, m) })
			}
			if err != nil { // set it aside in the inbox spool, where an operator can see and resend it
				aside := state.Addition{List: spool.Part(s.Name, spool.Aside), Entries: []state.Entry{spool.SetAside(r, err)}}
				if err := s.side.State.Write(ctx, state.Batch{Append: []state.Addition{aside}}); err != nil {
					return err
				}
			}
		}
	}
	if g.sent = g.sent || results != nil; results != nil {
		g.dispatch(results)
	}
	return nil
}

// resign discards the in-memory state when leadership ends. Sources redeliver the messages that were not saved.
// hasLease means that this instance still holds the lease, and so may save once more.
func (s *Store[M]) resign(hasLease bool) {
	if hasLease { // save, or the groups that have just become safe would be sent again
		last, cancel := context.WithTimeout(context.Background(), 4*host.LastCall)
		defer cancel()
		s.sending.Wait(last)
		_ = s.save(last, true)
	}
	s.io.Lock()
	defer s.io.Unlock()
	s.endWriting(errs.ErrAbandoned)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lead, s.gathering = nil, 0
	s.leading.Store(nil)
	s.Reset()
	for g := range s.changed {
		g.dropPending()
		flow.ReleaseAll(g.holds, errs.ErrAbandoned)
	}
	clear(s.changed)
	s.closed = nil
}

// tend saves the groups whenever a save is due. Without a state layer it flushes them instead, when a source is
// closing.
func (s *Store[M]) tend(ctx context.Context) {
	for s.due.Wait(ctx) {
		for waiting := true; waiting && backoff.Sleep(ctx, pace) == nil; {
			var due, closed bool
			s.Do(func() { waiting, due, closed = len(s.changed) > 0, s.isDue(), s.closed != nil })
			switch {
			case !waiting || !due && !closed:
			case s.side.State == nil:
				s.Do(s.flush)
			default:
				var delay backoff.Delay
				for err := s.save(ctx, due); err != nil && delay.Wait(ctx) == nil; err = s.save(ctx, due) {
					s.side.Report(s.Name, err)
				}
				s.side.Clear(s.Name, ctx.Err() == nil)
			}
		}
	}
}

func (s *Store[M]) isDue() bool {
	for l, r := range s.sources {
		if s.side.State != nil && r.Pressing() || l != nil && s.side.Intake.Err() != nil {
			return true
		}
	}
	return s.side.State != nil && (s.unsaved > s.mostUnsaved() || time.Since(s.oldest) >= LongestHold)
}

func (s *Store[M]) flush() {
	clear(s.sources)
	s.Flush()
}

// A change is the pending write for one group, with the holds that are released once it is committed.
type change[M Message[M]] struct {
	*Group[M]
	messages        []M
	results, remove bool
	holds           []func(error)
}

// save writes the changes in one batch, and then releases the holds on their sources. If all is false, it only removes
// the groups that have become safe. A batch that fails is retried unchanged before any other is written.
func (s *Store[M]) save(ctx context.Context, all bool) error {
	s.io.Lock()
	defer s.io.Unlock()
	if s.writing == nil {
		s.Do(func() {
			groups := s.closed
			if s.closed = nil; all {
				groups = slices.Collect(maps.Keys(s.changed))
				clear(s.sources)
			}
			for _, g := range groups {
				s.writing = append(s.writing, change[M]{g, g.pending, g.sent, g.stale, g.holds})
				g.saved, g.stale, g.holds = g.saved && !g.stale || len(g.pending) > 0, false, nil
				g.dropPending()
				delete(s.changed, g)
			}
		})
		slices.SortFunc(s.writing, func(a, b change[M]) int { return a.number - b.number })
	}
	var batch state.Batch
	for _, c := range s.writing {
		if c.remove {
			batch.Remove = append(batch.Remove, state.Removal{List: c.list, Through: math.MaxInt64})
		}
		var packer spool.Packer
		var r spool.Record
		if c.results {
			r.Note = resultNote
		}
		for _, m := range c.messages {
			r.Payload, _ = m.AppendBinary(r.Payload[:0])
			packer.Add(r)
		}
		batch.Append = append(batch.Append, state.Addition{List: c.list, Entries: packer.Entries})
	}
	if s.writing == nil {
		return nil
	}
	if err := s.side.State.Write(ctx, batch); err != nil {
		return fmt.Errorf("saving the open groups in the state layer: %w", err)
	}
	s.endWriting(nil)
	return nil
}

func (s *Store[M]) endWriting(verdict error) {
	for _, c := range s.writing {
		flow.ReleaseAll(c.holds, verdict)
	}
	s.writing = nil
}

// Finish is called during a shutdown, when the engine has no other work left. It flushes the groups if there is no
// state layer, or if flush or FlushOnStop is set. If that sends nothing, it saves the groups instead. It reports
// whether it sent any results.
func (s *Store[M]) Finish(ctx context.Context, flush bool) (sent bool) {
	s.Do(func() {
		if before := s.dispatched; flush || s.side.State == nil || s.FlushOnStop {
			s.flush()
			sent = s.dispatched > before
		}
	})
	if s.side.State != nil && !sent {
		s.side.Report(s.Name, s.save(ctx, true))
	}
	return sent
}
