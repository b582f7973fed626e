package flow

import (
	"cmp"
	"context"
	"sync"

	"github.com/sakia-go/sakia/route/internal/errs"
)

// An Inlet lets the goroutine that routes a lane's messages take them from their source, which saves a hand-over for
// each. The source's own goroutine only waits meanwhile, so it can leave a step that hangs.
type Inlet[M comparable] struct {
	lane    *Lane
	feeds   chan *feed[M]
	current *feed[M]
}

type feed[M comparable] struct {
	ended chan error

	mu   sync.Mutex
	next func() (M, error) // nil once the source has left
}

// Open must be called first.
func (in *Inlet[M]) Open(l *Lane) { in.lane, in.feeds = l, make(chan *feed[M]) }

// Feed has next called until it returns no message, and then returns its error. It returns sooner if ctx ends or
// the lane is abandoned, which next must heed too. next is not running when Feed returns, and is not called again.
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

// Next is that of a [Relay]. It waits for a message, and returns false once the lane's work has ended.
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
