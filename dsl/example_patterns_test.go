package dsl_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/ThreeDotsLabs/watermill/message/router/middleware"

	"github.com/sakia-go/sakia/components/direct"
	logs "github.com/sakia-go/sakia/components/log"
	"github.com/sakia-go/sakia/components/mock"
	"github.com/sakia-go/sakia/components/seda"
	"github.com/sakia-go/sakia/components/stream"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/processors/format"
	"github.com/sakia-go/sakia/processors/monitor"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

func ExampleChain_Aggregate() {
	r := dsl.From("stream:in").
		Aggregate(processors.Aggregation{Key: dsl.Expr("body[:1]"), Strategy: processors.GroupBodies(), Size: dsl.Constant(2), Timeout: dsl.Constant("5s")}, dsl.Steps().To("stream:out"))

	input := strings.NewReader("a1\nb1\nb2\na2\nc1") // the shutdown completes the group that is still open
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(5))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// ["b1","b2"]
	// ["a1","a2"]
	// ["c1"]
}

func ExampleChain_Choice() {
	r := dsl.From("stream:in").
		Choice(dsl.When(dsl.Expr("body > 10")).To("mock:large"), dsl.Otherwise().To("mock:small"))

	input := strings.NewReader("5\n50")
	show := mock.New(func(_ context.Context, name string, ex *route.Exchange) error {
		_, err := fmt.Println(name+":", ex.Text())
		return err
	})
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr), show), route.WithMaxMessages(2))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// small: 5
	// large: 50
}

func ExampleChain_CircuitBreaker() {
	r := dsl.From("stream:in").
		CircuitBreaker(processors.Breaker{Window: 1}, dsl.Steps().Validate(dsl.Expr("body > 0")).To("mock:out"), dsl.Steps().To("mock:fallback"))

	input := strings.NewReader("1\n0\n2")
	show := mock.New(func(_ context.Context, name string, ex *route.Exchange) error {
		_, err := fmt.Println(name+":", ex.Text())
		return err
	})
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr), show), route.WithMaxMessages(3))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// out: 1
	// fallback: 0
	// fallback: 2
}

func ExampleChain_ClaimCheck() {
	r := dsl.From("stream:in").
		ClaimCheck(processors.ClaimCheck{Operation: "Push"}).
		SetBody(dsl.Constant("small")).
		To("stream:out").
		ClaimCheck(processors.ClaimCheck{Operation: "Pop"}).
		To("stream:out")

	input := strings.NewReader("large")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// small
	// large
}

func ExampleChain_ConvertBodyTo() {
	r := dsl.From("stream:in").
		ConvertBodyTo("Integer", "").
		SetBody(dsl.Expr("body + 1")).
		To("stream:out")

	input := strings.NewReader("41")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// 42
}

func ExampleChain_DeadLetterChannel() {
	r := dsl.From("stream:in").
		DeadLetterChannel("mock:dead", dsl.Redeliver(2, time.Millisecond)).
		Validate(dsl.Expr("body > 0")).
		To("mock:out")

	input := strings.NewReader("1\n0")
	show := mock.New(func(_ context.Context, name string, ex *route.Exchange) error {
		_, err := fmt.Println(name+":", ex.Text())
		return err
	})
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr), show), route.WithMaxMessages(2))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// out: 1
	// dead: 0
}

func ExampleChain_Delay() {
	r := dsl.From("stream:in").
		Delay(dsl.Constant("10ms")).
		To("stream:out")

	input := strings.NewReader("a")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// a
}

func ExampleChain_Detour() {
	r := dsl.From("stream:in").
		Detour("checks", true, dsl.Steps().To("mock:check")).
		To("mock:out")

	input := strings.NewReader("a")
	show := mock.New(func(_ context.Context, name string, ex *route.Exchange) error {
		_, err := fmt.Println(name+":", ex.Text())
		return err
	})
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr), show), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// check: a
	// out: a
}

func ExampleChain_DynamicRouter() {
	r := dsl.From("stream:in").
		DynamicRouter(dsl.Expr(`properties.CamelSlipEndpoint == nil ? "direct:out" : nil`))
	out := dsl.From("direct:out").To("stream:out")

	input := strings.NewReader("a")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr), direct.New()), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r, out), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// a
}

func ExampleChain_Enrich() {
	r := dsl.From("stream:in").
		Enrich(dsl.Constant("direct:price"), processors.Strategy{}).
		To("stream:out")
	prices := dsl.From("direct:price").
		SetBody(dsl.Simple("${body}: 5"))

	input := strings.NewReader("tea")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr), direct.New()), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r, prices), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// tea: 5
}

