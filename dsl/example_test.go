package dsl_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sakia-go/sakia/components/direct"
	sakialog "github.com/sakia-go/sakia/components/log"
	"github.com/sakia-go/sakia/components/mock"
	"github.com/sakia-go/sakia/components/seda"
	"github.com/sakia-go/sakia/components/stream"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

// A whole program: it routes two orders, and stops. In the examples of the patterns, send does this part. It sends
// each body to direct:in, and prints what each mock: endpoint has got.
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

func send(bodies []string, routes ...route.Definition) {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir) //nolint:errcheck // nothing in it is needed
	store, err := sqlite.Open(context.Background(), dir)
	if err != nil {
		panic(err)
	}
	defer store.Close()
	var mu sync.Mutex
	got, arrived := map[string][]string{}, make(chan struct{})
	arrive := sync.OnceFunc(func() { close(arrived) })
	mocks := mock.New(func(_ context.Context, name string, ex *route.Exchange) error {
		mu.Lock()
		defer mu.Unlock()
		got[name] = append(got[name], name+": "+ex.Text())
		arrive()
		return nil
	})
	engine := route.NewEngine(route.With(direct.New(), seda.New(), sakialog.New(), mocks), route.WithState(store), route.WithLogger(slog.New(slog.DiscardHandler)))
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()
	if err := engine.Add(routes...); err != nil {
		panic(err)
	}
	ended := make(chan error)
	go func() { ended <- engine.Run(ctx) }()
	<-engine.Ready()
	for _, body := range bodies {
		if err := engine.Send(ctx, "direct:in", route.NewExchange([]byte(body))); err != nil {
			fmt.Println(err)
		}
	}
	select {
	case <-arrived:
	case <-ctx.Done():
	}
	if stop(); <-ended == nil {
		for _, name := range slices.Sorted(maps.Keys(got)) {
			fmt.Println(strings.Join(got[name], "\n"))
		}
	}
}
