// Command direct is Sakia's contender in the in-memory benchmark. It prints its message counts until it is killed.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/components/direct"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/route"
)

func counter(n *atomic.Int64) route.ProcessorFunc {
	return func(context.Context, *route.Exchange) error { n.Add(1); return nil }
}

func main() {
	var originals, copies atomic.Int64
	ctx, engine, body := context.Background(), route.NewEngine(route.With(direct.New())), os.Getenv("BODY")
	_ = engine.Add( // Run returns any error from Add
		dsl.From("direct:in").Filter(dsl.Expr(`headers.kind == "lab"`)).SetHeader("checked", dsl.Constant("yes")).
			Choice(dsl.When(dsl.Expr(`body.status == "final"`)).Process(counter(&originals)), dsl.Otherwise().Stop()).
			WireTap("direct:copies"),
		dsl.From("direct:copies").Process(counter(&copies)))
	go func() { log.Fatal(engine.Run(ctx)) }()
	go func() {
		for range time.Tick(20 * time.Millisecond) {
			fmt.Println("originals", originals.Load(), "copies", copies.Load())
		}
	}()
	for <-engine.Ready(); ; {
		ex := route.NewExchange(nil)
		ex.Headers.Add("kind", "lab")
		_ = ex.SetBody(body) // setting a string cannot fail
		if err := engine.Send(ctx, "direct:in", ex); err != nil {
			log.Fatal(err)
		}
	}
}
