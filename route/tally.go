package route

import (
	"context"
	"sync"
)

// A tally counts unfinished work. Unlike a WaitGroup, it can be waited for with a context.
type tally struct {
	mu    sync.Mutex
	count int
	none  chan struct{} // set while somebody waits
}

func (t *tally) begin() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.count++
}

func (t *tally) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.count--; t.count == 0 && t.none != nil {
		close(t.none)
		t.none = nil
	}
}

func (t *tally) idle() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.count == 0
}

// wait reports whether the count fell to zero before ctx ended.
func (t *tally) wait(ctx context.Context) bool {
	t.mu.Lock()
	if t.count == 0 {
		t.mu.Unlock()
		return true
	}
	if t.none == nil {
		t.none = make(chan struct{})
	}
	none := t.none
	t.mu.Unlock()
	select {
	case <-none:
		return true
	case <-ctx.Done():
		return false
	}
}
