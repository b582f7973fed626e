package flow

import (
	"context"
	"slices"
	"sync"
)

// A Visit is where a message in a route has come from. Its lane is nil if a caller waits for it. Source is the lane that waits
// to acknowledge it, which is another if it has been through a queue, or nil.
type Visit struct{ Lane, Source *Lane }

// Visits counts the messages that are in one version of a route.
type Visits struct {
	mu   sync.Mutex
	open []visits // there are few, and a map would cost each message several times as much
	none Waiters
}

type visits struct {
	Visit
	count int
}

func (v *Visits) index(visit Visit) int {
	return slices.IndexFunc(v.open, func(each visits) bool { return each.Visit == visit })
}

// Enter counts a message in.
func (v *Visits) Enter(visit Visit) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if i := v.index(visit); i >= 0 {
		v.open[i].count++
	} else {
		v.open = append(v.open, visits{visit, 1})
	}
}

// Leave counts one out.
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

// Open returns those of the messages that are in the version.
func (v *Visits) Open() (all []Visit) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, each := range v.open {
		all = append(all, each.Visit)
	}
	return all
}

// Wait reports whether the version was empty before ctx ended.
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
