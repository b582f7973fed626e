package spooler

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/state"
	"github.com/sakia-go/sakia/route/status"
)

// stallTimeout is how long a shutdown waits for a spool that makes no progress. The spool's contents are already safe,
// so there is no need to wait for the shutdown's deadline.
const stallTimeout = 3 * time.Second

// A part is the list that one process has written in a spool.
type part struct {
	state.List
	grown flow.Signal

	// The spool's mutex guards these.
	unsent  int // messages in the part that this process has counted and not yet finished
	sending bool
	stop    context.CancelFunc // stops the sender
	erased  bool               // copies have been erased from the store, but are still counted in unsent
}

func newPart(l state.List) *part { return &part{List: l, grown: flow.NewSignal()} }

// Lease returns the name of the lease that a process must hold to send a part.
func Lease(l state.List) string { return l.Kind + "/" + l.Name + "/" + l.Part }

// Start runs the spool until ctx ends.
func (sp *Spool[M]) Start(ctx context.Context, running *sync.WaitGroup) {
	sending, quit := context.WithCancel(ctx)
	sp.update(func() {})
	running.Go(func() {
		<-ctx.Done()
		sp.writer.Wait()
		sp.update(func() { sp.quit = true })
		sp.side.Clear("spool", false)
		sp.side.Clear("spool: full", false)
	})
	running.Go(func() {
		for more := true; more; more = backoff.Sleep(sending, time.Second) == nil {
			if err := sp.survey(sending, running); sending.Err() == nil {
				sp.side.Advise("spool", err)
			}
		}
	})
	running.Go(func() {
		defer quit()
		select {
		case <-sp.side.Intake.Done():
		case <-ctx.Done():
		}
		sp.update(func() { sp.progress = time.Now() })
		for stuck := false; !stuck && backoff.Sleep(ctx, stallTimeout/10) == nil; {
			sp.update(func() { stuck = sp.busy && time.Since(sp.progress) > stallTimeout; sp.quit = sp.quit || stuck })
		}
	})
}

// survey refreshes the counts from the store, and starts to send each part that no process is sending.
func (sp *Spool[M]) survey(ctx context.Context, running *sync.WaitGroup) error {
	var idle []*part
	err := sp.exclusively(ctx, func() error {
		lists, err := sp.side.State.Lists(ctx, spool.Kind, sp.Name)
		if err == nil {
			idle = sp.reconcile(lists)
		}
		return err
	})
	var asked sync.WaitGroup
	for _, p := range idle {
		ctx, done := ctx, context.CancelFunc(func() {})
		if sp.Permit != nil {
			ctx, done = sp.Permit(ctx)
		}
		if ctx == nil {
			sp.update(func() { p.sending = false })
			continue
		}
		asked.Add(1)
		answered := sync.OnceFunc(asked.Done)
		running.Go(func() {
			defer done()
			// An error here comes from the store, and the next survey reports it.
			_, _ = sp.side.Lead(ctx, Lease(p.List), func(ctx context.Context) { sp.send(ctx, p, answered) })
			sp.update(func() { p.sending = false })
			answered()
		})
	}
	asked.Wait()

	var aside int64
	var full error
	sp.update(func() { sp.surveyed, aside, full = sp.surveyed || err == nil, sp.aside, sp.fullness() })
	if full != nil && !sp.drop.Load() {
		sp.side.Alarm("spool: full", fmt.Errorf("the source is paused until the spool has room: %w", full))
	} else {
		sp.side.Clear("spool: full", true)
	}
	if err == nil && aside > 0 {
		return fmt.Errorf("%d set aside; see: sakia spool show %q", aside, sp.Name)
	}
	return err
}

