package runner

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"time"

	"github.com/sakia-go/sakia/route"
)

// A scratch is a temporary state layer, with the options for an engine that uses it. Route tests and shadows run on
// one.
type scratch struct {
	stateLayer
	options []route.Option
}

func newScratch() (*scratch, error) {
	dir, err := os.MkdirTemp("", "sakia-scratch")
	s := &scratch{stateLayer: stateLayer{location: dir, logger: slog.New(slog.DiscardHandler)}}
	s.options = []route.Option{route.WithState(&s.stateLayer), route.WithLogger(s.logger), route.WithShutdownTimeout(100 * time.Millisecond)}
	return s, err
}

func (s *scratch) remove() {
	s.close()
	_ = os.RemoveAll(s.location) // nothing in it is needed
}

// sandbox starts an engine whose routes cannot reach any real endpoint. options must include the Sandbox option, which
// provides that isolation.
func sandbox(routes []route.Definition, options ...route.Option) (_ *route.Engine, stop func(), err error) {
	s, err := newScratch()
	if err != nil {
		return nil, nil, err
	}
	engine := route.NewEngine(append(s.options, options...)...)
	ctx, cancel := context.WithCancel(context.Background())
	if err = cmp.Or(engine.Add(routes...), engine.Check()); err == nil {
		_, err = s.openFor(ctx, engine, false)
	}
	ended := make(chan struct{})
	stop = func() { cancel(); <-ended; s.remove() }
	if err != nil {
		close(ended)
		stop()
		return nil, nil, err
	}
	go func() { defer close(ended); _ = engine.Run(ctx) }() // unfinished messages do not matter in a sandbox
	<-engine.Ready()
	return engine, stop, nil
}
