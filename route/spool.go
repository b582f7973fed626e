package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/internal/spooler"
)

// DefaultSpoolSize is the default limit on a spool's size, in bytes.
const DefaultSpoolSize = 10 << 30

// SpoolConfig describes a [Spool].
type SpoolConfig struct {
	// Name identifies the spool across restarts and across instances.
	Name string
	// MaxBytes limits the size of the spool, summed over all instances.
	MaxBytes int64
	// Drop drops an exchange if the spool is full or cannot be written. Otherwise [Spool.Put] blocks, and so does the
	// source.
	Drop bool
	// Steps processes each exchange, and OnError handles its failures. An exchange whose failure OnError does not
	// resolve is set aside in the state layer, from where an operator can resend it.
	Steps   Processor
	OnError ErrorHandler

	// Found is called with the number of exchanges that this process has taken over from another. Each of those, and
	// each exchange passed to Put, is later reported to either Finished or Dropped, unless the engine stops first.
	Found func(n int)
	// Finished receives the result of the steps. The exchange is nil if it could not be decoded, in which case there is
	// an error, or if another instance has taken it over.
	Finished func(ex *Exchange, err error)
	// Dropped is called with the number of exchanges that were never written. The cause is nil if they were abandoned.
	Dropped func(n int, cause error)
}

// Spool is like a [Queue], but is stored in the state layer, so its exchanges survive the process. Exchanges that
// arrive during one commit are written together in the next. Each instance sends the exchanges that it wrote, and takes
// over those left by an instance that has exited.
type Spool struct {
	SpoolConfig
	*sharedSpool
	scope *Scope
	steps Processor // Steps, wrapped so that a shadow can observe them
}

// A sharedSpool is the state of a [Spool] that one version of a step passes to the next. Waiting exchanges run through
// the latest version's steps.
type sharedSpool struct {
	spool runningSpool
	owner atomic.Pointer[Spool]
	lanes sync.Map // the set of open lanes, as keys
	worker
}

// A worker runs goroutines that several versions of a step share. The first version starts them, and the last stops
// them.
type worker struct {
	stop    context.CancelFunc
	running sync.WaitGroup
}

func (w *worker) startOnce(e *Engine, start func(context.Context)) {
	if w.stop == nil {
		var ctx context.Context
		ctx, w.stop = context.WithCancel(e.host.Work)
		start(ctx)
		e.background.Go(w.running.Wait)
	}
}

func (w *worker) halt() {
	if w.stop != nil {
		w.stop()
		w.running.Wait()
	}
}

// runningSpool is the interface of spooler.Spool. Go compiles the methods of a generic type again in every package that
// can reach it through the fields of an imported type. Using an interface saves that compile time in each package that
// imports route.
type runningSpool interface {
	Put(context.Context, *Exchange) error
	Status() SpoolStatus
	Start(context.Context, *sync.WaitGroup)
	Limit(maxBytes int64, drop bool)
	Unsent() (n int, written bool)
	Reread()
}

// NewSpool returns a spool that sends its exchanges in this scope.
func (s *Scope) NewSpool(c SpoolConfig) (*Spool, error) {
	sp, err := s.newSpool(c, true)
	if err == nil {
		sp.steps = s.entry(sp.keptName(), Job{Steps: c.Steps, OnError: c.OnError})
	}
	return sp, err
}

// newSpool creates a spool. If mayInherit is set, it shares the previous version's spool where possible. Otherwise the
// new spool takes over the old one's contents as it would from another process.
func (s *Scope) newSpool(c SpoolConfig, mayInherit bool) (*Spool, error) {
	store, err := s.State()
	if err != nil {
		return nil, err
	} else if s.planned() == nil && s.engine.host.HasStarted() {
		return nil, errors.New("once the engine has started, a spool must be a part of a route's definition")
	} else if _, taken := s.engine.spools.Planned(c.Name); taken {
		return nil, fmt.Errorf("another step also uses the spool %s; give each an ID", c.Name)
	}
	sp := &Spool{SpoolConfig: c, scope: s, steps: c.Steps}
	own := func() { sp.owner.Store(sp); sp.spool.Limit(c.MaxBytes, c.Drop) }
	if former, ok := s.engine.spools.Outgoing(c.Name); ok && mayInherit && former.scope.side == s.side {
		sp.sharedSpool = former.sharedSpool
		s.onCommit(own)
	} else {
		sp.sharedSpool = newSharedSpool(s.side, c.Name)
		own()
	}
	l := cmp.Or(s.life, s.engine.own)
	s.engine.spools.Add(l.Owner, c.Name, sp)
	l.spools = append(l.spools, sp)
	s.keeping(private.Kept{
		Name: sp.keptName(),
		Content: func(ctx context.Context, stopped bool) (string, error) {
			return spooler.Backlog(ctx, store, c.Name, stopped)
		},
		Discard: func(ctx context.Context) error { return spool.Delete(ctx, store, spool.Kind, c.Name) },
	})
	return sp, nil
}

