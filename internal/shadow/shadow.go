// Package shadow runs a new version of some routes beside the live one, and reports where their outputs differ.
//
// The new version is in a sandbox: an engine with a state layer of its own, which opens no source and no destination. The live
// routes only note what they get and send, and never wait for the shadow. Start with [Live] or [Stored].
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
	// These bound the messages that wait to be compared, and their inputs' bytes.
	mostWaiting, mostBytes = 10_000, 32 << 20
	// The comparison rests for several times as long as it has worked, so that it takes at most a quarter of one core.
	shift, restFactor = 2 * time.Millisecond, 3
)

// Config describes a shadow.
type Config struct {
	// Report has the fields that describe it.
	Report Report
	// Sources has the URIs that the live versions of the routes read, by their IDs.
	Sources map[string]route.URI
	// Ignore has the patterns of the fields that do not count.
	Ignore []string
	// Redact is applied to all that is kept of a message.
	Redact route.Processor
	// Sandbox is a running engine with the new version, and Close ends it.
	Sandbox *route.Engine
	Close   func()
}

// Shadow is one comparison.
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

// Stop ends the shadow, unless it has ended. Its report stays.
func (s *Shadow) Stop(why string) {
	s.stop(errors.New(why))
	<-s.ended
}

// Ended is closed once it has.
func (s *Shadow) Ended() <-chan struct{} { return s.ended }

// Live compares the messages that the routes of an engine get from now on, for a while.
func Live(c Config, e *route.Engine, lasts time.Duration) *Shadow {
	observing := make(chan struct{})
	defer func() { <-observing }()
	return start(c, func(ctx context.Context, s *Shadow) error {
		engine.Observe(e, s)
		close(observing)
		over, rest := time.After(lasts), pacer{}
		defer func() {
			engine.Observe(e, nil)
			for len(s.waiting) > 0 { // they are not redacted, so they are not kept
				s.skip((<-s.waiting).entry)
			}
		}()
		for over != nil || len(s.waiting) > 0 {
			select {
			case live := <-s.waiting:
				live.await(ctx, "it has not finished in the live route within "+patience.String())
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

// Watches is for the engine.
func (s *Shadow) Watches(routeID string) bool {
	_, ok := s.Sources[routeID]
	return ok
}

// Witness is for the engine. It runs on the live route, so it copies nothing unless there is room.
func (s *Shadow) Witness(routeID, entry string, ex *route.Exchange) private.Witness[*route.Exchange] {
	if !slices.Contains(s.Config.Report.Routes, routeID) { // a helper, which is followed only from those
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

// answers reports whether somebody gets the message as its route leaves it.
func (s *Shadow) answers(live *recording) bool {
	return live.entry == "" && (slices.Contains([]string{"direct", "platform-http", "mllp"}, s.Sources[live.routeID].Scheme) ||
		live.result.ExpectsReply() || live.result.Property("SakiaReplyAddress") != nil)
}

// A pacer keeps work from taking more than its share of the processor.
type pacer struct{ worked time.Duration }

func (p *pacer) after(ctx context.Context, work func()) {
	began := time.Now()
	work()
	if p.worked += time.Since(began); p.worked >= shift {
		_ = backoff.Sleep(ctx, restFactor*min(p.worked, 10*shift)) // more than that was a wait, and no work
		p.worked = 0
	}
}

// Unread starts the reason for which a shadow has ended if its store has failed.
const Unread = "the store could not be read to the end"

// Input is a stored message, and the route that it is for, or "".
type Input struct {
	Route   string
	Message *route.Exchange
}

// Stored takes messages through both versions. live is a sandbox too, so no step gets a reply.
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
