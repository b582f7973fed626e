package route_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"
	"github.com/ThreeDotsLabs/watermill/pubsub/gochannel"

	"github.com/sakia-go/sakia/components/direct"
	"github.com/sakia-go/sakia/components/stream"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/route"
)

// A route reads and writes a Pub/Sub of Watermill's, on a Router that may have other handlers.
func ExampleEngine_Mount() {
	bus, router := gochannel.NewGoChannel(gochannel.Config{Persistent: true}, nil), message.NewDefaultRouter(nil)
	defer bus.Close()
	router.AddMiddleware(middleware.Recoverer)

	engine := route.NewEngine(route.With(route.Watermill("bus", bus, bus)))
	if err := engine.Add(dsl.From("bus:orders").AsHandler().SetBody(dsl.Simple("ship ${body}")).To("bus:shipments")); err != nil {
		panic(err)
	}
	if err := engine.Mount(router); err != nil {
		panic(err)
	}
	router.AddConsumerHandler("print", "shipments", bus, func(msg *message.Message) error {
		fmt.Println(msg.UUID, string(msg.Payload))
		go router.Close() //nolint:errcheck // Run returns when it is done
		return nil
	})

	if err := errors.Join(bus.Publish("orders", message.NewMessage("order-1", []byte("tea"))), router.Run(context.Background())); err != nil {
		panic(err)
	}
	// Output: order-1 ship tea
}

func ExampleEngine_Send() {
	engine := route.NewEngine(route.With(direct.New()))
	if err := engine.Add(dsl.From("direct:greet").SetBody(dsl.Simple("Hello, ${body}"))); err != nil {
		panic(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- engine.Run(ctx) }()
	<-engine.Ready()

	ex := route.NewExchange([]byte("world"))
	err := engine.Send(ctx, "direct:greet", ex)
	stop()
	fmt.Println(ex.Text(), err, <-stopped)
	// Output: Hello, world <nil> <nil>
}

func ExamplePermanent() {
	charge := dsl.Func(func(context.Context, *route.Exchange) error {
		fmt.Println("charging")
		return route.Permanent(errors.New("the card has expired"))
	})
	payments := dsl.From("stream:in").DeadLetterChannel("stream:out", dsl.Redeliver(5, 0)).Process(charge)

	engine := route.NewEngine(route.With(stream.New(strings.NewReader("payment 1"), os.Stdout, os.Stderr)), route.WithMaxMessages(1))
	if err := engine.Add(payments); err != nil {
		panic(err)
	}
	if err := engine.Run(context.Background()); err != nil {
		panic(err)
	}
	// Output:
	// charging
	// payment 1
}

func ExampleNewComponent() {
	type options struct {
		Room string `uri:"room,path" doc:"Where to post."`
		Tone string `uri:"tone" enum:"calm,urgent" default:"calm" doc:"How it is shown."`
	}
	chat := route.NewComponent("chat", route.Endpoints[options]{To: func(_ *route.Scope, o options) (route.Processor, error) {
		return route.ProcessorFunc(func(_ context.Context, ex *route.Exchange) error {
			_, err := fmt.Println(o.Room, o.Tone, ex.Text())
			return err
		}), nil
	}})

	engine := route.NewEngine(route.With(chat))
	for _, uri := range []string{"chat:ward-3?tone=urgent", "chat:ward-3?tone=loud"} {
		if err := engine.Send(context.Background(), uri, route.NewExchange([]byte("a result is in"))); err != nil {
			fmt.Println(err)
		}
	}
	// Output:
	// ward-3 urgent a result is in
	// chat:ward-3: tone is "loud"; use calm or urgent
}
