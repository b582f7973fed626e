package flow

import (
	"context"
	"sync"
)

// A Relay takes messages through a line with as few goroutines as it can: one runs message after
// message, and hands over to a new one only when its message waits for a broker.
type Relay[M any] struct {
	Line   *Line
	Window *Window
	// Next returns a message and its size, or false if there is none. It is never called twice at once.
	Next func() (m M, size int, ok bool)
	// Work takes a message through its steps. It is called after the context has ended too, so that it can
	// account for the message.
	Work func(M, *Turn)

	running sync.WaitGroup
}

// Run returns when Next has no message, or another goroutine has taken over.
func (r *Relay[M]) Run(ctx context.Context) {
	for relieved := false; !relieved; {
		m, size, ok := r.Next()
		if !ok {
			return
		}
		admitted, working := r.Window.Admit(ctx, nil, size) == nil, true
		t := r.Line.Join(func() {
			if relieved = working; relieved {
				r.running.Go(func() { r.Run(ctx) })
			}
		})
		r.Work(m, t)
		working = false
		t.End()
		if admitted {
			r.Window.Leave(size)
		}
	}
}

// Wait waits for the goroutines that have taken over.
func (r *Relay[M]) Wait() { r.running.Wait() }
