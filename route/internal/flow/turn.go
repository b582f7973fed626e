// Package flow keeps the messages of a [Lane] in order and within the in-flight limit while many are being processed,
// and tracks the work that their acknowledgements wait for. It never looks at a message's content.
//
// A [Line] orders messages through the steps, and a [Turn] is one message's position in it. A [Window] enforces the
// in-flight limit. A [Relay] runs the goroutines. A [Receipt] counts the holds on a message, and a [Ring] acknowledges
// messages in order.
package flow

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sakia-go/sakia/route/internal/timelimit"
)

// A Line keeps messages in order through a sequence of steps. Each message in the line has a [Turn].
//
// Messages run one at a time until one has to wait for a broker. That message then passes its current step, which lets
// the next message run up to and including that step. For example, with the steps A, send and B, message 2 may run A
// and queue its send as soon as message 1 has queued its own, but may not enter B before message 1 has finished. A turn
// checks only the turn directly before it. That is enough, because the same rule restrains that turn too.
//
// A step that runs nested steps, such as a choice or a call of a direct route, has an inner line. There the next
// message may follow step by step if it runs the same sequence. If it runs a different sequence, it waits until the
// message before it has queued its last send.
type Line struct {
	mu    sync.Mutex
	last  *Turn
	inner map[int]*Line // by step

	joined   int
	barriers []barrier
	reopened Waiters     // goroutines that wait at a barrier
	barred   atomic.Bool // whether there are barriers; can be read without the lock
}

// A Turn is one message's position in a [Line]. It records how far the message has advanced, so that the next message
// knows how far it may follow. A message that need not be kept in order has a nil turn.
type Turn struct {
	line   *Line
	number int   // in order of joining
	owner  owner // nil for an inner turn
	whole  *Turn // the message's outermost turn, or nil if this is the outermost

	// Only the message's own goroutine uses these.
	outer   *Turn // the message's turn in the enclosing sequence
	step    int
	cleared int // steps below this index may be entered without checking prev

	// The line's mutex guards these.
	prev, next *Turn
	steps      *Steps
	passed     int     // the next message may enter the steps below this index
	settled    bool    // the message has queued the last send of its sequence
	ended      bool    // the turn has left the line
	waiting    Waiters // woken when prev advances or leaves
	madeWay    bool
}

// An owner is notified once, when its turn first passes a step or ends. The next message can then be started.
type owner interface{ makeWay() }

type closer chan struct{}

func (c closer) makeWay() { close(c) }

// Steps identifies a sequence of steps. Two turns run the same sequence if they point to the same Steps.
type Steps struct{ Count int }

// Join returns a turn at the end of the line. passed is closed when it first passes a step or ends.
func (l *Line) Join(passed chan struct{}) *Turn { return l.join(&Turn{owner: closer(passed)}) }

func (l *Line) owners() (all []owner) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for t := l.last; t != nil; t = t.prev {
		all = append(all, t.owner)
	}
	return all
}

