package flow

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/sakia-go/sakia/internal/batcher"
)

// A Relay takes messages through a line with as few goroutines as it can. One runs message after message, and hands
// over to another only when its message waits for a broker and has more steps to take. For a last send none waits.
type Relay[M any] struct {
	// Context is that of the messages' work.
	Context context.Context
	Line    *Line
	// Whole is set if the messages are parts of one. It is the turn of that, or any new one.
	Whole *Turn
	// Window is nil if Next bounds the messages itself.
	Window *Window
	// Next returns a message and its size, or false if there is none. It is never called twice at once.
	Next func() (m M, size int, ok bool)
	// Work takes a message through its steps. It may return with the last send unanswered, and then answer must be
	// called later. It is called after the context has ended too, so that it can account for the message.
	Work func(m M, t *Turn, answer func(error)) (Unanswered, error)
	// Done, if set, gets each message's result, while that still has its turn. After an answer that is no error, it
	// keeps the other answers waiting.
	Done func(M, error)

	running  sync.WaitGroup
	watch    sync.Once
	unwatch  func() bool
	answered batcher.Queue[*flight[M]]
}

// Unanswered is a message whose last send is queued.
type Unanswered interface {
	// Turn returns its turn at that send.
	Turn() *Turn
	// Resume takes the broker's answer, and returns the message's result. It may wait only after an error.
	Resume(error) error
}

// A flight is one message in a relay.
type flight[M any] struct {
	Turn
	relay    *Relay[M]
	message  M
	size     int
	admitted bool
	// working is set while the relay's goroutine is in the message's steps, and relieved once another has taken over.
	working, relieved bool

	unanswered Unanswered
	err        error
	hasAnswer  atomic.Bool
	// arrivals counts the answer and the return of Work. Either may come first, and the second resumes the message.
	arrivals atomic.Int32
}

// Run returns when Next has no message, or another goroutine has taken over.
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

// Wait waits for the messages that Run has left unfinished. The relay is not used afterwards.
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

// growStack gives a new goroutine the stack that steps need. Growing it later, with their frames on it, takes a tenth of
// a message's time.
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

// arrive may be called by a sink that has others to answer, so the message goes on elsewhere.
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
	// A broker that hangs gives no answer. A message that joins the line after this never gets as far as a send.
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