func newSharedSpool(side *side, name string) *sharedSpool {
	shared := &sharedSpool{}
	owner := shared.owner.Load
	shared.spool = spooler.New(side.Side, spooler.Config[*Exchange]{
		Name: name, Open: shared.open,
		Found:    func(n int) { owner().Found(n) },
		Finished: func(ex *Exchange, err error) { owner().Finished(ex, err) },
		Dropped:  func(n int, cause error) { owner().Dropped(n, cause) },
		Decode:   func(data []byte) (*Exchange, error) { return owner().scope.decode(data) },
	})
	return shared
}

func (s *sharedSpool) open(ctx context.Context) spooler.Dispatch[*Exchange] {
	q := s.owner.Load().scope.NewQueue("spool", spooler.InFlight)
	q.lane.Restart = q.abandon // the spool then rereads its unfinished exchanges, in order
	s.lanes.Store(q.lane, nil)
	context.AfterFunc(ctx, func() { q.abandon(); s.lanes.Delete(q.lane) })
	return func(ex *Exchange, holds *flow.Receipt, done func(error)) error {
		ex.receipt = holds
		sp := s.owner.Load()
		return (&Queue{q.queue, sp.scope.life}).Put(ctx, Job{Exchange: ex, Steps: sp.steps, OnError: sp.OnError, Done: func(_ *Exchange, err error, abandoned bool) {
			if !abandoned {
				done(err)
			}
		}})
	}
}

func (sp *Spool) keptName() string { return "spool " + sp.Name }

func (sp *Spool) start(e *Engine) {
	sp.startOnce(e, func(ctx context.Context) { sp.spool.Start(ctx, &sp.running) })
}

// drain waits until a spool that is retired with its version has written everything. If its fate is emptied, drain also
// waits until everything is sent. It reports whether there was anything to wait for.
func (sp *Spool) drain(ctx context.Context, f fate) (waited bool) {
	for ; sp.owner.Load() == sp; waited = true {
		unsent, written := sp.spool.Unsent()
		if written && (unsent == 0 || f != emptied) || backoff.Sleep(ctx, drainPace) != nil {
			break
		}
	}
	return waited
}

// handsOn reports whether l is one of the spool's lanes, and a later version has taken over the spool.
func (sp *Spool) handsOn(l *flow.Lane) bool {
	_, own := sp.lanes.Load(l)
	return own && sp.owner.Load() != sp
}

func (sp *Spool) stopUnlessShared(f fate) {
	if sp.owner.Load() != sp {
		return
	}
	sp.halt()
	if unsent, _ := sp.spool.Unsent(); f == discarded && unsent > 0 {
		sp.Dropped(unsent, nil)
	}
}

// Spool returns a spool with the default settings, for a step that needs its exchanges to wait on disk. The exchanges
// run through steps under the route's error handler.
func (s *Scope) Spool(name string, steps Processor) (*Spool, error) {
	job, scope := s.later(steps)
	return scope.NewSpool(plainSpool(name, job))
}

func plainSpool(name string, job Job) SpoolConfig {
	return SpoolConfig{
		Name: name, MaxBytes: DefaultSpoolSize, Steps: job.Steps, OnError: job.OnError,
		Found: func(int) {}, Finished: func(*Exchange, error) {}, Dropped: func(int, error) {},
	}
}

// Put adds ex, and delays its source's acknowledgement until ex is on disk. It blocks only while the spool is full, and
// fails only if ctx is done meanwhile.
func (sp *Spool) Put(ctx context.Context, ex *Exchange) error {
	if ex.witness == nil {
		return sp.spool.Put(ctx, ex)
	}
	return ex.effect(private.Effect{Target: sp.keptName(), Step: sp.keptName()}, func() error { return sp.spool.Put(ctx, ex) })
}

// Status returns the spool's size and counts.
func (sp *Spool) Status() SpoolStatus { return sp.spool.Status() }