func ExampleChain_Filter() {
	r := dsl.From("stream:in").
		Filter(dsl.Expr("body.paid")).
		SetBody(dsl.Expr("body.id")).
		To("stream:out")

	input := strings.NewReader(`{"id":1,"paid":true}` + "\n" + `{"id":2}`)
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(2))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// 1
}

func ExampleChain_IdempotentConsumer() {
	r := dsl.From("stream:in").
		IdempotentConsumer(processors.Idempotence{Key: dsl.Simple("${body}"), Memory: 1000}, dsl.Steps().To("stream:out"))

	input := strings.NewReader("a\nb\na")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(3))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// a
	// b
}

func ExampleChain_If() {
	r := dsl.From("stream:in").
		If(dsl.Simple("${body} == 'test'"), dsl.Steps().Stop()).
		To("stream:out")

	input := strings.NewReader("test\nreal")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(2))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// real
}

func ExampleChain_InterceptSendToEndpoint() {
	routes := dsl.Rules().
		InterceptSendToEndpoint(dsl.Interception{URI: "mock:lab*", Steps: dsl.Steps().WireTap("mock:audit").Chain}).
		Apply(dsl.From("stream:in").ToD("mock:${body}"))

	input := strings.NewReader("lab\nshop")
	show := mock.New(func(_ context.Context, name string, ex *route.Exchange) error {
		_, err := fmt.Println(name+":", ex.Text())
		return err
	})
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr), show), route.WithMaxMessages(2))
	if err := cmp.Or(engine.Add(routes...), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Unordered output:
	// audit: lab
	// lab: lab
	// shop: shop
}

func ExampleChain_LoadBalance() {
	r := dsl.From("stream:in").
		LoadBalance(processors.RoundRobin(), dsl.Steps().To("mock:a").To("mock:b"))

	input := strings.NewReader("1\n2\n3")
	show := mock.New(func(_ context.Context, name string, ex *route.Exchange) error {
		_, err := fmt.Println(name+":", ex.Text())
		return err
	})
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr), show), route.WithMaxMessages(3))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// a: 1
	// b: 2
	// a: 3
}

func ExampleChain_Loop() {
	r := dsl.From("stream:in").
		Loop(processors.Loop{Times: dsl.Constant(2)}, dsl.Steps().SetBody(dsl.Simple("${body}!")).To("stream:out"))

	input := strings.NewReader("a")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// a!
	// a!!
}

func ExampleChain_Marshal() {
	r := dsl.From("stream:in").
		Unmarshal(format.XML{}).
		Marshal(format.JSON{}).
		Marshal(format.Gzip{}).
		Unmarshal(format.Gzip{}).
		To("stream:out")

	input := strings.NewReader("<o><id>1</id></o>")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// {"id":"1"}
}

func ExampleChain_MessageHistory() {
	r := dsl.From("stream:in").
		ID("lab").
		MessageHistory().
		WireTap("log:audit").
		SetBody(dsl.Expr("properties.CamelMessageHistory[0].tap")).
		To("stream:out")

	input := strings.NewReader("a")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr), logs.New()), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// lab.tap1
}

func ExampleChain_Monitor() {
	r := dsl.From("stream:in").
		Monitor(monitor.Deadline{
			Common: monitor.Common{Time: dsl.Expr("body.at")}, Within: 30 * time.Minute,
			Key: dsl.Expr("body.id"), Start: dsl.Expr("body.critical"), End: dsl.Expr("body.delivered"),
		}, dsl.Steps().SetBody(dsl.Expr("body.key")).To("stream:out"))

	input := strings.NewReader(`{"id":"LR-1","critical":true,"at":"2026-04-07T12:00:00Z"}`)
	dir, _ := os.MkdirTemp("", "state") // Open reports a failure
	defer func() { _ = os.RemoveAll(dir) }()
	store, err := sqlite.Open(context.Background(), dir)
	if err != nil {
		panic(err)
	}
	defer store.Close()
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxIdle(3*time.Second), route.WithState(store))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// LR-1
}

func ExampleChain_Multicast() {
	r := dsl.From("stream:in").
		Multicast(dsl.Steps().Pipeline(dsl.Steps().SetBody(dsl.Constant("x")).To("mock:a")).To("mock:b"))

	input := strings.NewReader("m")
	show := mock.New(func(_ context.Context, name string, ex *route.Exchange) error {
		_, err := fmt.Println(name+":", ex.Text())
		return err
	})
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr), show), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// a: x
	// b: m
}

func ExampleChain_OnCompletion() {
	r := dsl.From("stream:in").
		OnCompletion(processors.Completion{}, dsl.Steps().To("stream:out")).
		SetBody(dsl.Constant("done"))

	input := strings.NewReader("a")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// done
}

