// Package shadow runs a new version of some routes beside the live version, and reports where their outputs differ.
//
// The new version runs in a sandbox: an engine that has its own state layer and opens no source or destination. The
// live routes only record what they receive and send, and never wait for the shadow. Start with [Live] or [Stored].
package shadow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

const (
	// These limit the number of messages that wait to be compared, and the total size of their inputs.
	mostWaiting, mostBytes = 10_000, 32 << 20
	// After working for shift, the comparison sleeps restFactor times as long, so that it uses at most a quarter of one
	// core.
	shift, restFactor = 2 * time.Millisecond, 3
)

// Config describes a shadow.
type Config struct {
	// Report is the initial report, with its descriptive fields filled in.
	Report Report
	// Sources maps each route's ID to the URI that its live version reads.
	Sources map[string]route.URI
	// Ignore lists patterns for the fields whose differences do not count.
	Ignore []string
	// Redact is applied to any message content that the report keeps.
	Redact route.Processor
	// Sandbox is a running engine that contains the new version. Close stops that engine.
	Sandbox *route.Engine
	Close   func()
}

// Shadow is one run of a comparison between two versions.
type Shadow struct {
	Config
	stop  context.CancelCauseFunc
	ended chan struct{}

	waiting                      chan *recording
	bytes, skipped, skippedLater atomic.Int64

	mu     sync.Mutex
	report Report
	groups map[groupKey]*Difference
}

func start(c Config, work func(context.Context, *Shadow) error) *Shadow {
	s := &Shadow{Config: c, report: c.Report, ended: make(chan struct{}), groups: map[groupKey]*Difference{}, waiting: make(chan *recording, mostWaiting)}
	s.report.Started, s.report.Reasons, s.report.Ignored = time.Now().UTC(), map[string]int64{}, map[string]int64{}
	for _, pattern := range c.Ignore {
		s.report.Ignored[pattern] = 0
	}
	var ctx context.Context
	ctx, s.stop = context.WithCancelCause(context.Background())
	go func() {
		defer close(s.ended)
		defer c.Close()
		s.stop(work(ctx, s))
		s.do(func() { s.report.Ended = context.Cause(ctx).Error() })
	}()
	return s
}

func (s *Shadow) do(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// Stop ends the shadow if it is still running. The report remains available.
func (s *Shadow) Stop(why string) {
	s.stop(errors.New(why))
	<-s.ended
}

// Ended returns a channel that is closed when the shadow has ended.
func (s *Shadow) Ended() <-chan struct{} { return s.ended }

// Live starts a shadow that compares the messages which e's routes receive, for the duration lasts.
func Live(c Config, e *route.Engine, lasts time.Duration) *Shadow {
	observing := make(chan struct{})
	defer func() { <-observing }()
	return start(c, func(ctx context.Context, s *Shadow) error {
		engine.Observe(e, s)
		close(observing)
		over, rest := time.After(lasts), pacer{}
		defer func() {
			engine.Observe(e, nil)
			for len(s.waiting) > 0 { // discard the waiting messages, which are not redacted
				s.skip((<-s.waiting).entry)
			}
		}()
		for over != nil || len(s.waiting) > 0 {
			select {
			case live := <-s.waiting:
				live.await(ctx, "it has not finished in the live route within "+timeout.String())
				rest.after(ctx, func() { s.compareLive(ctx, live) })
			case <-over:
				engine.Observe(e, nil)
				over = nil
			case <-ctx.Done():
				return nil
			}
		}
		return errors.New("its time is over")
	})
}

func (s *Shadow) compareLive(ctx context.Context, live *recording) {
	s.bytes.Add(-int64(live.input.Size()))
	shadow := &recording{}
	if live.excuse == "" {
		shadow = rehearse(ctx, s.Sandbox, live.routeID, live.entry, live.input, live.outputs)
	}
	if ctx.Err() != nil {
		s.skip(live.entry)
		return
	}
	s.count(ctx, live, shadow)
}

// Watches reports whether the shadow observes a route. The engine calls it.
func (s *Shadow) Watches(routeID string) bool {
	_, ok := s.Sources[routeID]
	return ok
}

// Witness starts recording a live message, or returns nil if the message will not be compared. The engine calls it on
// the live route's goroutine, so it copies the message only if the queue has room.
func (s *Shadow) Witness(routeID, entry string, ex *route.Exchange) private.Witness[*route.Exchange] {
	if !slices.Contains(s.Config.Report.Routes, routeID) { // a helper is recorded only as part of its caller
		return nil
	} else if ex.Stream() != nil {
		s.do(func() { s.notCompared(entry, "its body is a stream") })
		return nil
	}
	if len(s.waiting) < mostWaiting && s.bytes.Load() < mostBytes {
		r := newRecording(routeID, entry, ex)
		size := int64(r.input.Size())
		select {
		case s.waiting <- r:
			s.bytes.Add(size)
			return r
		default:
		}
	}
	s.skip(entry)
	return nil
}

// hasCaller reports whether a caller receives the route's result as a reply.
func (s *Shadow) hasCaller(live *recording) bool {
	return live.entry == "" && (slices.Contains([]string{"direct", "platform-http", "mllp"}, s.Sources[live.routeID].Scheme) ||
		live.result.ExpectsReply() || live.result.Property("SakiaReplyAddress") != nil)
}

// A pacer sleeps between pieces of work to limit their CPU use.
type pacer struct{ worked time.Duration }

func (p *pacer) after(ctx context.Context, work func()) {
	began := time.Now()
	work()
	if p.worked += time.Since(began); p.worked >= shift {
		_ = backoff.Sleep(ctx, restFactor*min(p.worked, 10*shift)) // any time beyond the cap was probably spent waiting
		p.worked = 0
	}
}

// Unread is the prefix of [Report.Ended] when a shadow ends because its store could not be read.
const Unread = "the store could not be read to the end"

// Input is a stored message and the ID of the route to run it through. Route is "" if no changed route reads the
// message's channel.
type Input struct {
	Route   string
	Message *route.Exchange
}

// Stored starts a shadow that runs stored messages through both versions. live is also a sandbox, so no step receives a
// reply.
func Stored(c Config, live *route.Engine, inputs func(context.Context) iter.Seq2[Input, error]) *Shadow {
	return start(c, func(ctx context.Context, s *Shadow) error {
		var rest pacer
		for in, err := range inputs(ctx) {
			if err != nil || ctx.Err() != nil {
				return fmt.Errorf("%s: %w", Unread, cmp.Or(err, ctx.Err()))
			} else if in.Route == "" {
				s.do(func() { s.notCompared("", "none of the routes that have changed reads its channel") })
				continue
			}
			rest.after(ctx, func() {
				a, b := rehearse(ctx, live, in.Route, "", in.Message, nil), rehearse(ctx, s.Sandbox, in.Route, "", in.Message, nil)
				if ctx.Err() == nil {
					s.count(ctx, a, b)
				}
			})
		}
		return errors.New("it has read the whole range")
	})
}
