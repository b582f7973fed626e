package monitor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/journal"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state"
)

const (
	pace            = 500 * time.Millisecond
	snapshotVersion = 1
)

// A watcher reads a monitor's journal and feeds the events to the monitor's machine. Of the instances that share the
// journal, only the leader does this.
//
// Findings are sent before the machine is saved, and the transaction that saves the machine also deletes the processed
// events from the journal. After a crash the watcher therefore produces the same findings again, and misses none.
type watcher struct {
	scope   *route.Scope
	journal journal.Journal
	watch   watch
	name    string
	kind    string
	grace   int64
	blank   func() machine
	emit    func(context.Context, []*route.Exchange) error
	// look, if set, is called in each round to check conditions that the messages do not show, such as consumer lag.
	look func(context.Context, *findings)
	// judged is the real time up to which all messages have been evaluated. It is nil while another instance leads.
	judged atomic.Pointer[time.Time]
	// notesBegun and notesEnded count the journal writes that have started and finished.
	notesBegun, notesEnded atomic.Int64
	delay                  delay
}

// A watch, which the engine provides, reports when the messages on their way to the monitor have arrived.
type watch interface {
	CatchUp(ctx context.Context, patience func() time.Duration) (unread []string, err error)
	Awaited() []string
}

// A watermark records when a completed call of CatchUp began, on the engine's clock and on the real clock. Every
// message that the sources had at that time is in the journal, apart from those that unread describes.
type watermark struct {
	clock int64
	began time.Time
	// unread describes the blocked routes whose messages CatchUp did not wait for.
	unread []string
}

func (w *watcher) unprocessed(since time.Time) bool {
	judged := w.judged.Load()
	return judged != nil && judged.Before(since)
}

type snapshot struct {
	Version int     `json:"version"`
	Past    int64   `json:"past"`
	Machine machine `json:"machine"`
}

// A leaderTerm is the watcher's state during one period in which this instance is the leader.
type leaderTerm struct {
	*watcher
	snapshot
	after          int64 // sequence number of the last journal entry processed
	saved, unsaved int   // size in bytes of the last snapshot, and of the events since then
	savedAt        time.Time
}

func (w *watcher) subject() string { return "monitor " + w.journal.Name }
func (w *watcher) key() state.Key  { return state.Key{Space: "monitor", ID: w.journal.Name} }

func (w *watcher) content(ctx context.Context, _ bool) (string, error) {
	saved, err := w.journal.Get(ctx, w.key())
	noted, listErr := w.journal.Lists(ctx, w.journal.Kind, w.journal.Name)
	if saved == nil && len(noted) == 0 {
		return "", cmp.Or(err, listErr)
	}
	return "the messages that it has noted", nil
}

func (w *watcher) discard(ctx context.Context) error {
	return w.journal.Write(ctx, state.Batch{Remove: []state.Removal{{List: w.journal.List, Through: math.MaxInt64}}, Delete: []state.Key{w.key()}})
}

func (w *watcher) run(ctx context.Context) {
	for more := true; more; more = backoff.Sleep(ctx, time.Second) == nil {
		var err error
		_, leadErr := w.scope.Lead(ctx, w.subject(), func(lead context.Context) { err = w.lead(lead) })
		if w.delay.lead(false, cmp.Or(leadErr, err)); ctx.Err() == nil {
			w.scope.Advise(w.subject(), cmp.Or(leadErr, err))
		}
	}
}

func (w *watcher) lead(ctx context.Context) error {
	s := &leaderTerm{watcher: w, snapshot: snapshot{Version: snapshotVersion, Machine: w.blank()}}
	data, err := w.journal.Get(ctx, w.key())
	if err != nil {
		return err
	} else if s.saved = len(data); data != nil && (json.Unmarshal(data, &s.snapshot) != nil || s.Version != snapshotVersion) {
		return errors.New("its saved state is damaged, belongs to another kind of monitor, or was written by a newer version of Sakia")
	}

	ctx, stop := context.WithCancel(ctx)
	var catching sync.WaitGroup
	defer catching.Wait()
	defer stop()
	var caughtUp atomic.Pointer[watermark]
	caughtUp.Store(&watermark{})
	w.judged.Store(&time.Time{})
	defer w.judged.Store(nil)
	w.delay.lead(true, nil)
	w.scope.Advise(w.subject(), nil)
	catching.Go(func() { w.keepCatchingUp(ctx, &caughtUp) })
	catching.Go(func() { w.reportDelays(ctx) })
	// A round that reads a backlog keeps the monitor's time from advancing. A watermark therefore counts as evaluated
	// only after the second round that follows it.
	for before := caughtUp.Load(); err == nil && backoff.Sleep(ctx, pace) == nil; {
		c := caughtUp.Load()
		if err = s.round(ctx, c); err == nil {
			w.judged.Store(&before.began)
		}
		before = c
	}
	return err
}