func (l *Line) join(t *Turn) *Turn {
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

// InnerLine returns the line for the steps that are nested in the current step.
func (t *Turn) InnerLine() *Line {
	if t == nil {
		return &Line{}
	}
	l := t.line
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.inner[t.step] == nil {
		if l.inner == nil {
			l.inner = map[int]*Line{}
		}
		l.inner[t.step] = &Line{}
	}
	return l.inner[t.step]
}

// Begin returns the turn with which to run the sequence s. That is t itself if t is not running a sequence yet, and
// otherwise a new turn in the inner line.
func (t *Turn) Begin(s *Steps) *Turn {
	if t == nil {
		return nil
	}
	if t.steps != nil {
		return t.InnerLine().join(&Turn{outer: t, whole: t.outermost(), steps: s})
	}
	t.line.mu.Lock()
	defer t.line.mu.Unlock()
	t.steps = s
	return t
}

func (t *Turn) outermost() *Turn {
	if t != nil && t.whole != nil {
		return t.whole
	}
	return t
}

// Enter waits until the messages ahead have passed the given step, and none of them is retrying it. The wait does not
// count against a time limit that middleware has set, unless the message ahead is another part of the same message.
func (t *Turn) Enter(ctx context.Context, step int) error {
	if t == nil {
		return nil
	}
	for t.step = step; ; {
		var wake <-chan struct{}
		var ahead *Turn
		if step >= t.cleared {
			wake, ahead = t.lookAhead()
		}
		if wake == nil && t.line.barred.Load() {
			wake, ahead = t.lookForBarrier()
		}
		if wake == nil {
			return nil
		} else if err := t.waitFor(ctx, ahead, wake); err != nil {
			return err
		}
	}
}

// EnterLast calls [Turn.Enter] for the last step of t's sequence. If t has not begun a sequence, it waits until the
// message ahead has finished or queued its last send.
func (t *Turn) EnterLast(ctx context.Context) error {
	if t == nil {
		return nil
	} else if t.steps == nil {
		t.Begin(&Steps{Count: 1})
	}
	return t.Enter(ctx, t.steps.Count-1)
}

func (t *Turn) waitFor(ctx context.Context, ahead *Turn, wake <-chan struct{}) error {
	if ahead.outermost() != t.outermost() {
		defer timelimit.Pause(ctx)()
	}
	select {
	case <-wake:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// lookAhead updates how far t may advance. If t may not enter its current step yet, it returns a channel to wait on and
// the turn that is in the way.
func (t *Turn) lookAhead() (<-chan struct{}, *Turn) {
	t.line.mu.Lock()
	defer t.line.mu.Unlock()
	switch {
	case t.prev == nil || t.prev.settled:
		t.cleared = t.steps.Count
	case t.prev.steps == t.steps:
		t.cleared = t.prev.passed
	}
	if t.step < t.cleared {
		return nil, nil
	}
	return t.waiting.Join(), t.prev
}

// AwaitFront waits until the messages ahead have left the line, and reports whether there were any.
func (t *Turn) AwaitFront(ctx context.Context) (waited bool) {
	for ; t != nil && ctx.Err() == nil; waited = true {
		t.line.mu.Lock()
		if t.prev == nil {
			t.line.mu.Unlock()
			break
		}
		wake, ahead := t.waiting.Join(), t.prev
		t.line.mu.Unlock()
		_ = t.waitFor(ctx, ahead, wake) // the loop condition checks ctx
	}
	return waited
}

// HasPassed reports whether the next message has been allowed into the current step.
func (t *Turn) HasPassed() bool {
	if t == nil {
		return false
	}
	t.line.mu.Lock()
	defer t.line.mu.Unlock()
	return t.passed > t.step
}

// Pass allows the next message into the current step, and into the steps that enclose it. queued means that the current
// step has nothing more to send.
func (t *Turn) Pass(queued bool) {
	for ; t != nil; t = t.outer {
		t.line.mu.Lock()
		queued = queued && (t.steps == nil || t.step == t.steps.Count-1)
		t.passed, t.settled = t.step+1, queued
		t.announceAndUnlock()
	}
}

// End takes t out of its line. Ending it twice is harmless.
func (t *Turn) End() {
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
		next.waiting.Wake()
	} else {
		t.line.last = prev
	}
	t.prev, t.next, t.ended = nil, nil, true
	t.waiting.Wake() // middleware can end the turn of a message that is still waiting in it
	t.announceAndUnlock()
}

func (t *Turn) announceAndUnlock() {
	if t.next != nil {
		t.next.waiting.Wake()
	}
	first := !t.madeWay
	t.madeWay = true
	t.line.mu.Unlock()
	if first && t.owner != nil {
		t.owner.makeWay()
	}
}

// A barrier closes a step to the messages behind a message that has failed in that step. The failed message let them in
// when it queued its send, so without a barrier they would overtake it while it waits for its next attempt.
type barrier struct {
	owner *Turn
	step  int
}

// Bar closes the current step, and the steps that enclose it, to later messages until reopen is called.
func (t *Turn) Bar() (reopen func()) {
	for each := t; each != nil; each = each.outer {
		each.line.changeBarriers(func(all []barrier) []barrier { return append(all, barrier{each, each.step}) })
	}
	return func() {
		for each := t; each != nil; each = each.outer {
			each.line.changeBarriers(func(all []barrier) []barrier {
				i := slices.IndexFunc(all, func(b barrier) bool { return b.owner == each })
				return slices.Delete(all, i, i+1)
			})
		}
	}
}

func (l *Line) changeBarriers(change func([]barrier) []barrier) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.barriers = change(l.barriers)
	l.barred.Store(len(l.barriers) > 0)
	l.reopened.Wake()
}

// lookForBarrier returns a channel to wait on if a message ahead has closed the current step.
func (t *Turn) lookForBarrier() (<-chan struct{}, *Turn) {
	l := t.line
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.IndexFunc(l.barriers, func(b barrier) bool { return b.step == t.step && b.owner.number < t.number })
	if i < 0 {
		return nil, nil
	}
	return l.reopened.Join(), l.barriers[i].owner
}
