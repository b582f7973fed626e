package processors

import (
	"cmp"
	"context"
	"time"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

// Enrich calls resource, and has the strategy combine the exchange as it was with the reply. With no
// strategy the reply takes its place.
func Enrich(resource route.Processor, s Strategy) route.Processor {
	request := WithPattern("InOut", resource)
	if s.Add == nil {
		return request
	}
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		original := ex.Copy()
		if err := request.Process(ctx, ex); err != nil || ex.Stopped {
			return err
		}
		return s.merge(ctx, ex, original, ex.Copy())
	})
}

// WithPattern runs a send under Camel's exchange pattern InOut or InOnly. Under the first, a seda: endpoint waits for its route,
// and one on RabbitMQ or JMS for a reply.
func WithPattern(pattern string, send route.Processor) route.Processor {
	return route.Internal(private.Key).WithPattern(pattern, send)
}

// PollEnrich takes a message from the poller that from gives, and has the strategy combine the
// exchange with it. With no strategy the exchange gets its body and its headers. If none comes
// within timeout the body becomes null, or under a strategy stays. A negative timeout is for ever.
func PollEnrich(from func(context.Context, *route.Exchange) (route.Poller, error), timeout time.Duration, s Strategy) route.Processor {
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		poll, err := from(ctx, ex)
		if err != nil {
			return err
		}
		patience := ctx
		if timeout >= 0 {
			var cancel context.CancelFunc
			patience, cancel = context.WithTimeout(ctx, timeout)
			defer cancel()
		}
		message, err := poll(patience, ex)
		switch {
		case err != nil || message == nil && (ctx.Err() != nil || s.Add != nil):
			return cmp.Or(err, ctx.Err())
		case message == nil:
			return ex.SetBody(nil)
		case s.Add != nil:
			return s.merge(ctx, ex, ex.Copy(), message)
		}
		ex.TakeBody(message)
		for _, h := range message.Headers {
			ex.Headers.Set(h.Name, h.Value)
		}
		return nil
	})
}

// Variables is Camel's variableSend and variableReceive, for a step that calls an endpoint.
type Variables struct {
	// Send, if set, is the variable that becomes the body for the call.
	Send string
	// Receive, if set, gets the reply's body, and header:RECEIVE.NAME each of its headers. The
	// message itself then stays as it was.
	Receive string
}

// Around returns call with the variables.
func (v Variables) Around(call route.Processor) route.Processor {
	if v == (Variables{}) {
		return call
	}
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) (err error) {
		before := ex.Copy()
		if v.Send != "" {
			err = ex.SetValue(ex.Variable(v.Send))
		}
		if err == nil {
			err = call.Process(ctx, ex)
		}
		if err != nil || v.Receive == "" {
			return err
		}
		ex.SetVariable(v.Receive, valueOf(ex))
		for _, h := range ex.Headers {
			ex.SetVariable("header:"+v.Receive+"."+h.Name, h.Value)
		}
		ex.TakeBody(before)
		ex.TakeHeaders(before)
		return nil
	})
}
