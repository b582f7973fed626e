package route

import (
	"context"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/redrive"
)

// Browser shows visit the messages in a range that a channel has now, each of its lanes in order, and takes none of them. If visit
// returns true for one that is [Browsed.Removable], that is deleted.
type Browser func(ctx context.Context, r Range, visit func(Browsed) (remove bool, err error)) error

// Range is a part of a channel. A field that is empty selects all.
type Range struct {
	// Until is not included.
	Since, Until time.Time
	// Offsets is for Kafka, as in 100-199 or 0:100-199,1:5-. Both ends are included.
	Offsets string
}

// Has reports whether a time is within the range.
func (r Range) Has(t time.Time) bool {
	return !t.Before(r.Since) && (r.Until.IsZero() || t.Before(r.Until))
}

// Browsed is a message that a [Browser] shows. The time of its origin is when it entered the channel.
type Browsed struct {
	Message *Exchange
	// Taken says that the source which has the same options has finished with it.
	Taken, Removable bool
}

// Browse shows a channel as the reader of [Engine.Resend] has it. It reports false if the scheme cannot be browsed.
func (internalAPI) Browse(ctx context.Context, e *Engine, u URI, r Range, visit func(Browsed) (bool, error)) (bool, error) {
	ep, err := e.Scope().resolve(u, nil)
	if err != nil || ep.browse == nil {
		return false, errs.Map(err, errs.Invalid)
	}
	s := e.newReader(ep).scope
	browse, err := ep.browse(s, ep.options)
	if err != nil {
		return true, errs.Invalid(explain(ep.uri, err))
	}
	return true, explain(ep.uri, browse(ctx, r, func(b Browsed) (bool, error) {
		b.Message.scope = s
		b.Message.body.AdoptCharset(b.Message.Headers)
		return visit(b)
	}))
}

// Drain gives p the messages that a queue has now, and acknowledges each once p has returned. Looking at them in any other way
// would return them to the queue, and a quorum queue drops what is returned too often.
func (internalAPI) Drain(ctx context.Context, e *Engine, u URI, p Processor) error {
	var progress redrive.Progress
	var waiting atomic.Int64
	reading, enough := context.WithCancelCause(ctx)
	defer enough(nil)
	r, err := e.reader(u, ProcessorFunc(func(ctx context.Context, ex *Exchange) error {
		progress.Begun.Add(1)
		defer progress.Routed.Add(1)
		err := p.Process(ctx, ex)
		if err == nil && waiting.Add(-1) == 0 {
			enough(errEnough)
		}
		return err
	}))
	var queues []ChannelStatus
	if err == nil && r.Inspect != nil {
		if queues, err = r.Inspect(ctx); err != nil {
			return fmt.Errorf("%s: %w", r.From, err)
		}
	}
	if len(queues) == 0 {
		return errs.Invalid(fmt.Errorf("%s: dead letters can be read from Kafka, a queue of RabbitMQ, a folder or a store", u))
	}
	for _, q := range queues {
		waiting.Add(q.Backlog())
	}
	if waiting.Load() == 0 {
		return nil
	} else if err := e.read(reading, r, &progress); waiting.Load() > 0 {
		return err // which is nil if another reader has taken the rest
	}
	return nil
}

// ChannelName is [Engine.channelName].
func (internalAPI) ChannelName(e *Engine, u URI) string { return e.channelName(u) }

// channelName returns the name by which the state layer knows an endpoint, whatever the current folder is.
func (e *Engine) channelName(u URI) string {
	if ep, _ := e.Scope().resolve(u, nil); ep.uri.Path != "" {
		u.Path = ep.uri.Path
	}
	if absolute, err := filepath.Abs(u.Path); err == nil && (u.Scheme == "file" || u.Scheme == "lake") {
		u.Path = absolute
	}
	return u.String()
}
