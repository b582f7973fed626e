package route

import (
	"context"
	"fmt"
	"sync"

	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/internal/spooler"
)

// DefaultSpoolSize is the usual cap on a spool, in bytes.
const DefaultSpoolSize = 10 << 30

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

// Spool is a [Queue] in the state layer: what has been put survives the process. Exchanges that
// arrive during one commit share the next. Each instance sends what it has written itself, and
// takes over what an instance that is gone has left.
type Spool struct {
	SpoolConfig
	spool runningSpool
}

// A runningSpool is a spooler.Spool. Go compiles the methods of a generic type again in every package that can reach it through the
// fields of an imported type. The interface spares each package that uses route that work.
type runningSpool interface {
	Put(context.Context, *Exchange) error
	Status() SpoolStatus
	Start(*sync.WaitGroup)
	Reread()
}

// NewSpool returns a spool that sends its exchanges in this scope.
func (s *Scope) NewSpool(c SpoolConfig) (*Spool, error) {
	if _, err := s.State(); err != nil {
		return nil, err
	} else if s.engine.spools[c.Name] != nil {
		return nil, fmt.Errorf("another step has the spool %s too; give each an ID", c.Name)
	}
	open := func(ctx context.Context) spooler.Dispatch[*Exchange] {
		q := s.NewQueue("spool", spooler.InFlight)
		context.AfterFunc(ctx, q.abandon)
		return func(ex *Exchange, holds *flow.Receipt, done func(error)) error {
			ex.receipt = holds
			return q.Put(ctx, Job{Exchange: ex, Steps: c.Steps, OnError: c.OnError, Done: func(_ *Exchange, err error, abandoned bool) {
				if !abandoned {
					done(err)
				}
			}})
		}
	}
	spool := spooler.New(s.side.Side, spooler.Config[*Exchange]{
		Name: c.Name, MaxBytes: c.MaxBytes, Drop: c.Drop, Found: c.Found, Finished: c.Finished, Dropped: c.Dropped, Decode: s.decode, Open: open,
	})
	s.engine.spools[c.Name] = spool
	return &Spool{c, spool}, nil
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
func (sp *Spool) Put(ctx context.Context, ex *Exchange) error { return sp.spool.Put(ctx, ex) }

// Status returns the extent of the spool.
func (sp *Spool) Status() SpoolStatus { return sp.spool.Status() }
