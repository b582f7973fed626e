package flow

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// A Visit is where a message in a route has come from. Its lane is nil if a caller waits for it. Source is the lane that waits
// to acknowledge it, which is another if it has been through a queue, or nil.
type Visit struct{ Lane, Source *Lane }

// Visits counts the messages that are in one version of a route.
type Visits struct {
	mu     sync.Mutex
	counts map[Visit]int
	none   Waiters
}

// Enter counts a message in.
func (v *Visits) Enter(visit Visit) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.counts == nil {
		v.counts = map[Visit]int{}
	}
	v.counts[visit]++
}

// Leave counts one out.
func (v *Visits) Leave(visit Visit) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.counts[visit]--; v.counts[visit] == 0 {
		if delete(v.counts, visit); len(v.counts) == 0 {
			v.none.Wake()
		}
	}
}

// Open returns those of the messages that are in the version.
func (v *Visits) Open() []Visit {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Collect(maps.Keys(v.counts))
}

// Wait reports whether the version was empty before ctx ended.
func (v *Visits) Wait(ctx context.Context) bool {
	v.mu.Lock()
	if len(v.counts) == 0 {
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
