package route

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route/state"
)

const (
	// DefaultSpoolSize is the usual cap on a spool, in bytes.
	DefaultSpoolSize = 10 << 30
	// An entry leaves the spool whole, so its size bounds the repeats after a stop.
	entryBytes, entryCount = 256 << 10, 256
	// unwrittenBytes bounds what waits in memory for the next commit.
	unwrittenBytes = 4 << 20
)

// SpoolConfig describes a [Spool].
type SpoolConfig struct {
	// Name finds the spool again after a restart, and in the other instances.
	Name string
	// MaxBytes caps what waits in the spool, over all instances.
	MaxBytes int64
	// Drop gives an exchange up if the spool is at its cap or cannot be written. Otherwise
	// [Spool.Put] waits, and the source with it.
	Drop bool
	// Steps is what each exchange goes through, and OnError handles their failures. An exchange
	// whose failure stands is set aside.
	Steps   Processor
	OnError ErrorHandler

	// Found is told of exchanges that this process has taken over from another. For each of those,
	// and for each that is put, one of the next two is called, unless the engine stops first.
	Found func(n int)
	// Finished gets the result of the steps. The exchange is nil if it could not be read, which is
	// an error, or if another instance has taken it over.
	Finished func(ex *Exchange, err error)
	// Dropped is told of exchanges that were never written. The cause is nil if they were abandoned.
	Dropped func(n int, cause error)
}

// SpoolStatus is the extent of a spool, over all instances, as of the last second or so.
type SpoolStatus struct {
	Name     string `json:"name"`
	Waiting  int64  `json:"waiting"`
	Bytes    int64  `json:"bytes"`
	MaxBytes int64  `json:"max_bytes"`
	SetAside int64  `json:"set_aside"`
}

// Spool is a [Queue] in the state layer: what has been put survives the process. Exchanges that
// arrive during one commit share the next. Each instance sends what it has written itself, and
// takes over what an instance that is gone has left.
type Spool struct {
	SpoolConfig
	scope *Scope
	store state.Store
	own   *part
	// access makes a call of the store and the counts that follow from it one step.
	access chan struct{}
	put    signal
	// reading, if set, gives the context in which this instance may send the spool, or nil.
	reading func(context.Context) (context.Context, context.CancelFunc)

	mu             sync.Mutex
	unwritten      commit
	scratch        []byte
	lanes          int64 // the engine's count of opened lanes at the last put
	parts          map[string]*part
	size           int64 // of what is in the store, or on its way there
	waiting, aside int64
	writing        int64     // bytes that have been put and not yet written
	refusal        error     // why the last write failed, under Drop
	refuseUntil    time.Time // until when it stands
	room           chan struct{}
	surveyed       bool
	progress       time.Time
	busy, quit     bool
}

// A commit is entries that are written together, and the sources that wait for them.
type commit struct {
	entries     []state.Entry
	holds       []func(error)
	size, count int
}

// NewSpool returns a spool that sends its exchanges in this scope.
func (s *Scope) NewSpool(c SpoolConfig) (*Spool, error) {
	store, err := s.State()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(s.engine.spools, func(other *Spool) bool { return other.Name == c.Name }) {
		return nil, fmt.Errorf("another step has the spool %s too; give each an ID", c.Name)
	}
	sp := &Spool{SpoolConfig: c, scope: s, store: store, own: newPart(spool.NewPart(c.Name)), access: make(chan struct{}, 1), put: newSignal(), lanes: -1}
	sp.parts = map[string]*part{sp.own.Part: sp.own}
	s.engine.spools = append(s.engine.spools, sp)
	return sp, nil
}

// Spool returns a spool with the defaults, for a step that needs its exchanges to wait on disk. They
// go through steps under the route's error handler.
func (s *Scope) Spool(name string, steps Processor) (*Spool, error) {
	job, scope := s.later(steps)
	return scope.NewSpool(SpoolConfig{
		Name: name, MaxBytes: DefaultSpoolSize, Steps: job.Steps, OnError: job.OnError,
		Found: func(int) {}, Finished: func(*Exchange, error) {}, Dropped: func(int, error) {},
	})
}

// Put adds ex, and holds its source's acknowledgement until it is on disk. It waits only while the
// spool is full, and fails only if ctx ends meanwhile.
func (sp *Spool) Put(ctx context.Context, ex *Exchange) error {
	sp.mu.Lock()
	for {
		full := sp.fullness()
		if full == nil && sp.unwritten.size < unwrittenBytes {
			break
		}
		if full != nil && sp.Drop {
			sp.mu.Unlock()
			sp.Dropped(1, full)
			return nil
		}
		if sp.room == nil {
			sp.room = make(chan struct{})
		}
		room := sp.room
		sp.mu.Unlock()
		select {
		case <-room:
		case <-ctx.Done():
			sp.Dropped(1, nil)
			return ctx.Err()
		}
		sp.mu.Lock()
	}
	defer sp.mu.Unlock()
	// A lane that has just opened may have been another instance's, whose exchanges must go first.
	lanes := sp.scope.engine.lanes.Load()
	sp.scratch, _ = ex.AppendBinary(sp.scratch[:0])
	size := int64(sp.unwritten.add(spool.Record{Fence: lanes != sp.lanes, Payload: sp.scratch}, ex.Hold()))
	sp.size, sp.writing = sp.size+size, sp.writing+size
	if sp.lanes = lanes; cap(sp.scratch) > entryBytes {
		sp.scratch = nil
	}
	sp.changed()
	sp.put.raise()
	return nil
}

