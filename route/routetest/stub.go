package routetest

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/components/amqp"
	"github.com/sakia-go/sakia/components/cron"
	"github.com/sakia-go/sakia/components/file"
	"github.com/sakia-go/sakia/components/http"
	"github.com/sakia-go/sakia/components/jms"
	"github.com/sakia-go/sakia/components/kafka"
	"github.com/sakia-go/sakia/components/mllp"
	"github.com/sakia-go/sakia/components/platformhttp"
	"github.com/sakia-go/sakia/components/rabbitmq"
	"github.com/sakia-go/sakia/components/timer"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/schema"
)

// Stub replaces the components for the given schemes with mocks, so that a route can be tested with its real URIs. A
// message sent to a stubbed endpoint reaches its [Harness.Mock], and then any route that reads the endpoint. The sender
// waits for that route, and receives any error that would have stopped the route's lane. A request to RabbitMQ or JMS
// receives the route's result as its reply.
//
// The real component still validates URIs and options. Stub uses the component that was passed to [New] with
// [route.With], or the built-in component if none was passed. The SQL and cloud components are too large to link into
// every test, so their URIs are validated only if you pass them to New.
func (h *Harness) Stub(schemes ...string) *Harness {
	h.t.Helper()
	for _, scheme := range schemes {
		stub := route.Endpoints[route.URI]{Bind: h.bind, To: h.to}
		original, known := route.Internal(private.Key).Known(h.Engine, scheme)
		if !known {
			original, known = stock(scheme)
		}
		if !known {
			h.t.Logf("the URIs of %s: are not checked; give routetest.New its component", scheme)
			route.With(route.NewComponent(scheme, stub))(h.Engine)
			continue
		}
		stub.From = h.from
		route.With(route.Internal(private.Key).Stub(route.NewComponent(scheme, stub), original))(h.Engine)
	}
	return h
}

func stock(scheme string) (route.Component, bool) {
	// A stub never connects. These two placeholders exist only so that the options which require them validate.
	registry := kafka.Registry(func(schema.Server) (schema.Registry, error) { return noRegistry{}, nil })
	iam := kafka.IAM(func(context.Context, string, map[string]string) (token string, expires time.Time, _ error) { return })
	all := []route.Component{
		kafka.New(registry, iam), amqp.New(), rabbitmq.New(), jms.New(), http.New(), http.NewSecure(), platformhttp.New(), mllp.New(), file.New(), timer.New(), cron.New(),
	}
	i := slices.IndexFunc(all, func(c route.Component) bool { return slices.Contains(c.Schemes(), scheme) })
	return all[max(i, 0)], i >= 0
}

type noRegistry struct{ schema.Registry }

func (h *Harness) to(_ *route.Scope, u route.URI) (route.Processor, error) {
	replies := slices.Contains([]string{"amqp", "rabbitmq", "spring-rabbitmq", "jms", "activemq"}, u.Scheme)
	always := slices.Contains(u.Options, route.URIOption{Name: "exchangePattern", Value: "InOut"})
	return sink{h.Mock(u.String()), replies, always}, nil
}

type sink struct {
	*Mock
	replies, always bool
}

func (s sink) Process(ctx context.Context, ex *route.Exchange) error {
	return s.receive(ctx, ex, s.replies && (s.always || ex.AsksForReply()))
}

// A reader runs a copy of an exchange through a route. It returns the result, or the error that would stop a real lane.
type reader func(context.Context, *route.Exchange) (*route.Exchange, error)

// bind gives a route its own lane, so that the route handles failures as it would for a message from a broker.
func (h *Harness) bind(s *route.Scope, u route.URI, r route.Processor) error {
	m, lane := h.Mock(u.String()), s.NewQueue(u.String(), route.DefaultInFlight)
	m.readers = append(m.readers, func(ctx context.Context, ex *route.Exchange) (*route.Exchange, error) {
		cp, answer := ex.Copy(), make(chan error, 1)
		done := func(_ *route.Exchange, err error, _ bool) { answer <- err }
		if err := lane.Put(ctx, route.Job{Exchange: cp, Steps: r, OnError: route.NoErrorHandler(), Done: done}); err != nil {
			return nil, err
		}
		return cp, ex.Await(ctx, answer)
	})
	return nil
}

// from builds a source for a route that has middleware, because middleware runs only for messages from a source.
func (h *Harness) from(_ *route.Scope, u route.URI) (route.Source, error) {
	m, s := h.Mock(u.String()), &source{}
	m.readers = append(m.readers, func(ctx context.Context, ex *route.Exchange) (*route.Exchange, error) {
		arrived := route.NewExchange(nil)
		arrived.TakeBody(ex)
		arrived.TakeHeaders(ex.Copy())
		return s.in.Load().Call(ctx, u.Path, arrived)
	})
	return s, nil
}

type source struct{ in atomic.Pointer[route.Intake] }

func (s *source) Read(ctx context.Context, in *route.Intake) error {
	s.in.Store(in)
	in.Ready()
	<-ctx.Done()
	return nil
}
