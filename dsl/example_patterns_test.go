package dsl_test

import (
	"context"
	"time"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/processors/format"
	"github.com/sakia-go/sakia/processors/monitor"
	"github.com/sakia-go/sakia/processors/redact"
)

func ExampleChain_Aggregate() {
	r := dsl.From("direct:in").
		Aggregate(processors.Aggregation{Key: dsl.Expr("body[:1]"), Strategy: processors.GroupBodies(), Size: dsl.Constant(2)}, dsl.Steps().To("mock:out"))

	send([]string{"a1", "b1", "b2", "a2"}, r)
	// Output:
	// out: ["b1","b2"]
	// out: ["a1","a2"]
}

func ExampleChain_Choice() {
	r := dsl.From("direct:in").
		Choice(dsl.When(dsl.Expr("body > 10")).To("mock:large"), dsl.Otherwise().To("mock:small"))

	send([]string{"5", "50"}, r)
	// Output:
	// large: 50
	// small: 5
}

func ExampleChain_CircuitBreaker() {
	r := dsl.From("direct:in").
		CircuitBreaker(processors.Breaker{Window: 1}, dsl.Steps().Validate(dsl.Expr("body > 0")).To("mock:out"), dsl.Steps().To("mock:fallback"))

	send([]string{"1", "0", "2"}, r)
	// Output:
	// fallback: 0
	// fallback: 2
	// out: 1
}

func ExampleChain_ClaimCheck() {
	r := dsl.From("direct:in").
		ClaimCheck(processors.ClaimCheck{Operation: "Push"}).
		SetBody(dsl.Constant("small")).
		To("mock:out").
		ClaimCheck(processors.ClaimCheck{Operation: "Pop"}).
		To("mock:out")

	send([]string{"large"}, r)
	// Output:
	// out: small
	// out: large
}

func ExampleChain_ConvertBodyTo() {
	r := dsl.From("direct:in").
		ConvertBodyTo("Integer", "").
		SetBody(dsl.Expr("body + 1")).
		To("mock:out")

	send([]string{"41"}, r)
	// Output:
	// out: 42
}

func ExampleChain_DeadLetterChannel() {
	r := dsl.From("direct:in").
		DeadLetterChannel("mock:dead", dsl.Redeliver(2, time.Millisecond)).
		Validate(dsl.Expr("body > 0")).
		To("mock:out")

	send([]string{"1", "0"}, r)
	// Output:
	// dead: 0
	// out: 1
}

func ExampleChain_Delay() {
	r := dsl.From("direct:in").
		Delay(dsl.Constant("10ms")).
		To("mock:out")

	send([]string{"a"}, r)
	// Output:
	// out: a
}

func ExampleChain_Detour() {
	r := dsl.From("direct:in").
		Detour("checks", true, dsl.Steps().To("mock:check")).
		To("mock:out")

	send([]string{"a"}, r)
	// Output:
	// check: a
	// out: a
}

func ExampleChain_DynamicRouter() {
	r := dsl.From("direct:in").
		DynamicRouter(dsl.Expr(`properties.CamelSlipEndpoint == nil ? "mock:out" : nil`))

	send([]string{"a"}, r)
	// Output:
	// out: a
}

func ExampleChain_Enrich() {
	r := dsl.From("direct:in").
		Enrich(dsl.Constant("direct:price"), processors.Strategy{}).
		To("mock:out")
	prices := dsl.From("direct:price").
		SetBody(dsl.Simple("${body}: 5"))

	send([]string{"tea"}, r, prices)
	// Output:
	// out: tea: 5
}

func ExampleChain_Filter() {
	r := dsl.From("direct:in").
		Filter(dsl.Expr("body.paid")).
		SetBody(dsl.Expr("body.id")).
		To("mock:out")

	send([]string{`{"id":1,"paid":true}`, `{"id":2}`}, r)
	// Output:
	// out: 1
}

func ExampleChain_IdempotentConsumer() {
	r := dsl.From("direct:in").
		IdempotentConsumer(processors.Idempotence{Key: dsl.Simple("${body}")}, dsl.Steps().To("mock:out"))

	send([]string{"a", "b", "a"}, r)
	// Output:
	// out: a
	// out: b
}

func ExampleChain_If() {
	r := dsl.From("direct:in").
		If(dsl.Simple("${body} == 'test'"), dsl.Steps().Stop()).
		To("mock:out")

	send([]string{"test", "real"}, r)
	// Output:
	// out: real
}

