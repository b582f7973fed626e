package demo

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sakia-go/sakia/route"
)

// standIn returns an in-memory kafka: component, so that the same route files run with or without a broker. Every route
// that reads a topic receives all of its messages, and nothing is persisted.
func standIn() route.Component {
	var all []*reader
	from := func(u route.URI) route.Source {
		r := &reader{topics: strings.Split(u.Path, ","), inbox: make(chan *route.Exchange, route.DefaultInFlight)}
		all = append(all, r)
		return r
	}
	return route.NewComponent("kafka", route.Endpoints[route.URI]{
		From:    func(_ *route.Scope, u route.URI) (route.Source, error) { return from(u), nil },
		Observe: func(_ *route.Scope, u route.URI, _ string) (route.Source, error) { return from(u), nil },
		To:      func(_ *route.Scope, u route.URI) (route.Processor, error) { return writer{u.Path, &all}, nil },
	})
}

type writer struct {
	topic   string
	readers *[]*reader
}

func (w writer) Feeds(s route.Source) bool {
	r, ok := s.(*reader)
	return ok && slices.Contains(r.topics, w.topic)
}

func (w writer) Process(ctx context.Context, ex *route.Exchange) error {
	for _, r := range *w.readers {
		if !w.Feeds(r) {
			continue
		}
		record := route.NewExchange(nil)
		record.TakeBody(ex)
		for name, value := range ex.Outbound() {
			record.Headers.Add(name, value)
		}
		position := fmt.Sprint(w.topic, "/", r.sent.Add(1))
		record.Origin = route.Origin{Channel: w.topic, Position: position, ID: position}
		select {
		case r.inbox <- record:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

type reader struct {
	topics     []string
	inbox      chan *route.Exchange
	sent, safe atomic.Int64
}

// Mark returns a function that reports whether every message sent so far has been processed. A monitor uses it to know
// when it has caught up.
func (r *reader) Mark(*route.Scope) (func() bool, error) {
	end := r.sent.Load()
	return func() bool { return r.safe.Load() >= end }, nil
}

func (r *reader) Read(ctx context.Context, in *route.Intake) error {
	lanes := map[string]*route.Lane{}
	for _, topic := range r.topics {
		lanes[topic] = in.Lane(topic, topic, route.DefaultInFlight)
		defer lanes[topic].Close(in.Context())
	}
	in.Ready()
	for {
		select {
		case <-ctx.Done():
			return nil
		case ex := <-r.inbox:
			if err := lanes[ex.Origin.Channel].Deliver(ctx, ex, func() { r.safe.Add(1) }); err != nil {
				return err
			}
		}
	}
}
