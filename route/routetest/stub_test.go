package routetest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/ThreeDotsLabs/watermill/message/router/middleware"

	"github.com/sakia-go/sakia/components/amqp"
	"github.com/sakia-go/sakia/components/file"
	"github.com/sakia-go/sakia/components/http"
	"github.com/sakia-go/sakia/components/kafka"
	"github.com/sakia-go/sakia/components/timer"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

func TestAStubRefusesWhatTheRealComponentDoes(t *testing.T) {
	own := route.NewComponent("own", route.Endpoints[struct {
		Name string `uri:"name,path"`
	}]{})
	for _, r := range []*dsl.Chain{
		dsl.From("kafka:in?grupId=g").To("mock:out"),
		dsl.From("kafka:in?partitionAssignor=fair").To("mock:out"),
		dsl.From("direct:in").To("kafka:no such topic"),
		dsl.From("direct:in").To("kafka:a,b"),
		dsl.From("direct:in").WireTap("kafka:out?compressionCodec=rar").Chain,
		dsl.From("direct:in").ToD("kafka:${header.to}?kee=1"),
		dsl.From("amqp:qeue:in").To("mock:out"),
		dsl.From("direct:in").To("timer:tick"),
		dsl.From("https://example.com/in").To("mock:out"),
		dsl.From("direct:in").ToD("https://${header.host}/a"),
		dsl.From("direct:in").To("file:out?fileExist=Sometimes"),
		dsl.From("direct:in").To("own:a?b=c"),
	} {
		want := routetest.New(t, route.With(kafka.New(), amqp.New(), timer.New(), http.NewSecure(), file.New(), own)).Engine.Add(r)
		got := routetest.New(t, route.With(own)).Stub("kafka", "amqp", "timer", "https", "file", "own").Engine.Add(r)
		if want == nil || fmt.Sprint(got) != want.Error() {
			t.Errorf("the stub says\n%v\nand the real component\n%v", got, want)
		}
	}
}

func TestAStubConnectsToNothing(t *testing.T) {
	const options = "?brokers=127.0.0.1:1&schemaRegistryURL=http://127.0.0.1:1"
	h := routetest.New(t).Stub("kafka", "unheard-of", "kafka").Start(dsl.From("kafka:in"+options).SetHeader("n", dsl.Expr("len(body)")).To("kafka:out" + options).To("unheard-of:a?b=c"))
	h.Send("kafka:in", "\x00\x00\x00\x00\x01a")
	h.Mock("unheard-of:a").ExpectBodies("\x00\x00\x00\x00\x01a")
}

func TestAStubRunsMiddlewareAndAnswersRequests(t *testing.T) {
	flaky, errNo := routetest.FailFirst(2), errors.New("no")
	h := routetest.New(t).Stub("kafka", "amqp").Start(
		dsl.From("kafka:in").AsHandler(middleware.Retry{MaxRetries: 2}.Middleware).Process(flaky).
			Enrich(dsl.Constant("amqp:queue:prices"), processors.Strategy{}).To("amqp:queue:prices").To("kafka:out"),
		dsl.From("amqp:queue:prices").SetBody(dsl.Simple("${body}, priced")),
		dsl.From("kafka:bad").Use(middleware.Recoverer).Process(dsl.Func(func(context.Context, *route.Exchange) error { return errNo })))
	h.Send("kafka:in", "order")
	h.Mock("kafka:out").ExpectBodies("order, priced")
	if err := h.Engine.Send(t.Context(), "kafka:bad", route.NewExchange(nil)); !errors.Is(err, errNo) || !strings.Contains(err.Error(), "route bad") {
		t.Errorf("the error is %v", err)
	}
}
