package flow

import (
	"cmp"
	"context"
	"sync"

	"github.com/sakia-go/sakia/route/internal/errs"
)

// An Inlet lets the goroutine that routes a lane's messages fetch them directly from the source, which avoids a
// goroutine switch for each message. Meanwhile the source's own goroutine only waits in [Inlet.Feed], so it can still
// return when a step hangs.
type Inlet[M comparable] struct {
	lane    *Lane
	feeds   chan *feed[M]
	current *feed[M]
}

// A feed is one call of [Inlet.Feed].
type feed[M comparable] struct {
	ended chan error

	mu   sync.Mutex
	next func() (M, error) // nil once Feed has returned early
}

// Open attaches the inlet to a lane. It must be called before the other methods.
func (in *Inlet[M]) Open(l *Lane) { in.lane, in.feeds = l, make(chan *feed[M]) }

// Feed lets the routing goroutine call next repeatedly. When next returns no message, Feed returns next's error. It
// returns earlier if ctx is done or the lane is abandoned, and next must return in those cases too. Once Feed has
// returned, next is not running and is not called again.
func (in *Inlet[M]) Feed(ctx context.Context, next func() (M, error)) error {
	f := &feed[M]{next: next, ended: make(chan error, 1)}
	for feeds := in.feeds; ; feeds = nil {
		select {
		case feeds <- f:
			continue
		case err := <-f.ended:
			return err
		case <-ctx.Done():
		case <-in.lane.Work.Done():
		}
		f.mu.Lock()
		f.next = nil
		f.mu.Unlock()
		return cmp.Or(ctx.Err(), errs.ErrAbandoned)
	}
}

// Next implements [Relay.Next]. It waits for a message, and returns false once the lane is abandoned.
func (in *Inlet[M]) Next() (m M, _ int, ok bool) {
	for ; ; in.current = nil {
		if in.current == nil {
			select {
			case in.current = <-in.feeds:
			case <-in.lane.Work.Done():
				return m, 0, false
			}
		}
		in.lane.Progress.Taken()
		var none M
		m, err := in.current.take()
		if m != none {
			return m, 0, true
		}
		in.lane.Progress.Taken()
		in.current.ended <- err
	}
}

func (f *feed[M]) take() (m M, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer errs.CatchPanic(&err)
	if f.next == nil {
		return m, nil
	}
	return f.next()
}
