package flow

import (
	"context"
	"slices"
	"sync"
)

// A Visit identifies the lanes of a message that is in a route, so that they can be restarted if that version of the
// route is retired. Lane is the lane that the message runs on, or nil if a caller waits for it. Source is the lane that
// will acknowledge the message, or nil. The two differ once the message has passed through a queue.
type Visit struct{ Lane, Source *Lane }

// Visits counts the messages that are in one version of a route.
type Visits struct {
	mu   sync.Mutex
	open []visits // a slice, since there are few and a map costs several times as much per message
	none Waiters
}

type visits struct {
	Visit
	count int
}

func (v *Visits) index(visit Visit) int {
	return slices.IndexFunc(v.open, func(each visits) bool { return each.Visit == visit })
}

// Enter records that a message has entered the version.
func (v *Visits) Enter(visit Visit) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if i := v.index(visit); i >= 0 {
		v.open[i].count++
	} else {
		v.open = append(v.open, visits{visit, 1})
	}
}

// Leave records that a message has left the version.
func (v *Visits) Leave(visit Visit) {
	v.mu.Lock()
	defer v.mu.Unlock()
	i := v.index(visit)
	if v.open[i].count--; v.open[i].count == 0 {
		if v.open = slices.Delete(v.open, i, i+1); len(v.open) == 0 {
			v.none.Wake()
		}
	}
}

// Open returns the distinct visits of the messages that are in the version.
func (v *Visits) Open() (all []Visit) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, each := range v.open {
		all = append(all, each.Visit)
	}
	return all
}

// Wait blocks until no message is in the version or ctx is done, and reports whether the version became empty.
func (v *Visits) Wait(ctx context.Context) bool {
	v.mu.Lock()
	if len(v.open) == 0 {
		v.mu.Unlock()
		return true
	}
	none := v.none.Join()
	v.mu.Unlock()
	select {
	case <-none:
		return true
	case <-ctx.Done():
		return false
	}
}
