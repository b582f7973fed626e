package route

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
	"github.com/sakia-go/sakia/route/state"
)

const (
	resultNote = "result"
	// keeperPace is how often a keeper with unsaved messages looks at their sources.
	keeperPace = 10 * time.Millisecond
)

func keeperLease(name string) string { return bundleKind + "/" + name }

// run tends the keeper until the engine stops.
func (k *Keeper) run() {
	ctx := k.scope.engine.work
	if k.store == nil {
		k.tend(ctx)
		return
	}
	decide := sync.OnceFunc(func() { close(k.decided) })
	for more := true; more; more = backoff.Sleep(ctx, time.Second) == nil {
		led, err := k.scope.Lead(ctx, keeperLease(k.Name), func(lead context.Context) {
			defer k.resign()
			err := k.load(lead)
			if k.scope.Report(k.Name, err); err == nil {
				decide()
				k.tend(lead)
			}
		})
		if !led && ctx.Err() == nil {
			if k.scope.Report(k.Name, err); err == nil {
				decide()
			}
		}
	}
}

// whileLeading returns a context that ends with ctx or with the lead, or nil if there is no lead.
func (k *Keeper) whileLeading(ctx context.Context) (context.Context, context.CancelFunc) {
	lead := k.leading.Load()
	if lead == nil || (*lead).Err() != nil {
		return nil, nil
	}
	both, cancel := context.WithCancel(*lead)
	stop := context.AfterFunc(ctx, cancel)
	return both, func() { stop(); cancel() }
}

// load gives the gatherer what earlier leaders have saved, and sends their results again.
func (k *Keeper) load(lead context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.lead = lead
	lists, err := k.store.Lists(lead, bundleKind, k.Name)
	for _, l := range lists {
		if err == nil {
			err = k.loadBundle(lead, k.savedBundle(l.List))
		}
	}
	if err != nil {
		return fmt.Errorf("reading what was saved: %w", err)
	}
	k.leading.Store(&lead)
	return nil
}

func (k *Keeper) savedBundle(l state.List) *Bundle {
	b := k.NewBundle()
	b.list, b.saved = l, true
	return b
}

func (k *Keeper) loadBundle(ctx context.Context, b *Bundle) error {
	var results []*Exchange
	for after := int64(0); ; {
		entries, err := k.store.Read(ctx, b.list, after, spool.ReadBytes)
		if err != nil {
			return err
		}
		if len(entries) == 0 {
			if b.sent = b.sent || results != nil; results != nil {
				b.dispatch(results)
			}
			return nil
		}
		for _, e := range entries {
			after = e.Seq
			for r, err := range spool.Records(e.Data) {
				ex := &Exchange{}
				if err == nil {
					err = ex.UnmarshalBinary(r.Payload)
				}
				if ex.scope = k.scope; err == nil && r.Note == resultNote {
					results = append(results, ex)
				} else if err == nil {
					err = Try(ctx, ProcessorFunc(func(ctx context.Context, ex *Exchange) error { return k.Gatherer.Restore(ctx, b, ex) }), ex)
				}
				if err != nil { // it joins the inbox's rejects, where an operator can see and resend it
					aside := state.Entry{Count: 1, Data: spool.Append(nil, setAside(r, err))}
					if err := k.store.Write(ctx, state.Batch{Append: []state.Addition{{List: spool.Part(k.Name, spool.Aside), Entries: []state.Entry{aside}}}}); err != nil {
						return err
					}
				}
			}
		}
	}
}

// resign forgets what is in memory. What was not saved is delivered again by its source.
func (k *Keeper) resign() {
	if k.scope.engine.work.Err() != nil { // the bundles that have just become safe would be sent again
		last, cancel := context.WithTimeout(context.Background(), 4*lastCall)
		defer cancel()
		k.sending.wait(last)
		_ = k.save(last, true)
	}
	k.io.Lock()
	defer k.io.Unlock()
	k.endWriting(errAbandoned)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.lead = nil
	k.leading.Store(nil)
	k.Gatherer.Reset()
	for b := range k.changed {
		b.dropPending()
		releaseAll(b.holds, errAbandoned)
	}
	clear(k.changed)
	k.closed = nil
}

