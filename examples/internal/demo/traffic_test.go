package demo

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

func TestNoMessageIsFarAheadOfTheClock(t *testing.T) {
	start := time.Date(2026, 4, 1, 0, 0, 0, 0, time.UTC)
	var messages []Message
	for _, hours := range []time.Duration{0, 1, 150, 151, 161, 171, 181} {
		at := start.Add(hours * time.Hour)
		messages = append(messages, Message{At: at, Topic: "a", Body: at.Format(time.RFC3339)})
	}
	source := &traffic{messages: slices.Values(messages), rate: 1000, ended: func(int) {}}
	source.clock.Store(start.UnixMilli())
	h := routetest.New(t, route.With(route.NewComponent("traffic", route.Endpoints[route.URI]{
		From: func(*route.Scope, route.URI) (route.Source, error) { return source, nil },
	})))
	out := h.Mock("mock:out").Answer(func(_ context.Context, ex *route.Exchange) error {
		if ahead := testenv.Must(time.Parse(time.RFC3339, ex.Text())).Sub(source.now()); ahead > furthestAhead || ahead < 0 {
			t.Errorf("the message of %s is %v ahead", ex.Text(), ahead)
		}
		return nil
	})
	h.Start(dsl.From("traffic:all").To("mock:out"))
	out.Await(len(messages))
}
