package dsl_test

import (
	"context"
	"log"
	"os"
	"strings"

	"github.com/sakia-go/sakia/components/stream"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/route"
)

// This routes two orders, and stops. With kafka.New() in the place of the streams, the URIs would be kafka:TOPIC.
func Example() {
	orders := dsl.From("stream:in").
		Filter(dsl.Expr(`body.status == "paid"`)).
		SetBody(dsl.Simple("ship ${body.id}")).
		To("stream:out")

	input := strings.NewReader(`{"id": 1, "status": "open"}` + "\n" + `{"id": 2, "status": "paid"}`)
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr)), route.WithMaxMessages(2))
	if err := engine.Add(orders); err != nil {
		log.Fatal(err)
	}
	if err := engine.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output: ship 2
}