func (w *watcher) keepCatchingUp(ctx context.Context, caughtUp *atomic.Pointer[watermark]) {
	// usual is the longest that catching up takes without a backlog, given that Kafka offsets are committed once a
	// second.
	const usual = 3 * time.Second
	for more, first := true, true; more; more = backoff.Sleep(ctx, pace/2) == nil {
		c, notes := &watermark{clock: w.scope.Now().UnixMilli(), began: time.Now()}, w.notesBegun.Load()
		var err error
		// While the monitor keeps up, the grace period covers a short stall, so a second's wait is enough. In a backlog
		// the same stall would raise false alarms, so wait longer.
		c.unread, err = w.watch.CatchUp(ctx, func() time.Duration {
			if first || time.Since(c.began) > usual {
				return w.patience()
			}
			return time.Second
		})
		// A lane that is waiting to write to the monitor's own journal has events that the monitor has not read, so
		// discard the watermark in that case.
		if first = err != nil || w.notesEnded.Load() < notes; !first {
			caughtUp.Store(c)
		}
	}
}

// round processes the new journal entries, which include every message that the sources had when c began.
func (s *leaderTerm) round(ctx context.Context, c *watermark) error {
	found, start, caughtUp := &findings{monitor: s.name, unread: len(c.unread) > 0}, time.Now(), c.clock
	var times []int64
	for entry, err := range s.journal.After(ctx, s.after) {
		if err != nil {
			return err
		}
		for r, err := range entry.Records {
			var e event
			if err != nil || json.Unmarshal(r.Payload, &e) != nil {
				s.scope.Logger().Error(s.subject() + ": skipped a damaged record of a message in the state layer")
				continue
			}
			s.Machine.observe(e, found)
			times = append(times, e.Time)
		}
		if s.after, s.unsaved = entry.Seq, s.unsaved+entry.Size; entry.Written.After(start.Add(time.Second)) {
			break // otherwise steady traffic could keep the round from ending
		}
	}
	// If most new events are old, an upstream backlog that the engine cannot see is draining. Advance only to their
	// median time.
	if slices.Sort(times); len(times) > 0 {
		caughtUp = min(caughtUp, times[len(times)/2])
	}
	s.delay.note(s.scope.Now().UnixMilli(), caughtUp, caughtUp < c.clock-s.patience().Milliseconds(), c.unread)
	if past := caughtUp - s.grace; past > s.Past && (s.Past > 0 || s.after > 0) {
		s.Past = past
		s.Machine.advance(past, found)
	}
	if s.look != nil {
		s.look(ctx, found)
	}
	return s.settle(ctx, found)
}

func (s *leaderTerm) settle(ctx context.Context, found *findings) error {
	messages := found.messages()
	if err := s.emit(ctx, messages); err != nil {
		return err
	}
	// Without findings, save only once the new events are as large as the last snapshot, or after a minute. That keeps
	// the cost per event constant however large the machine is.
	if len(messages) == 0 && (s.unsaved == 0 || s.unsaved < s.saved && time.Since(s.savedAt) < time.Minute) {
		return nil
	}
	data, err := json.Marshal(s.snapshot)
	if err != nil {
		return err
	}
	s.saved, s.unsaved, s.savedAt = len(data), 0, time.Now()
	value := state.Value{Key: s.key(), Data: data}
	if err := s.journal.Forget(ctx, s.after, value); err == nil || ctx.Err() == nil {
		return err
	}
	// A shutdown interrupted the save. Try once more, or the findings just sent would be sent again after the restart.
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second+time.Duration(len(data)>>20)*time.Second)
	defer cancel()
	return s.journal.Forget(last, s.after, value)
}