func ExampleChain_InterceptSendToEndpoint() {
	routes := dsl.Rules().
		InterceptSendToEndpoint(dsl.Interception{URI: "mock:lab*", Steps: dsl.Steps().WireTap("mock:audit").Chain}).
		Apply(dsl.From("direct:in").ToD("mock:${body}"))

	send([]string{"lab", "shop"}, routes...)
	// Output:
	// audit: lab
	// lab: lab
	// shop: shop
}

func ExampleChain_LoadBalance() {
	r := dsl.From("direct:in").
		LoadBalance(processors.RoundRobin(), dsl.Steps().To("mock:a").To("mock:b"))

	send([]string{"1", "2", "3"}, r)
	// Output:
	// a: 1
	// a: 3
	// b: 2
}

func ExampleChain_Loop() {
	r := dsl.From("direct:in").
		Loop(processors.Loop{Times: dsl.Constant(2)}, dsl.Steps().SetBody(dsl.Simple("${body}!")).To("mock:out"))

	send([]string{"a"}, r)
	// Output:
	// out: a!
	// out: a!!
}

func ExampleChain_Marshal() {
	r := dsl.From("direct:in").
		Unmarshal(format.XML{}).
		Marshal(format.JSON{}).
		Marshal(format.Gzip{}).
		Unmarshal(format.Gzip{}).
		To("mock:out")

	send([]string{"<o><id>1</id></o>"}, r)
	// Output:
	// out: {"id":"1"}
}

func ExampleChain_MessageHistory() {
	r := dsl.From("direct:in").
		ID("lab").
		MessageHistory().
		WireTap("log:audit").
		SetBody(dsl.Expr("properties.CamelMessageHistory[0].tap")).
		To("mock:out")

	send([]string{"a"}, r)
	// Output:
	// out: lab.tap1
}

func ExampleChain_Monitor() {
	r := dsl.From("direct:in").
		Monitor(monitor.Deadline{
			Common: monitor.Common{Time: dsl.Expr("body.at")}, Within: 30 * time.Minute,
			Key: dsl.Expr("body.id"), Start: dsl.Expr("body.critical"), End: dsl.Expr("body.delivered"),
		}, dsl.Steps().SetBody(dsl.Expr("body.key")).To("mock:late"))

	send([]string{`{"id":"LR-1","critical":true,"at":"2026-04-07T12:00:00Z"}`}, r)
	// Output:
	// late: LR-1
}

func ExampleChain_Multicast() {
	r := dsl.From("direct:in").
		Multicast(dsl.Steps().Pipeline(dsl.Steps().SetBody(dsl.Constant("x")).To("mock:a")).To("mock:b"))

	send([]string{"m"}, r)
	// Output:
	// a: x
	// b: m
}

func ExampleChain_OnCompletion() {
	r := dsl.From("direct:in").
		OnCompletion(processors.Completion{}, dsl.Steps().To("mock:out")).
		SetBody(dsl.Constant("done"))

	send([]string{"a"}, r)
	// Output:
	// out: done
}

func ExampleChain_OnException() {
	r := dsl.From("direct:in").
		OnException(dsl.Catch(processors.Exception("java.io.IOException")).SetBody(dsl.Simple("${exception.message}")), dsl.Continued()).
		ThrowException("java.net.ConnectException", "no ${body}").
		To("mock:out")

	send([]string{"line"}, r)
	// Output:
	// out: no line
}

func ExampleChain_Pipeline() {
	r := dsl.From("direct:in").
		Pipeline(dsl.Steps().SetBody(dsl.Simple("${body}!")).To("mock:out"))

	send([]string{"a"}, r)
	// Output:
	// out: a!
}

func ExampleChain_PollEnrich() {
	r := dsl.From("direct:in").
		To("seda:box").
		SetBody(dsl.Constant("gone")).
		PollEnrich(dsl.Constant("seda:box"), time.Second, processors.Strategy{}).
		To("mock:out")

	send([]string{"a"}, r)
	// Output:
	// out: a
}

func ExampleChain_RecipientList() {
	r := dsl.From("direct:in").
		RecipientList(dsl.Simple("mock:all,mock:${body}"))

	send([]string{"eu"}, r)
	// Output:
	// all: eu
	// eu: eu
}