// tend saves whenever that is due. Without a state layer it flushes for a source that is closing.
func (k *Keeper) tend(ctx context.Context) {
	for k.due.wait(ctx) {
		for waiting := true; waiting && backoff.Sleep(ctx, keeperPace) == nil; {
			var due, closed bool
			k.Do(func() { waiting, due, closed = len(k.changed) > 0, k.isDue(), k.closed != nil })
			switch {
			case !waiting || !due && !closed:
			case k.store == nil:
				k.Do(k.flush)
			default:
				var delay backoff.Delay
				for err := k.save(ctx, due); err != nil && delay.Wait(ctx) == nil; err = k.save(ctx, due) {
					k.scope.Report(k.Name, err)
				}
				k.scope.clear(k.Name, ctx.Err() == nil)
			}
		}
	}
}

func (k *Keeper) isDue() bool {
	for l, r := range k.sources {
		if k.store != nil && r.pressing() || l != nil && k.scope.engine.intake.Err() != nil {
			return true
		}
	}
	return k.store != nil && (k.unsaved > k.mostUnsaved() || time.Since(k.oldest) >= LongestHold)
}

func (k *Keeper) flush() {
	clear(k.sources)
	k.Gatherer.Flush()
}

// A change is what one bundle needs written, and the sources that wait for that.
type change struct {
	*Bundle
	messages        []*Exchange
	results, remove bool
	holds           []func(error)
}

// save writes every change in one batch, and then lets the sources go. Unless all is set, it only removes
// the bundles that are safe. A batch that fails is repeated as it is, before any other.
func (k *Keeper) save(ctx context.Context, all bool) error {
	k.io.Lock()
	defer k.io.Unlock()
	if k.writing == nil {
		k.Do(func() {
			bundles := k.closed
			if k.closed = nil; all {
				bundles = slices.Collect(maps.Keys(k.changed))
				clear(k.sources)
			}
			for _, b := range bundles {
				k.writing = append(k.writing, change{b, b.pending, b.sent, b.stale, b.holds})
				b.saved, b.stale, b.holds = b.saved && !b.stale || len(b.pending) > 0, false, nil
				b.dropPending()
				delete(k.changed, b)
			}
		})
		slices.SortFunc(k.writing, func(a, b change) int { return a.number - b.number })
	}
	var batch state.Batch
	for _, c := range k.writing {
		if c.remove {
			batch.Remove = append(batch.Remove, state.Removal{List: c.list, Through: math.MaxInt64})
		}
		addition := state.Addition{List: c.list}
		for messages := range slices.Chunk(c.messages, entryCount) {
			addition.Entries = append(addition.Entries, entry(messages, c.results))
		}
		batch.Append = append(batch.Append, addition)
	}
	if k.writing == nil {
		return nil
	}
	if err := k.store.Write(ctx, batch); err != nil {
		return fmt.Errorf("saving what it keeps: %w", err)
	}
	k.endWriting(nil)
	return nil
}

func (k *Keeper) endWriting(verdict error) {
	for _, c := range k.writing {
		releaseAll(c.holds, verdict)
	}
	k.writing = nil
}

func entry(messages []*Exchange, results bool) state.Entry {
	e, r := state.Entry{Count: len(messages)}, spool.Record{}
	if results {
		r.Note = resultNote
	}
	for _, ex := range messages {
		r.Payload, _ = ex.AppendBinary(r.Payload[:0])
		e.Data = spool.Append(e.Data, r)
	}
	return e
}

// finish is for when the engine has nothing else to do before it stops. It reports whether the keeper
// has sent anything on.
func (k *Keeper) finish(ctx context.Context) (sent bool) {
	if k.store == nil || k.FlushOnStop {
		k.Do(func() {
			before := k.dispatched
			k.flush()
			sent = k.dispatched > before
		})
	}
	if k.store != nil && !sent {
		k.scope.Report(k.Name, k.save(ctx, true))
	}
	return sent
}
