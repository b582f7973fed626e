package all_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sakia-go/sakia/components/all"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

// onBothBrokers gives test a harness, and a function that names a new queue.
func onBothBrokers(t *testing.T, test func(t *testing.T, h *routetest.Harness, queue func() string)) {
	harness := func(t *testing.T) *routetest.Harness {
		t.Parallel()
		return routetest.New(t, route.With(only(all.Components(nil, nil, nil), "amqp", "jms", "platform-http")...))
	}
	t.Run("RabbitMQ", func(t *testing.T) {
		r := testenv.NewRabbit(t)
		test(t, harness(t), func() string { return "amqp:queue:" + r.Queue(nil) })
	})
	t.Run("JMS", func(t *testing.T) {
		testenv.Need(t, "JMS_URL")
		test(t, harness(t), func() string { return "jms:queue:" + name() })
	})
}

func only(components []route.Component, schemes ...string) []route.Component {
	return slices.DeleteFunc(components, func(c route.Component) bool { return !slices.Contains(schemes, c.Schemes()[0]) })
}

func ask(from, uri string) *dsl.Chain {
	return dsl.From(from).Enrich(dsl.Constant(uri), processors.Strategy{})
}

func TestEachRequestGetsItsOwnReply(t *testing.T) {
	onBothBrokers(t, func(t *testing.T, h *routetest.Harness, queue func() string) {
		front, back, observers := queue(), queue(), queue()
		h.Start(ask("direct:in", front).To(front+"?exchangePattern=InOut"),
			ask(front, back).WireTap(observers).SetBody(dsl.Simple("(${body})")),
			dsl.From(back).SetHeader("price", dsl.Constant(7)).SetBody(dsl.Simple("${body}!")),
			dsl.From(observers).SetBody(dsl.Constant("an observer's reply")))
		var senders sync.WaitGroup
		for n := range 20 {
			senders.Go(func() {
				ex := route.NewExchange(fmt.Append(nil, n))
				err := h.Engine.Send(t.Context(), "direct:in", ex)
				if want := fmt.Sprintf("((%d!)!)", n); err != nil || ex.Text() != want || route.Text(ex.Headers.Get("price")) != "7" {
					t.Errorf("the reply is %q with %v and the error %v, want %q", ex.Text(), ex.Headers, err, want)
				}
			})
		}
		senders.Wait()
	})
}

func TestARouteThatPassesARequestOnLeavesTheReplyToTheNext(t *testing.T) {
	onBothBrokers(t, func(t *testing.T, h *routetest.Harness, queue func() string) {
		proxy, worker, own, audit := queue(), queue(), queue(), queue()
		h.Start(ask("direct:proxy", proxy), ask("direct:own", own),
			dsl.From(proxy).SetBody(dsl.Constant("translated")).To(worker),
			dsl.From(worker).Delay(dsl.Constant("200ms")).SetBody(dsl.Constant("the worker's")),
			dsl.From(own+"?exchangePattern=InOut").To(audit).Delay(dsl.Constant("200ms")).SetBody(dsl.Constant("its own")),
			dsl.From(audit).SetBody(dsl.Constant("the auditor's")))
		if a, b := h.Send("direct:proxy", "?").Text(), h.Send("direct:own", "?").Text(); a != "the worker's" || b != "its own" {
			t.Errorf("the replies are %q and %q", a, b)
		}
	})
}

func TestARequestWithNoReplyTimesOut(t *testing.T) {
	onBothBrokers(t, func(t *testing.T, h *routetest.Harness, queue func() string) {
		silent, archive, failing, sorry := queue(), queue(), queue(), queue()
		refuse := dsl.Func(func(context.Context, *route.Exchange) error { return errors.New("no") })
		timedOut := dsl.Catch(processors.Exception("org.apache.camel.ExchangeTimedOutException")).SetBody(dsl.Simple("${exception.message}"))
		h.Start(ask("direct:silent", silent+"?requestTimeout=500").OnException(timedOut, dsl.Handled()),
			ask("direct:failing", failing+"?requestTimeout=500").OnException(timedOut, dsl.Handled()), ask("direct:sorry", sorry),
			ask("direct:archive", archive+"?requestTimeout=500").OnException(timedOut, dsl.Handled()),
			dsl.From(silent+"?disableReplyTo=true").SetBody(dsl.Constant("unsaid")), dsl.From(archive).To("mock:out"),
			dsl.From(failing).DeadLetterChannel("mock:dead").Process(refuse),
			dsl.From(sorry).OnException(dsl.Catch().SetBody(dsl.Constant("sorry")), dsl.Handled()).Process(refuse))
		const none = "no reply within 500ms"
		for uri, want := range map[string]string{"direct:silent": none, "direct:archive": none, "direct:failing": none, "direct:sorry": "sorry"} {
			if got := h.Send(uri, "?").Text(); got != want {
				t.Errorf("%s gives %q, want %q", uri, got, want)
			}
		}
	})
}

