package flow

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/sakia-go/sakia/internal/batcher"
)

// A Relay runs messages through a [Line] with as few goroutines as possible. One goroutine processes message after
// message. A new goroutine takes over only when the current message must wait for a broker and still has steps to run.
// No goroutine waits for the result of a message's last send.
type Relay[M any] struct {
	// Context is the context in which the messages are processed.
	Context context.Context
	Line    *Line
	// Whole is set if the messages are parts of one message, as in a split. It is that message's turn, or a new Turn if
	// the message has none.
	Whole *Turn
	// Window limits the messages in flight. It is nil if Next enforces the limit itself.
	Window *Window
	// Next returns a message and its size, or false if there is none. It is never called concurrently.
	Next func() (m M, size int, ok bool)
	// Work runs a message through its steps. It may return an [Unanswered] while the last send still awaits its
	// acknowledgement, and answer must then be called later with the result. Work is called even after Context is done,
	// so that it can account for the message.
	Work func(m M, t *Turn, answer func(error)) (Unanswered, error)
	// Done, if set, receives each message's result while the message still has its turn. Successful last sends are
	// completed one after another, so a Done that blocks for one delays the others.
	Done func(M, error)

	running  sync.WaitGroup
	watch    sync.Once
	unwatch  func() bool
	answered batcher.Queue[*flight[M]]
}

// Unanswered is a message whose last send is queued and not yet acknowledged by the broker.
type Unanswered interface {
	// Turn returns the message's turn at that send.
	Turn() *Turn
	// Resume finishes the message with the result of the send, and returns the message's own result. It may block only
	// if the send failed.
	Resume(error) error
}

// A flight is the state of one message that is in flight in a relay.
type flight[M any] struct {
	Turn
	relay    *Relay[M]
	message  M
	size     int
	admitted bool
	// working is set while the relay's goroutine runs this message's steps. relieved is set once a new goroutine has
	// taken over the later messages.
	working, relieved bool

	unanswered Unanswered
	err        error
	hasAnswer  atomic.Bool
	// arrivals counts two events: the send's result arrives, and Work returns. They can happen in either order, and the
	// second resumes the message.
	arrivals atomic.Int32
}

// Run processes messages until Next has no more or another goroutine has taken over.
func (r *Relay[M]) Run() {
	for relieved := false; !relieved; {
		m, size, ok := r.Next()
		if !ok {
			return
		}
		f := &flight[M]{relay: r, message: m, size: size, working: true}
		f.owner, f.whole, f.admitted = f, r.Whole.outermost(), r.Window != nil && r.Window.Admit(r.Context, nil, size) == nil
		unanswered, err := r.Work(m, r.Line.join(&f.Turn), f.answer)
		if f.working, relieved = false, f.relieved; unanswered == nil {
			f.end(err)
			continue
		}
		r.watch.Do(r.awaitAnswers)
		r.running.Add(1)
		f.unanswered = unanswered
		unanswered.Turn().Pass(true)
		f.arrive()
	}
}

// Wait waits for the messages that were unfinished when Run returned. The relay must not be used afterwards.
func (r *Relay[M]) Wait() {
	if r.running.Wait(); r.unwatch != nil {
		r.unwatch()
	}
}

func (f *flight[M]) makeWay() {
	if f.relieved = f.working; f.relieved {
		f.relay.running.Go(func() { growStack(0); f.relay.Run() })
	}
}

// growStack grows a new goroutine's stack to the size that steps need. Growing it later, when the steps' frames must be
// copied, costs a tenth of a message's processing time.
//
//go:noinline
func growStack(i int) byte {
	var room [4 << 10]byte
	return room[i]
}

func (f *flight[M]) answer(err error) {
	if !f.hasAnswer.Swap(true) {
		f.err = err
		f.arrive()
	}
}

// arrive counts one of the two arrivals. The caller may be a sink that has other results to deliver, so the message is
// resumed on another goroutine.
func (f *flight[M]) arrive() {
	switch {
	case f.arrivals.Add(1) < 2:
	case f.err == nil:
		f.relay.answered.Add(f, 0)
	default:
		go f.resume()
	}
}

func (r *Relay[M]) awaitAnswers() {
	r.answered.Send = func(all []*flight[M]) {
		for _, f := range all {
			f.resume()
		}
	}
	// A broker that hangs never responds, so fail the outstanding sends when the context is done. A message that joins
	// the line after that never reaches a send.
	r.unwatch = context.AfterFunc(r.Context, func() {
		for _, owner := range r.Line.owners() {
			if f, ok := owner.(*flight[M]); ok && f.relay == r { // the splits of several messages share a line
				f.answer(r.Context.Err())
			}
		}
	})
}

func (f *flight[M]) resume() {
	defer f.relay.running.Done()
	err := f.unanswered.Resume(f.err)
	for t := f.unanswered.Turn(); t != &f.Turn; t = t.outer {
		t.End()
	}
	f.end(err)
}

func (f *flight[M]) end(err error) {
	if f.relay.Done != nil {
		f.relay.Done(f.message, err)
	}
	if f.End(); f.admitted {
		f.relay.Window.Leave(f.size)
	}
}
