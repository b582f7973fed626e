package processors

import (
	"cmp"
	"context"
	"time"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

// Enrich calls resource, and uses the strategy to combine the original exchange with the reply. With the zero Strategy,
// the reply replaces the message.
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

// WithPattern runs send under Camel's exchange pattern InOut or InOnly. Under InOut, a send to seda: waits until the
// consuming route has finished, and a send to RabbitMQ or JMS waits for a reply.
func WithPattern(pattern string, send route.Processor) route.Processor {
	return route.Internal(private.Key).WithPattern(pattern, send)
}

// PollEnrich receives one message from the poller that from returns, and uses the strategy to combine the exchange with
// that message. With the zero Strategy, the exchange gets the polled message's body and headers.
//
// If no message arrives within timeout, the body becomes null, or is kept if there is a strategy. A negative timeout
// waits for ever.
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
	// Receive, if set, is the variable that receives the reply's body. Each header of the reply is stored in the
	// variable header:RECEIVE.NAME. The message itself is then left as it was before the call.
	Receive string
}

// Around returns a step that runs call, sending from and receiving into the variables.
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
