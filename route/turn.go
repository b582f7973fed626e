package route

import (
	"context"
	"sync"
	"sync/atomic"
)

// A line keeps messages in order through a sequence of steps. Each message in it has a turn.
//
// A message holds its place until it has to wait for a broker. Then it passes the step it is in,
// and the one behind it may go that far. A turn looks only at the one before it, which is enough,
// since that one is held back in the same way.
//
// A step that runs steps of its own, such as a choice or a call of a direct route, has an inner
// line. There the next message may follow step by step if it takes the same sequence. If it takes
// another, it waits until the one before it has queued its last send.
type line struct {
	mu    sync.Mutex
	last  *turn
	inner map[int]*line // by step

	joined   int
	barriers []barrier
	reopened chan struct{} // set while somebody waits at a barrier
	barred   atomic.Bool   // whether there are barriers, for a look without the lock
}

// A turn is one message's place in a line. A nil turn is that of a message with no order to keep.
type turn struct {
	line   *line
	number int // in order of joining

	// Only the message's own goroutine uses these.
	outer   *turn // its turn in the enclosing sequence
	step    int
	cleared int // it may enter the steps below this without asking

	// The line's mutex guards these.
	prev, next *turn
	steps      *Sequence
	passed     int           // it has passed the steps below this
	settled    bool          // it has queued the last send of its sequence
	ended      bool          // it has left the line
	wake       chan struct{} // set while it waits for the turn before it
	makeWay    func()        // called once, when it first passes a step or ends
}

// join puts t at the end of the line.
func (l *line) join(t *turn) *turn {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.joined++
	t.line, t.prev, t.number = l, l.last, l.joined
	if l.last != nil {
		l.last.next = t
	}
	l.last = t
	return t
}

// innerLine returns the line for the steps that the current step runs.
func (t *turn) innerLine() *line {
	if t == nil {
		return &line{}
	}
	l := t.line
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.inner[t.step] == nil {
		if l.inner == nil {
			l.inner = map[int]*line{}
		}
		l.inner[t.step] = &line{}
	}
	return l.inner[t.step]
}

// begin returns the turn to run s with: t itself if no sequence has it yet, else a new, inner one.
func (t *turn) begin(s *Sequence) *turn {
	if t == nil {
		return nil
	}
	if t.steps != nil {
		return t.innerLine().join(&turn{outer: t, steps: s})
	}
	t.line.mu.Lock()
	defer t.line.mu.Unlock()
	t.steps = s
	return t
}

// enter waits until the messages ahead have passed the given step, and none has failed in it.
func (t *turn) enter(ctx context.Context, step int) error {
	if t == nil {
		return nil
	}
	for t.step = step; ; {
		var wake <-chan struct{}
		if step >= t.cleared {
			wake = t.lookAhead()
		}
		if wake == nil && t.line.barred.Load() {
			wake = t.lookForBarrier()
		}
		if wake == nil {
			return nil
		}
		select {
		case <-wake:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// lookAhead finds how far t may go. If that is not far enough, it returns a channel to wait on.
func (t *turn) lookAhead() <-chan struct{} {
	t.line.mu.Lock()
	defer t.line.mu.Unlock()
	switch {
	case t.prev == nil || t.prev.settled:
		t.cleared = len(t.steps.steps)
	case t.prev.steps == t.steps:
		t.cleared = t.prev.passed
	}
	if t.step < t.cleared {
		return nil
	}
	t.wake = make(chan struct{})
	return t.wake
}

// awaitFront waits until the messages ahead have left the line, and reports whether there were any.
func (t *turn) awaitFront(ctx context.Context) (waited bool) {
	for ; t != nil && ctx.Err() == nil; waited = true {
		t.line.mu.Lock()
		if t.prev == nil {
			t.line.mu.Unlock()
			break
		}
		wake := make(chan struct{})
		t.wake = wake
		t.line.mu.Unlock()
		select {
		case <-wake:
		case <-ctx.Done():
		}
	}
	return waited
}

// hasPassed reports whether the next message has been let into the current step.
func (t *turn) hasPassed() bool {
	if t == nil {
		return false
	}
	t.line.mu.Lock()
	defer t.line.mu.Unlock()
	return t.passed > t.step
}

// pass lets the next message into the current step, and into the steps that enclose it. queued
// says that the current step has no more to send.
func (t *turn) pass(queued bool) {
	for ; t != nil; t = t.outer {
		t.line.mu.Lock()
		queued = queued && (t.steps == nil || t.step == len(t.steps.steps)-1)
		t.passed, t.settled = t.step+1, queued
		t.announceAndUnlock()
	}
}

// end takes t out of its line. Ending it twice is harmless.
func (t *turn) end() {
	if t == nil {
		return
	}
	t.line.mu.Lock()
	if t.ended {
		t.line.mu.Unlock()
		return
	}
	prev, next := t.prev, t.next
	if prev != nil {
		prev.next = next
	}
	if next != nil {
		next.prev = prev
		next.rouse()
	} else {
		t.line.last = prev
	}
	t.prev, t.next, t.ended = nil, nil, true
	t.rouse() // middleware can end the turn of a message that is still waiting in it
	t.announceAndUnlock()
}

func (t *turn) announceAndUnlock() {
	if t.next != nil {
		t.next.rouse()
	}
	makeWay := t.makeWay
	t.makeWay = nil
	t.line.mu.Unlock()
	if makeWay != nil {
		makeWay()
	}
}

func (t *turn) rouse() {
	if t.wake != nil {
		close(t.wake)
		t.wake = nil
	}
}
