package flow

import "slices"

// A barrier closes a step to the messages behind one that has failed in it. That message had let them
// in when it queued its send, and they would overtake it while it waits for its next try.
type barrier struct {
	owner *Turn
	step  int
}

// Bar closes the current step, and those that enclose it, until reopen is called.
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
	if l.reopened != nil {
		close(l.reopened)
		l.reopened = nil
	}
}

// lookForBarrier returns a channel to wait on if a message ahead has closed the current step.
func (t *Turn) lookForBarrier() <-chan struct{} {
	l := t.line
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.ContainsFunc(l.barriers, func(b barrier) bool { return b.step == t.step && b.owner.number < t.number }) {
		return nil
	}
	if l.reopened == nil {
		l.reopened = make(chan struct{})
	}
	return l.reopened
}