// reconcile updates the counts from the store's lists, and returns the parts that this process should try to send.
func (sp *Spool[M]) reconcile(lists []state.Summary) (idle []*part) {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	defer sp.changed()
	sp.size, sp.waiting, sp.aside = sp.writing, 0, 0
	counts := map[string]int{}
	for _, l := range lists {
		if l.Part == spool.Aside {
			sp.aside = l.Count
			continue
		}
		sp.size, sp.waiting, counts[l.Part] = sp.size+l.Bytes, sp.waiting+l.Count, int(l.Count)
		if sp.parts[l.Part] == nil {
			sp.parts[l.Part] = newPart(l.List)
		}
	}
	for name, p := range sp.parts {
		if p.sending {
			continue
		}
		count, exists := counts[name]
		if p.erased && p.unsent > count {
			sp.Dropped(p.unsent-count, nil)
			p.unsent = count
		}
		for p.erased = false; p.unsent > count; p.unsent-- { // another instance sent these while this one was disconnected
			sp.Finished(*new(M), nil)
		}
		if p.sending = exists || p == sp.own; p.sending {
			idle = append(idle, p)
		} else {
			delete(sp.parts, name)
		}
	}
	return idle
}

// takeOver counts the messages in a part whose lease this process has just acquired.
func (sp *Spool[M]) takeOver(ctx context.Context, p *part) error {
	lists, err := sp.side.State.Lists(ctx, spool.Kind, sp.Name)
	if i := slices.IndexFunc(lists, func(l state.Summary) bool { return l.List == p.List }); i >= 0 {
		sp.update(func() {
			if news := int(lists[i].Count) - p.unsent; news > 0 {
				p.unsent += news
				sp.Found(news)
				sp.side.Logger.Info(sp.side.Qualify("spool: taking over"), "waiting", news)
			}
		})
	}
	return err
}

// Resend moves the records that a spool has set aside back into the spool. It then waits until they have all been sent,
// or until none has been sent for the length of timeout.
func Resend(ctx context.Context, store state.Store, name string, timeout time.Duration) (status.Resent, error) {
	parts, err := store.Lists(ctx, spool.Kind, name)
	if err != nil {
		return status.Resent{}, err
	}
	part := spool.NewPart(name)
	n, err := spool.Transfer(ctx, store, slices.DeleteFunc(parts, func(l state.Summary) bool { return l.Part != spool.Aside }), part)
	result := status.Resent{Waiting: n}
	for moved := time.Now(); err == nil && result.Waiting > 0 && time.Since(moved) < timeout; {
		if err = backoff.Sleep(ctx, pace); err == nil {
			parts, err = store.Lists(ctx, spool.Kind, name)
		}
		if waiting := countOf(parts, part.Part); err == nil && waiting < result.Waiting {
			failed := min(countOf(parts, spool.Aside), n-waiting)
			result, moved = status.Resent{Passed: n - waiting - failed, Failed: failed, Waiting: waiting}, time.Now()
		}
	}
	return result, err
}

func countOf(parts []state.Summary, part string) int64 {
	if i := slices.IndexFunc(parts, func(l state.Summary) bool { return l.Part == part }); i >= 0 {
		return parts[i].Count
	}
	return 0
}

// Backlog describes the number of messages that wait in a spool, or returns "" if there are none. Unless the spool has
// stopped, a small backlog that is moving counts as none, since a busy route always has some messages in flight.
func Backlog(ctx context.Context, store state.Store, name string, stopped bool) (string, error) {
	before, err := store.Lists(ctx, spool.Kind, name)
	now := before
	stands := func(l state.Summary) bool {
		return l.Count > InFlight || slices.ContainsFunc(before, func(old state.Summary) bool { return old.First == l.First })
	}
	for began := time.Now(); err == nil && !stopped && slices.ContainsFunc(now, stands) && time.Since(began) < stallTimeout; {
		if err = backoff.Sleep(ctx, pace); err == nil {
			now, err = store.Lists(ctx, spool.Kind, name)
		}
	}
	if err != nil || !slices.ContainsFunc(now, stands) {
		return "", err
	}
	return spool.Describe(now), nil
}
