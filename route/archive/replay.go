package archive

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state"
)

// ReplayedHeader is set on every replayed message. Its value is the store's name and the entry's number, as in
// audit/42.
const ReplayedHeader = "sakia_replayed"

// placeFormat is the stored format of a replay's checkpoint.
const placeFormat = "v1 %d"

// Replay is a source that delivers the selected entries in order, and ends when there are no more. It saves a
// checkpoint every second, and resumes from the checkpoint the next time that it runs.
type Replay struct {
	Store *Store
	Selection
	// Places stores the checkpoint, under Name.
	Places state.Store
	Name   string
	// Rate is the maximum number of messages per second. 0 means no limit.
	Rate float64
	// Sent, if set, is called as each message becomes safe. Done, if set, is called once all messages are safe.
	Sent, Done func()
	// To names the messages' destination, which sakia trace shows.
	To string
}

func (r *Replay) key() state.Key { return state.Key{Space: "replay", ID: r.Store.name + "/" + r.Name} }

func (r *Replay) subject() string { return "replay of store:" + r.Store.name }

// Place returns the checkpoint: the number of the last entry that is known to have been delivered.
func (r *Replay) Place(ctx context.Context) (after int64, err error) {
	data, err := r.Places.Get(ctx, r.key())
	if data != nil && err == nil {
		if _, err = fmt.Sscanf(string(data), placeFormat, &after); err != nil {
			err = errors.New("the replay's checkpoint is damaged, or from a later Sakia")
		}
	}
	return after, err
}

// MoveTo sets the checkpoint. With 0, the replay starts again from the beginning.
func (r *Replay) MoveTo(ctx context.Context, after int64) error {
	return r.Places.Write(ctx, state.Batch{Put: []state.Value{{Key: r.key(), Data: fmt.Appendf(nil, placeFormat, after)}}})
}

// Read implements [route.Source].
func (r *Replay) Read(ctx context.Context, in *route.Intake) (err error) {
	sel := r.Selection
	if sel.After, err = r.Place(ctx); err != nil {
		return err
	}
	head, err := r.Store.Head(ctx)
	if err != nil {
		return err
	}
	in.Ready()
	if sel.Unfit == nil {
		var misfits Misfits
		sel.Unfit = func(seq int64, err error) {
			misfits.Add(seq, route.Confidential(err))
			in.Advise(r.subject(), misfits.Err())
		}
	}
	p := &progress{now: in.Now}
	p.safe.Store(sel.After)
	lane := in.Lane(r.Store.name, "store:"+r.Store.name, route.DefaultInFlight)
	last, err := r.deliver(ctx, in, lane, sel, head.Last, p)
	lane.Close(in.Context())
	saving, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if err = errors.Join(err, r.save(saving, p)); err == nil && p.safe.Load() == last && r.Done != nil {
		r.Done()
	}
	return err
}

// deliver sends the selected entries up to the one numbered through. Without that limit, a replay into its own store
// might never end.
func (r *Replay) deliver(ctx context.Context, in *route.Intake, lane *route.Lane, sel Selection, through int64, p *progress) (last int64, err error) {
	last = sel.After
	due, saved := time.Now(), time.Now()
	save := func() error {
		if time.Since(saved) < time.Second {
			return nil
		}
		saved = time.Now()
		return r.save(ctx, p)
	}
	for e, err := range r.Store.Query(ctx, sel) {
		if err != nil {
			return last, err
		} else if e.Seq > through {
			break
		}
		if r.Rate > 0 { // do not make up for lost time with a burst
			if lagging := time.Now().Add(-20 * time.Millisecond); due.Before(lagging) {
				due = lagging
			}
			due = due.Add(time.Duration(float64(time.Second) / r.Rate))
			_ = backoff.Sleep(ctx, time.Until(due))
		}
		ex := e.Message
		sent := trail.Record{Outcome: trail.Replayed, Position: e.Position(), Keys: trail.EntryKey(r.Store.name, e.Seq), Replay: fmt.Sprint(r.Store.name, "/", e.Seq), To: r.To}
		ex.Origin.Position = sent.Replay
		ex.Headers.Set(ReplayedHeader, ex.Origin.Position)
		if err := route.Internal(private.Key).Replay(in, ex, e.steering); err != nil {
			in.Advise(r.subject()+": dead letters", fmt.Errorf("entry %d is replayed without its source's headers: %w", e.Seq, err))
		}
		if err := errors.Join(lane.Deliver(ctx, ex, func() { r.acknowledge(p, e.Seq, sent) }), save()); err != nil {
			return last, err
		}
		last = e.Seq
	}
	// Wait before the lane is closed, since closing it would abandon a message that is being retried.
	for p.safe.Load() != last && err == nil {
		err = errors.Join(backoff.Sleep(ctx, 10*time.Millisecond), save())
	}
	return last, err
}

// progress tracks how far one call to Read has got.
type progress struct {
	now  func() time.Time
	safe atomic.Int64

	mu sync.Mutex
	// sent lists the entries that have become safe since the last checkpoint. If a replayed message returns to the
	// store, the store discards it as a duplicate, so these records are the only evidence of the replay.
	sent []trail.Record
}

func (r *Replay) acknowledge(p *progress, seq int64, sent trail.Record) {
	sent.Time = p.now().UnixMicro()
	p.mu.Lock()
	p.sent = append(p.sent, sent)
	p.mu.Unlock()
	if p.safe.Store(seq); r.Sent != nil {
		r.Sent()
	}
}

func (r *Replay) save(ctx context.Context, p *progress) error {
	place := p.safe.Load()
	p.mu.Lock()
	sent := p.sent
	p.sent = nil
	p.mu.Unlock()
	if err := (internalAPI{r.Store}).Replays().Add(ctx, p.now(), sent); err != nil {
		return err
	}
	return r.MoveTo(ctx, place)
}
