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

// A watcher feeds the journal to a machine, on one of the instances that share it.
//
// What it finds is sent before the machine is saved, and the events that are in the saved machine leave
// the journal in the same transaction. So after a crash it finds the same again, and misses nothing.
type watcher struct {
	scope   *route.Scope
	journal journal.Journal
	watch   watch
	name    string
	kind    string
	grace   int64
	blank   func() machine
	emit    func(context.Context, []*route.Exchange) error
	// look, if set, is called in each round, for what is not in the messages.
	look func(context.Context, *findings)
	// judged is the real time up to which all has been looked at. It is nil while another instance leads.
	judged atomic.Pointer[time.Time]
	// These count the writes to the journal.
	notesBegun, notesEnded atomic.Int64
	delay                  delay
}

// A watch tells when the messages that are on their way to the monitor have arrived. The engine gives it one.
type watch interface {
	CatchUp(ctx context.Context, patience func() time.Duration) (unread []string, err error)
	Awaited() []string
}

// A catch is the start of a catching up that has ended, on the engine's clock and on the real one.
type catch struct {
	clock int64
	began time.Time
	// unread says where messages have been left unread.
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

// A shift is one instance's time as the leader.
type shift struct {
	*watcher
	snapshot
	after          int64 // in the journal
	saved, unsaved int   // bytes of the last snapshot, and of the events since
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
	s := &shift{watcher: w, snapshot: snapshot{Version: snapshotVersion, Machine: w.blank()}}
	data, err := w.journal.Get(ctx, w.key())
	if err != nil {
		return err
	} else if s.saved = len(data); data != nil && (json.Unmarshal(data, &s.snapshot) != nil || s.Version != snapshotVersion) {
		return errors.New("its saved state is damaged, another kind of monitor's, or from a later Sakia")
	}

	ctx, stop := context.WithCancel(ctx)
	var catching sync.WaitGroup
	defer catching.Wait()
	defer stop()
	var caughtUp atomic.Pointer[catch]
	caughtUp.Store(&catch{})
	w.judged.Store(&time.Time{})
	defer w.judged.Store(nil)
	w.delay.lead(true, nil)
	w.scope.Advise(w.subject(), nil)
	catching.Go(func() { w.keepCatchingUp(ctx, &caughtUp) })
	catching.Go(func() { w.reportDelays(ctx) })
	// A round that takes in a backlog holds the time back, so a catch counts only after its second.
	for before := caughtUp.Load(); err == nil && backoff.Sleep(ctx, pace) == nil; {
		c := caughtUp.Load()
		if err = s.round(ctx, c); err == nil {
			w.judged.Store(&before.began)
		}
		before = c
	}
	return err
}

func (w *watcher) keepCatchingUp(ctx context.Context, caughtUp *atomic.Pointer[catch]) {
	// usual is how long catching up takes with no backlog, since Kafka's offsets are committed once a second.
	const usual = 3 * time.Second
	for more, first := true, true; more; more = backoff.Sleep(ctx, pace/2) == nil {
		c, notes := &catch{clock: w.scope.Now().UnixMilli(), began: time.Now()}, w.notesBegun.Load()
		var err error
		// While it keeps up, grace covers a short stall. In a backlog the same stall would raise false alarms.
		c.unread, err = w.watch.CatchUp(ctx, func() time.Duration {
			if first || time.Since(c.began) > usual {
				return w.patience()
			}
			return time.Second
		})
		// A lane that waits for the monitor's own journal has evidence that is unread.
		if first = err != nil || w.notesEnded.Load() < notes; !first {
			caughtUp.Store(c)
		}
	}
}

// round takes in what the journal has, which includes all that the sources had when c began.
func (s *shift) round(ctx context.Context, c *catch) error {
	found, start, caughtUp := &findings{monitor: s.name, unread: len(c.unread) > 0}, time.Now(), c.clock
	var times []int64
	for entry, err := range s.journal.After(ctx, s.after) {
		if err != nil {
			return err
		}
		for r, err := range entry.Records {
			var e event
			if err != nil || json.Unmarshal(r.Payload, &e) != nil {
				s.scope.Logger().Error(s.subject() + ": a damaged note is passed over")
				continue
			}
			s.Machine.observe(e, found)
			times = append(times, e.Time)
		}
		if s.after, s.unsaved = entry.Seq, s.unsaved+entry.Size; entry.Written.After(start.Add(time.Second)) {
			break // or a round might never end
		}
	}
	// If most of what comes is old, a backlog that the engine cannot see is draining further up.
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

func (s *shift) settle(ctx context.Context, found *findings) error {
	messages := found.messages()
	if err := s.emit(ctx, messages); err != nil {
		return err
	}
	// A large machine is saved only when as much has come in, so that saving costs the same per event.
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
	// A shutdown has cut that short, and what has just been sent would be sent again.
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second+time.Duration(len(data)>>20)*time.Second)
	defer cancel()
	return s.journal.Forget(last, s.after, value)
}
