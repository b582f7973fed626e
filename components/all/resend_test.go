package all_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sakia-go/sakia/components/all"
	"github.com/sakia-go/sakia/components/store"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

// arrival is what a source gives its one message: headers that the wire does not carry, or not as they are.
var arrival = route.Headers{
	{Name: "CamelMllpEventType", Value: "ORU"}, {Name: "count", Value: 7}, {Name: "twice", Value: "b"}, {Name: "twice", Value: "a"},
	{Name: route.KeyHeader, Value: "patient"}, {Name: "long", Value: strings.Repeat("text ", 20) + "é"}, {Name: route.FileNameHeader, Value: "result.hl7"},
}

type oneMessage struct{ body []byte }

func (s oneMessage) Read(ctx context.Context, in *route.Intake) error {
	in.Ready()
	ex := route.NewExchange(s.body)
	ex.Headers, ex.Origin.ID, ex.Properties()["CamelTimerCounter"] = slices.Clone(arrival), "RESULT-1", 3
	_, err := in.Call(ctx, "lab", ex)
	return err
}

// describe returns all of a message that a route could branch on.
func describe(ex *route.Exchange) string {
	headers := slices.Clone(ex.Headers)
	slices.SortStableFunc(headers, func(a, b route.Header) int { return cmp.Compare(a.Name[0], b.Name[0]) })
	return fmt.Sprintf("%#v %#v %v %s %s", ex.Value(), headers, ex.Properties()["CamelTimerCounter"], ex.Origin.Channel, ex.Origin.ID)
}

// testResend fails a message twice, and wants it to enter its route the same each time.
func testResend(t *testing.T, dead string, body []byte, options ...route.Option) {
	source := route.NewComponent("once", route.Endpoints[route.URI]{From: func(*route.Scope, route.URI) (route.Source, error) { return oneMessage{body}, nil }})
	h := routetest.New(t, append(options, route.With(all.Components(nil, io.Discard, io.Discard)...), route.With(source))...)
	var mu sync.Mutex
	var entered []string
	h.Start(dsl.From("once:lab").DeadLetterChannel(dead).Process(dsl.Func(func(_ context.Context, ex *route.Exchange) error {
		mu.Lock()
		defer mu.Unlock()
		entered = append(entered, describe(ex))
		return nil
	})).RemoveHeaders("CamelMllp*").SetHeader("CamelHttpMethod", dsl.Constant("PUT")).Process(routetest.FailFirst(2)))
	testenv.Eventually(t, "the dead letter", func() bool { return h.Engine.Routes()[0].Duration.Count == 1 })
	if n, err := h.Engine.ResendDeadLetters(t.Context(), "ana", "lab", ""); n != 0 || err == nil {
		t.Errorf("a letter that fails again gives %d, %v", n, err)
	}
	if n, err := h.Engine.ResendDeadLetters(t.Context(), "ana", "lab", ""); n != 1 || err != nil {
		t.Errorf("one that passes gives %d, %v", n, err)
	}
	testenv.Check(t, h.Stop())
	if len(entered) != 3 || entered[1] != entered[0] || entered[2] != entered[0] {
		t.Errorf("the route has had:\n%s", strings.Join(entered, "\n"))
	}
}

func TestADeadLetterComesBackAsItArrived(t *testing.T) {
	for kind, dead := range map[string]func(*testing.T) string{
		"kafka": func(t *testing.T) string { return "kafka:" + testenv.NewKafka(t).Topic(1) },
		"amqp":  func(t *testing.T) string { return "amqp:queue:" + testenv.NewRabbit(t).Reserve() },
		"jms":   func(t *testing.T) string { return "jms:queue:" + name() + "?brokerURL=" + testenv.Need(t, "JMS_URL") },
		"file":  func(t *testing.T) string { return "file:" + t.TempDir() + "?delay=20" },
		"store": func(*testing.T) string { return "store:dead" },
	} {
		for form, body := range map[string][]byte{"text": []byte("MSH|"), "tombstone": nil} {
			t.Run(kind+"/"+form, func(t *testing.T) {
				t.Parallel()
				testResend(t, dead(t), body, withState(t, channel{}).Options...)
			})
		}
	}
}

func TestADeadLetterComesBackFromAWSAsItArrived(t *testing.T) {
	testenv.Moto(t, testenv.FreeAddress())
	testenv.Boto(t, "queue('dead'); bucket('dead')")
	var both sync.WaitGroup
	for _, dead := range []string{"aws2-sqs:dead?waitTimeSeconds=1&visibilityTimeout=2", "aws2-s3:dead"} {
		both.Go(func() { t.Run(dead, func(t *testing.T) { testResend(t, dead, []byte("MSH|")) }) })
	}
	both.Wait()
}

func TestAReplayedMessageHasTheHeadersThatItWasStoredWith(t *testing.T) {
	options := []route.Option{withState(t, channel{}).Options[0], route.With(store.New())}
	h := routetest.New(t, options...).Start(dsl.From("direct:in").To("store:audit"))
	h.Send("direct:in", "MSH|", arrival...)
	testenv.Check(t, h.Stop())
	h = routetest.New(t, options...).Start(dsl.From("store:audit").To("mock:out"))
	if got := h.Mock("mock:out").Await(1)[0].Headers; got.Get("CamelMllpEventType") != "ORU" || got.Get("count") != 7 {
		t.Errorf("its headers are %v", got)
	}
}