func ExampleChain_OnException() {
	r := dsl.From("stream:in").
		OnException(dsl.Catch(processors.Exception("java.io.IOException")).SetBody(dsl.Simple("${exception.message}")), dsl.Continued()).
		ThrowException("java.net.ConnectException", "no ${body}").
		To("stream:out")

	input := strings.NewReader("line")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// no line
}

func ExampleChain_Pipeline() {
	r := dsl.From("stream:in").
		Pipeline(dsl.Steps().SetBody(dsl.Simple("${body}!")).To("stream:out"))

	input := strings.NewReader("a")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// a!
}

func ExampleChain_PollEnrich() {
	r := dsl.From("stream:in").
		To("seda:box").
		SetBody(dsl.Constant("gone")).
		PollEnrich(dsl.Constant("seda:box"), time.Second, processors.Strategy{}).
		To("stream:out")

	input := strings.NewReader("a")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr), seda.New()), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// a
}

func ExampleChain_RecipientList() {
	r := dsl.From("stream:in").
		RecipientList(dsl.Simple("mock:all,mock:${body}"))

	input := strings.NewReader("eu")
	show := mock.New(func(_ context.Context, name string, ex *route.Exchange) error {
		_, err := fmt.Println(name+":", ex.Text())
		return err
	})
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr), show), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// all: eu
	// eu: eu
}

func ExampleChain_Resequence() {
	r := dsl.From("stream:in").
		Resequence(processors.Resequencing{By: dsl.Expr("int(body)"), Size: 3}, dsl.Steps().To("stream:out"))

	input := strings.NewReader("10\n2\n1\n5") // the last number starts a new batch, which the shutdown sends
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(4))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// 1
	// 2
	// 10
	// 5
}

func ExampleChain_RoutingSlip() {
	r := dsl.From("stream:in").
		RoutingSlip(dsl.Simple("mock:${body},mock:out"))

	input := strings.NewReader("check")
	show := mock.New(func(_ context.Context, name string, ex *route.Exchange) error {
		_, err := fmt.Println(name+":", ex.Text())
		return err
	})
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr), show), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// check: check
	// out: check
}

func ExampleChain_SampleEvery() {
	r := dsl.From("stream:in").
		SampleEvery(2).
		To("stream:out")

	input := strings.NewReader("1\n2\n3\n4")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(4))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// 2
	// 4
}

func ExampleChain_SetHeader() {
	r := dsl.From("stream:in").
		SetHeader("h", dsl.Constant("1")).
		SetProperty("p", dsl.Constant("2")).
		SetVariable("v", dsl.Constant("3")).
		RemoveHeaders("h*").
		Transform(dsl.Expr("[headers.h, properties.p, variables.v]")).
		To("stream:out")

	input := strings.NewReader("a")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// [null,"2","3"]
}

func ExampleChain_Sort() {
	r := dsl.From("stream:in").
		Sort(dsl.Tokenize(",")).
		To("stream:out")

	input := strings.NewReader("b,a")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// ["a","b"]
}

func ExampleChain_Split() {
	r := dsl.From("stream:in").
		Split(dsl.Tokenize(";"), dsl.Steps().SetBody(dsl.Expr("upper(body)")), dsl.Combine(processors.Join(""))).
		To("stream:out")

	input := strings.NewReader("a;b")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// AB
}

func ExampleChain_Threads() {
	r := dsl.From("stream:in").
		Threads(4, dsl.Steps().Step("slow", dsl.Steps().SetBody(dsl.Simple("${stepId}")).To("stream:out")))

	input := strings.NewReader("a")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// slow
}

func ExampleChain_Throttle() {
	r := dsl.From("stream:in").
		Throttle(processors.Throttling{Max: dsl.Constant(100)}).
		To("stream:out")

	input := strings.NewReader("a")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// a
}

func ExampleChain_ToD() {
	r := dsl.From("stream:in").
		ToD("mock:${body}")

	input := strings.NewReader("eu\nus")
	show := mock.New(func(_ context.Context, name string, ex *route.Exchange) error {
		_, err := fmt.Println(name+":", ex.Text())
		return err
	})
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr), show), route.WithMaxMessages(2))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// eu: eu
	// us: us
}

func ExampleChain_Try() {
	r := dsl.From("stream:in").
		Try(dsl.Steps().SetBody(dsl.Expr("int(body)")), dsl.Catch().SetBody(dsl.Constant("0")), dsl.Finally().To("stream:out"))

	input := strings.NewReader("7\nx")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(2))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// 7
	// 0
}

func ExampleChain_Validate() {
	r := dsl.From("stream:in").
		DeadLetterChannel("mock:invalid").
		Validate(dsl.Expr("body.total > 0")).
		To("mock:out")

	input := strings.NewReader(`{"total":0}`)
	show := mock.New(func(_ context.Context, name string, ex *route.Exchange) error {
		_, err := fmt.Println(name+":", ex.Text())
		return err
	})
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr), show), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// invalid: {"total":0}
}

