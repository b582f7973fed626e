// Command lab sends one lab result through a wire tap, with no broker, and shows what each side gets.
package main

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"log/slog"

	"github.com/sakia-go/sakia/components/direct"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
)

//go:embed lab-result.json
var labResult []byte

// lab returns the route. The same route runs on real brokers if you pass kafka: or amqp: URIs.
func lab(source, observer, emr string, key []byte) *dsl.Chain {
	return dsl.From(source).
		WireTap(observer, wiretap.ID("WT-LAB-01"), wiretap.InBody, wiretap.MessageID(dsl.Expr("body.id"))).
		Copy().Process(redact.PHI(key)).End().
		To(emr)
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	var original, copied string
	keep := func(into *string) dsl.Func {
		return func(_ context.Context, ex *route.Exchange) error { *into = ex.Text(); return nil }
	}
	engine := route.NewEngine(route.With(direct.New()), route.WithLogger(slog.New(slog.DiscardHandler)))
	if err := engine.Add(
		lab("direct:clinical.lab.results", "direct:observer", "direct:emr", []byte(rand.Text())),
		dsl.From("direct:emr").Process(keep(&original)),
		dsl.From("direct:observer").Process(keep(&copied)),
	); err != nil {
		return err
	}

	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- engine.Run(ctx) }()
	err := engine.Send(ctx, "direct:clinical.lab.results", route.NewExchange(labResult))
	stop() // Run drains the tap before it returns
	if err := errors.Join(err, <-stopped); err != nil {
		return err
	}
	fmt.Printf("The medical record system gets the original:\n%s\nThe observers get the copy:\n%s\n", original, copied)
	fmt.Printf("The tap's ledger: %+v\n", engine.Taps()[0].Ledger)
	return nil
}
