package route_test

import (
	"context"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"
	"github.com/ThreeDotsLabs/watermill/pubsub/gochannel"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

func TestAnyPubSubIsAComponent(t *testing.T) {
	pubSub := gochannel.NewGoChannel(gochannel.Config{}, nil)
	defer pubSub.Close()
	out := testenv.Must(pubSub.Subscribe(t.Context(), "out"))
	h := routetest.New(t, route.With(route.Watermill("memory", pubSub, pubSub)))
	defer h.Start(dsl.From("memory:in").SetHeader("seen", dsl.Constant(true)).To("memory:out")).Stop() //nolint:errcheck // the test has its result by then

	sent := message.NewMessage("id-1", []byte("hello"))
	sent.Metadata = message.Metadata{"a": "1", "CamelFileName": "../x"}
	testenv.Check(t, pubSub.Publish("in", sent))
	got := <-out
	got.Ack()
	if want := (message.Metadata{"a": "1", "seen": "true"}); got.UUID != "id-1" || string(got.Payload) != "hello" || !reflect.DeepEqual(got.Metadata, want) {
		t.Errorf("got %s %q %v", got.UUID, got.Payload, got.Metadata)
	}
}

func TestMiddlewareThatChangesAMessageIsHeeded(t *testing.T) {
	b := &broker{bodies: []string{"a"}}
	h, _ := b.harness(t)
	h.Start(dsl.From("fake:in").Use(func(next message.HandlerFunc) message.HandlerFunc {
		return func(m *message.Message) ([]*message.Message, error) {
			m.Payload = []byte(strings.ToUpper(string(m.Payload)))
			m.Metadata.Set("added", "yes")
			return next(m)
		}
	}).To("mock:out"))
	got := h.Mock("mock:out").Await(1)[0]
	want := route.Headers{{Name: "h", Value: 1}, {Name: "h", Value: 2}, {Name: route.KeyHeader, Value: "key"}, {Name: "added", Value: "yes"}}
	if got.Text() != "A" || !reflect.DeepEqual(got.Headers, want) {
		t.Errorf("got %q %v, want the new payload and header, with the others as they were", got.Text(), got.Headers)
	}
}

func TestMiddlewareMaySkipRepeatOrRefuseTheHandler(t *testing.T) {
	skipOne := func(next message.HandlerFunc) message.HandlerFunc {
		return func(m *message.Message) ([]*message.Message, error) {
			if string(m.Payload) == "1" {
				return nil, nil
			}
			return next(m)
		}
	}
	for name, tt := range map[string]struct {
		middleware message.HandlerMiddleware
		want       []string
	}{
		"skip":           {skipOne, []string{"0", "2", "3"}},
		"retry":          {middleware.Retry{MaxRetries: 5, InitialInterval: time.Millisecond}.Middleware, numbers(4)},
		"nack, as it is": {middleware.Recoverer, numbers(4)},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := &broker{bodies: numbers(4)}
				h, _ := b.harness(t)
				h.Start(dsl.From("fake:in").Use(tt.middleware).NoErrorHandler().Process(only("2", routetest.FailFirst(3))).To("fake:a").To("fake:out"))
				advance(time.Minute)
				expect(t, "sent", b.got("out"), tt.want...)
				expect(t, "acknowledged", b.acks(), b.bodies...)
			})
		})
	}
}

func TestMiddlewareMayAcknowledgeFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: numbers(50)}
		h, _ := b.harness(t)
		h.Start(dsl.From("fake:in").Use(middleware.InstantAck).To("fake:a").To("mock:out")).Mock("mock:out").Await(50)
		expect(t, "acknowledged", b.acks(), b.bodies...)
	})
}

func TestARouteMountsOnTheUsersRouter(t *testing.T) {
	b := &broker{bodies: numbers(3)}
	h, _ := b.harness(t)
	testenv.Check(t, h.Engine.Add(dsl.From("fake:in").ID("mounted").WireTap("mock:copies").To("mock:out").To("fake:out")))
	router := message.NewDefaultRouter(nil)
	router.AddMiddleware(func(next message.HandlerFunc) message.HandlerFunc {
		return func(m *message.Message) ([]*message.Message, error) {
			m.Metadata.Set("handler", message.HandlerNameFromCtx(m.Context()))
			return next(m)
		}
	})
	testenv.Check(t, h.Engine.Mount(router))
	stopped := make(chan error)
	go func() { stopped <- router.Run(context.Background()) }()

	if got := h.Mock("mock:out").Await(3)[0].Headers.Get("handler"); got != "mounted" {
		t.Errorf("the Router's middleware saw the handler %v", got)
	}
	testenv.Check(t, router.Close()) // with sends still unanswered
	testenv.Check(t, <-stopped)
	expect(t, "acknowledged", b.acks(), b.bodies...)
	h.Mock("mock:copies").ExpectBodies(b.bodies...)
}
