package routetest_test

import (
	"fmt"
	"testing"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/route/routetest"
)

func Example() {
	t := new(testing.T) // in a test, take its own
	orders := dsl.From("kafka:orders?groupId=shipping").
		DeadLetterChannel("kafka:orders.dead").
		Filter(dsl.Expr("body.paid")).
		To("amqp:queue:shipments")

	h := routetest.New(t).Stub("kafka", "amqp").Start(orders)
	h.Mock("amqp:queue:shipments").Answer(routetest.FailFirst(1))
	h.Send("kafka:orders", `{"id":1,"paid":true}`)
	h.Send("kafka:orders", `{"id":2,"paid":false}`)
	h.Send("kafka:orders", `{"id":3,"paid":true}`)

	h.Mock("kafka:orders.dead").ExpectBodies(`{"id":1,"paid":true}`)
	h.Mock("amqp:queue:shipments").ExpectBodies(`{"id":3,"paid":true}`)
	fmt.Println(h.Stop(), t.Failed())
	// Output: <nil> false
}

func ExampleHarness_Stub() {
	t := new(testing.T) // in a test, take its own
	err := routetest.New(t).Stub("kafka").Engine.Add(dsl.From("kafka:orders?grupId=shipping").At("orders.go:7").To("mock:out"))
	fmt.Println(err)
	// Output: orders.go:7: kafka:orders: unknown option "grupId"; did you mean "groupId"?
}
