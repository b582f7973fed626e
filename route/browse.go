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

// Browser calls visit for each message of a channel that is within the range, without consuming any. The messages of
// each lane are visited in order. If visit returns true for a message that is [Browsed.Removable], the message is
// deleted.
type Browser func(ctx context.Context, r Range, visit func(Browsed) (remove bool, err error)) error

// Range selects some of a channel's messages. An empty field sets no restriction.
type Range struct {
	// Since is inclusive, and Until is exclusive.
	Since, Until time.Time
	// Offsets is for Kafka, as in 100-199 or 0:100-199,1:5-. Both ends are included.
	Offsets string
}

// Has reports whether a time is within the range.
func (r Range) Has(t time.Time) bool {
	return !t.Before(r.Since) && (r.Until.IsZero() || t.Before(r.Until))
}

// Browsed is a message that a [Browser] visits. Its Origin.Time is when it entered the channel.
type Browsed struct {
	Message *Exchange
	// Taken means that a source with the same options has already consumed the message. Removable means that the
	// browser can delete it.
	Taken, Removable bool
}

// Browse browses a channel with the identity, such as the consumer group, that [Engine.Resend] reads it with. It
// returns false if the scheme cannot be browsed.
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

// Drain passes the messages that are currently in a queue to p, and acknowledges each once p has returned. It consumes
// them because merely inspecting them would requeue them, and a quorum queue drops a message that is requeued too
// often.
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
		return err // nil if another consumer took the rest
	}
	return nil
}

// ChannelName calls [Engine.channelName].
func (internalAPI) ChannelName(e *Engine, u URI) string { return e.channelName(u) }

// channelName returns the name under which the state layer records an endpoint. The name does not depend on the working
// directory.
func (e *Engine) channelName(u URI) string {
	if ep, _ := e.Scope().resolve(u, nil); ep.uri.Path != "" {
		u.Path = ep.uri.Path
	}
	if absolute, err := filepath.Abs(u.Path); err == nil && (u.Scheme == "file" || u.Scheme == "lake") {
		u.Path = absolute
	}
	return u.String()
}