func ExampleChain_Resequence() {
	r := dsl.From("direct:in").
		Resequence(processors.Resequencing{By: dsl.Expr("int(body)"), Size: 3}, dsl.Steps().To("mock:out"))

	send([]string{"10", "2", "1"}, r)
	// Output:
	// out: 1
	// out: 2
	// out: 10
}

func ExampleChain_RoutingSlip() {
	r := dsl.From("direct:in").
		RoutingSlip(dsl.Simple("mock:${body},mock:out"))

	send([]string{"check"}, r)
	// Output:
	// check: check
	// out: check
}

func ExampleChain_SampleEvery() {
	r := dsl.From("direct:in").
		SampleEvery(2).
		To("mock:out")

	send([]string{"1", "2", "3", "4"}, r)
	// Output:
	// out: 2
	// out: 4
}

func ExampleChain_SetHeader() {
	r := dsl.From("direct:in").
		SetHeader("h", dsl.Constant("1")).
		SetProperty("p", dsl.Constant("2")).
		SetVariable("v", dsl.Constant("3")).
		RemoveHeaders("h*").
		Transform(dsl.Expr("[headers.h, properties.p, variables.v]")).
		To("mock:out")

	send([]string{"a"}, r)
	// Output:
	// out: [null,"2","3"]
}

func ExampleChain_Sort() {
	r := dsl.From("direct:in").
		Sort(dsl.Tokenize(",")).
		To("mock:out")

	send([]string{"b,a"}, r)
	// Output:
	// out: ["a","b"]
}

func ExampleChain_Split() {
	r := dsl.From("direct:in").
		Split(dsl.Tokenize(";"), dsl.Steps().SetBody(dsl.Expr("upper(body)")), dsl.Combine(processors.Join(""))).
		To("mock:out")

	send([]string{"a;b"}, r)
	// Output:
	// out: AB
}

func ExampleChain_Threads() {
	r := dsl.From("direct:in").
		Threads(4, dsl.Steps().Step("slow", dsl.Steps().SetBody(dsl.Simple("${stepId}")).To("mock:out")))

	send([]string{"a"}, r)
	// Output:
	// out: slow
}

func ExampleChain_Throttle() {
	r := dsl.From("direct:in").
		Throttle(processors.Throttling{Max: dsl.Constant(100)}).
		To("mock:out")

	send([]string{"a"}, r)
	// Output:
	// out: a
}

func ExampleChain_ToD() {
	r := dsl.From("direct:in").
		ToD("mock:${body}")

	send([]string{"eu", "us"}, r)
	// Output:
	// eu: eu
	// us: us
}

func ExampleChain_Try() {
	r := dsl.From("direct:in").
		Try(dsl.Steps().SetBody(dsl.Expr("int(body)")), dsl.Catch().SetBody(dsl.Constant("0")), dsl.Finally().To("mock:out"))

	send([]string{"7", "x"}, r)
	// Output:
	// out: 7
	// out: 0
}

func ExampleChain_Validate() {
	r := dsl.From("direct:in").
		DeadLetterChannel("mock:invalid").
		Validate(dsl.Expr("body.total > 0")).
		To("mock:out")

	send([]string{`{"total":0}`}, r)
	// Output:
	// invalid: {"total":0}
}

func ExampleChain_WireTap() {
	r := dsl.From("direct:in").
		WireTap("mock:audit").
		Copy(dsl.Steps().SetBody(dsl.Simple("saw ${body}"))).
		To("mock:out")

	send([]string{"a"}, r)
	// Output:
	// audit: saw a
	// out: a
}

func ExampleJSON() {
	r := dsl.From("direct:in").
		Process(dsl.JSON(func(_ context.Context, n int) (int, error) { return 2 * n, nil })).
		To("mock:out")

	send([]string{"21"}, r)
	// Output:
	// out: 42
}

func ExampleStreaming() {
	r := dsl.From("direct:in").
		Unmarshal(format.CSV{Maps: true}).
		Split(dsl.Streaming(dsl.Simple("${body}")), dsl.Steps().To("mock:out"))

	send([]string{"id\n1\n2"}, r)
	// Output:
	// out: {"id":"1"}
	// out: {"id":"2"}
}

func ExampleTap_Copy() {
	r := dsl.From("direct:in").
		WireTap("mock:audit").
		Copy().
		Process(redact.PII([]byte("any text of 16 bytes or more"))).
		To("mock:out")

	send([]string{`{"total":5,"email":"ana@mail.example"}`}, r)
	// Output:
	// audit: {"total":5}
	// out: {"total":5,"email":"ana@mail.example"}
}
