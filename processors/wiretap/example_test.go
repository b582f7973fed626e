package wiretap_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/sakia-go/sakia/components/mock"
	"github.com/sakia-go/sakia/components/stream"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
)

// A tap in a route copies two fields of the final results, and accounts for the others.
func Example() {
	lab := dsl.From("stream:in").
		WireTap("stream:out", wiretap.Block, wiretap.When(dsl.Expr(`body.status == "final"`)), wiretap.Fields("id", "status")).
		To("mock:emr")

	input := strings.NewReader(`{"id":1,"status":"draft","value":4.1}` + "\n" + `{"id":2,"status":"final","value":5.6}`)
	engine := route.NewEngine(route.With(stream.New(input, os.Stdout, os.Stderr), mock.New(nil)), route.WithMaxMessages(2))
	if err := engine.Add(lab); err != nil {
		panic(err)
	}
	if err := engine.Run(context.Background()); err != nil {
		panic(err)
	}
	ledger := engine.Taps()[0].Ledger
	fmt.Println(ledger.Seen, "seen,", ledger.Delivered, "delivered,", ledger.Filtered, "filtered")
	// Output:
	// {"id":2,"status":"final"}
	// 2 seen, 1 delivered, 1 filtered
}

// A tap on a Watermill handler. On a Router, pass tap.Middleware to AddMiddleware.
func ExampleOpen() {
	engine := route.NewEngine(route.With(stream.New(nil, os.Stdout, os.Stderr)))
	tap, err := wiretap.Open(engine, "stream:out", wiretap.Redact(redact.PII([]byte("any text of 16 bytes or more"))))
	if err != nil {
		panic(err)
	}
	handler := tap.Middleware(message.PassthroughHandler)

	produced, err := handler(message.NewMessage("1", []byte(`{"total":5,"email":"someone@mail.example"}`)))
	if err != nil {
		panic(err)
	}
	if err := tap.Close(); err != nil { // which sends the copies that are waiting
		panic(err)
	}
	fmt.Println(string(produced[0].Payload))
	// Output:
	// {"total":5}
	// {"total":5,"email":"someone@mail.example"}
}