// fullness returns why the spool takes nothing now, or nil.
func (sp *Spool) fullness() error {
	switch {
	case sp.size >= sp.MaxBytes:
		return fmt.Errorf("the spool is at its cap of %d bytes", sp.MaxBytes)
	case sp.refusal != nil && time.Now().Before(sp.refuseUntil):
		return sp.refusal
	}
	return nil
}

// add returns the bytes that r takes.
func (c *commit) add(r spool.Record, release func(error)) int {
	if n := len(c.entries); n == 0 || len(c.entries[n-1].Data) >= entryBytes || c.entries[n-1].Count >= entryCount {
		c.entries = append(c.entries, state.Entry{})
	}
	e := &c.entries[len(c.entries)-1]
	before := len(e.Data)
	e.Data, e.Count = spool.Append(e.Data, r), e.Count+1
	c.holds, c.count, c.size = append(c.holds, release), c.count+1, c.size+len(e.Data)-before
	return len(e.Data) - before
}

// write commits what has been put, until ctx ends.
func (sp *Spool) write(ctx context.Context) {
	for running := true; running; {
		running = sp.put.wait(ctx)
		sp.mu.Lock()
		c := sp.unwritten
		sp.unwritten = commit{}
		sp.changed()
		sp.mu.Unlock()
		if c.count == 0 {
			continue
		}
		err := sp.commit(ctx, c)
		var verdict error
		if err != nil && ctx.Err() != nil {
			verdict, err = errAbandoned, nil
		}
		if err != nil || verdict != nil {
			sp.Dropped(c.count, err)
			sp.update(func() { sp.writing, sp.size, sp.lanes = sp.writing-int64(c.size), sp.size-int64(c.size), -1 })
		}
		releaseAll(c.holds, verdict)
	}
}

// commit writes c. Unless the spool may drop it, that is tried until it succeeds or ctx ends.
func (sp *Spool) commit(ctx context.Context, c commit) error {
	const subject = "spool: writing"
	var delay backoff.Delay
	for tries, start := 1, time.Now(); ; tries++ {
		err := sp.exclusively(ctx, func() error {
			err := sp.store.Write(ctx, state.Batch{Append: []state.Addition{{List: sp.own.List, Entries: c.entries}}})
			if err == nil {
				sp.update(func() {
					sp.writing, sp.waiting, sp.own.owed = sp.writing-int64(c.size), sp.waiting+int64(c.count), sp.own.owed+c.count
				})
				sp.own.grown.raise()
			}
			return err
		})
		switch {
		case err == nil && tries > 1:
			sp.scope.clear(subject, true)
			return nil
		case err == nil || ctx.Err() != nil:
			return err
		case !sp.Drop:
			sp.scope.report(subject, fmt.Errorf("the source is held: %w", err), false)
		case tries > 1 || time.Since(start) > time.Second: // one quick failure may be just a lost connection
			// The main flow has waited for this failure. It is spared the next for much longer.
			sp.update(func() { sp.refusal, sp.refuseUntil = err, time.Now().Add(10*time.Since(start)) })
			return err
		}
		if err := delay.Wait(ctx); err != nil {
			return err
		}
	}
}

func (sp *Spool) exclusively(ctx context.Context, call func() error) error {
	select {
	case sp.access <- struct{}{}:
		defer func() { <-sp.access }()
		return call()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (sp *Spool) update(change func()) {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	change()
	sp.changed()
}

// changed wakes those who wait for room, and keeps the engine from stopping while there is work.
func (sp *Spool) changed() {
	if sp.room != nil && sp.unwritten.size < unwrittenBytes && (sp.size < sp.MaxBytes || sp.Drop) {
		close(sp.room)
		sp.room = nil
	}
	unsent := !sp.surveyed
	for _, p := range sp.parts {
		unsent = unsent || p.owed > 0
	}
	switch busy := sp.writing > 0 || unsent && !sp.quit; {
	case busy && !sp.busy:
		sp.busy, sp.progress = true, time.Now()
		sp.scope.engine.activity.begin()
	case !busy && sp.busy:
		sp.busy = false
		sp.scope.engine.activity.end()
	}
}

// Status returns the extent of the spool.
func (sp *Spool) Status() SpoolStatus {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	return SpoolStatus{Name: sp.Name, Waiting: max(sp.waiting, 0), Bytes: max(sp.size, 0), MaxBytes: sp.MaxBytes, SetAside: sp.aside}
}

// A signal wakes one goroutine, and is remembered if that is not waiting.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func (s signal) wait(ctx context.Context) bool {
	select {
	case <-s:
		return true
	case <-ctx.Done():
		return false
	}
}