func ExampleChain_WireTap() {
	r := dsl.From("stream:in").
		WireTap("mock:audit").
		Copy(dsl.Steps().SetBody(dsl.Simple("saw ${body}"))).
		To("mock:out")

	input := strings.NewReader("a")
	show := mock.New(func(_ context.Context, name string, ex *route.Exchange) error {
		_, err := fmt.Println(name+":", ex.Text())
		return err
	})
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr), show), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Unordered output:
	// audit: saw a
	// out: a
}

func ExampleJSON() {
	r := dsl.From("stream:in").
		Process(dsl.JSON(func(_ context.Context, n int) (int, error) { return 2 * n, nil })).
		To("stream:out")

	input := strings.NewReader("21")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// 42
}

func ExampleStreaming() {
	r := dsl.From("stream:in").
		SetBody(dsl.Expr(`"id\n" + replace(body, " ", "\n")`)).
		Unmarshal(format.CSV{Maps: true}).
		Split(dsl.Streaming(dsl.Simple("${body}")), dsl.Steps().To("stream:out"))

	input := strings.NewReader("1 2")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// {"id":"1"}
	// {"id":"2"}
}

func ExampleTap_Copy() {
	r := dsl.From("stream:in").
		WireTap("mock:audit").
		Copy().
		Process(redact.PII([]byte("any text of 16 bytes or more"))).
		To("mock:out")

	input := strings.NewReader(`{"total":5,"email":"ana@mail.example"}`)
	show := mock.New(func(_ context.Context, name string, ex *route.Exchange) error {
		_, err := fmt.Println(name+":", ex.Text())
		return err
	})
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr), show), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Unordered output:
	// audit: {"total":5}
	// out: {"total":5,"email":"ana@mail.example"}
}

func ExampleChain_Saga() {
	book := func(what string) processors.SagaOptions {
		return processors.SagaOptions{Compensation: "direct:cancel", Options: map[string]route.Expression{"what": dsl.Constant(what)}}
	}
	r := dsl.From("stream:in").
		DeadLetterChannel("log:dead").
		Saga(processors.SagaOptions{Timeout: time.Minute}, dsl.Steps().
			Saga(book("train"), dsl.Steps().Log("booking a train")).
			Saga(book("hotel"), dsl.Steps().Validate(dsl.Expr("body.nights > 0"))))
	cancel := dsl.From("direct:cancel").
		SetBody(dsl.Simple("cancel the ${header.what}")).
		To("stream:out")

	input := strings.NewReader(`{"nights":0}`)
	dir, _ := os.MkdirTemp("", "state") // Open reports a failure
	defer func() { _ = os.RemoveAll(dir) }()
	store, err := sqlite.Open(context.Background(), dir)
	if err != nil {
		panic(err)
	}
	defer store.Close()
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr), direct.New(), logs.New()), route.WithMaxMessages(1), route.WithState(store))
	if err := cmp.Or(engine.Add(r, cancel), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// cancel the hotel
	// cancel the train
}

func ExampleFold() {
	type Line struct{ Cents int }
	type Order struct{ Lines []Line }
	r := dsl.From("stream:in").
		Filter(dsl.Where(func(o Order) bool { return len(o.Lines) > 0 })).
		Split(dsl.Each(func(o Order) []Line { return o.Lines }), dsl.Steps(),
			dsl.Combine(dsl.Fold(func(total int, l Line) (int, error) { return total + l.Cents, nil }))).
		To("stream:out")

	input := strings.NewReader(`{"lines":[{"cents":150},{"cents":99}]}` + "\n" + `{"lines":[]}`)
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(2))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// 249
}

func ExampleCatchAs() {
	parse := dsl.JSON(func(_ context.Context, text string) (int, error) { return strconv.Atoi(text) })
	explain := func(_ context.Context, ex *route.Exchange, err *strconv.NumError) error {
		return ex.SetBody(err.Err.Error())
	}
	r := dsl.From("stream:in").
		Try(dsl.Steps().Process(parse), dsl.CatchAs(explain)).
		To("stream:out")

	input := strings.NewReader("7\nseven")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(2))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// 7
	// invalid syntax
}

func ExampleChain_AsHandler() {
	calls := 0
	flaky := dsl.Func(func(context.Context, *route.Exchange) error {
		if calls++; calls < 3 {
			return errors.New("not yet")
		}
		return nil
	})
	r := dsl.From("stream:in").
		AsHandler(middleware.Retry{MaxRetries: 5}.Middleware, middleware.Recoverer).
		Process(flaky).
		To("stream:out")

	input := strings.NewReader("a")
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(1))
	if err := cmp.Or(engine.Add(r), engine.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output:
	// a
}