func TestOnlyTheSendThatAsksWaits(t *testing.T) {
	onBothBrokers(t, func(t *testing.T, h *routetest.Harness, queue func() string) {
		listener := testenv.Must(net.Listen("tcp", anyPort))
		_ = listener.Close()
		port, unread := listener.Addr().(*net.TCPAddr).Port, queue()+"?requestTimeout=1"
		h.Start(dsl.From(fmt.Sprintf("platform-http:/in?host=127.0.0.1&port=%d", port)).To(unread).To("mock:out"),
			ask("direct:in", "direct:within").To("mock:out"), dsl.From("direct:within").To(unread))
		response, err := http.Post(fmt.Sprintf("http://%s/in", listener.Addr()), "text/plain", strings.NewReader("over HTTP"))
		testenv.Check(t, err)
		_ = response.Body.Close()
		http.DefaultClient.CloseIdleConnections()
		h.Send("direct:in", "in a route that enrich calls")
		h.Mock("mock:out").ExpectBodies("over HTTP", "in a route that enrich calls")
	})
}

func TestARouteAnswersAClientThatUsesDirectReplyTo(t *testing.T) {
	r := testenv.NewRabbit(t)
	service := r.Queue(nil)
	h := routetest.New(t, route.With(only(all.Components(nil, nil, nil), "amqp")...)).Start(dsl.From("amqp:queue:" + service).SetBody(dsl.Constant("pong")))
	conn := testenv.Must(amqp.Dial(testenv.Need(t, "AMQP_URL")))
	defer conn.Close()
	ch := testenv.Must(conn.Channel())
	replies := testenv.Must(ch.Consume("amq.rabbitmq.reply-to", "", true, false, false, false, nil))
	testenv.Check(t, ch.Publish("", service, false, false, amqp.Publishing{ReplyTo: "a queue that has gone"}))
	testenv.Check(t, ch.Publish("", service, false, false, amqp.Publishing{ReplyTo: "amq.rabbitmq.reply-to", CorrelationId: "c1"}))
	if got := <-replies; string(got.Body) != "pong" || got.CorrelationId != "c1" || got.ReplyTo != "" {
		t.Errorf("the reply is %+v", got)
	}
	testenv.Check(t, h.Stop())
	if counted := fmt.Sprint(h.Engine.Counters()); !strings.Contains(counted, "replies_unsent") || !strings.HasSuffix(counted, ":1]") {
		t.Errorf("the counters are %s, want one reply unsent", counted)
	}
}

func TestRequestsGoOnAfterAnOutage(t *testing.T) {
	for variable, option := range map[string]string{"AMQP_URL": "amqp:queue:%s?url=%s", "JMS_URL": "jms:queue:%s?replyTo=%[1]s.replies&brokerURL=%s"} {
		t.Run(variable, func(t *testing.T) {
			t.Parallel()
			server, queue := testenv.Need(t, variable), testenv.NewRabbit(t).Reserve()
			proxied, outage := behindProxy(t, server)
			uri := fmt.Sprintf(option, queue, proxied)
			service, _, _ := strings.Cut(uri, "?")
			h := routetest.New(t, route.With(only(all.Components(nil, nil, nil), "amqp", "jms")...)).
				Start(ask("direct:in", uri).ErrorHandler(dsl.Redeliver(3, 0)), dsl.From(service).SetBody(dsl.Simple("${body}!")))
			h.Send("direct:in", "before")
			outage()()
			if got := h.Send("direct:in", "after").Text(); got != "after!" {
				t.Errorf("the reply is %q", got)
			}
		})
	}
}
