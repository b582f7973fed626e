package componenttest

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

const patience = 2 * time.Minute

// A trial is one test on one channel.
type trial struct {
	*testing.T
	Subject
	Channel
	// before, if set, is the reader's first step.
	before func() error
	feed   feed

	mu  sync.Mutex
	got []*route.Exchange
}

func (r *trial) wrap(text string) string {
	if r.Wrap == nil {
		return text
	}
	return r.Wrap(text)
}

func (r *trial) numbered(count int) (bodies []string) {
	for n := range count {
		bodies = append(bodies, r.wrap(fmt.Sprint("message ", n)))
	}
	return bodies
}

// A definition is a route of one step.
type definition struct {
	id, from string
	step     func(*route.Scope) (route.Processor, error)
}

func (d definition) Definition() route.Route {
	return route.Route{ID: d.id, From: d.from, Build: func(s *route.Scope) ([]route.Step, route.ErrorHandler, error) {
		p, err := d.step(s)
		return []route.Step{{Name: d.id, Processor: p}}, nil, err
	}}
}

func (r *trial) reader() route.Definition {
	before := r.before
	return definition{"reader", r.From, func(*route.Scope) (route.Processor, error) {
		return route.ProcessorFunc(func(_ context.Context, ex *route.Exchange) error {
			if before != nil {
				if err := before(); err != nil {
					return err
				}
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			r.got = append(r.got, ex.Copy())
			return nil
		}), nil
	}}
}

func (r *trial) start(routes ...route.Definition) *routetest.Harness {
	source := route.NewComponent("feed", route.Endpoints[route.URI]{From: func(*route.Scope, route.URI) (route.Source, error) { return r.feed, nil }})
	return routetest.New(r.T, append(slices.Clip(r.Options), route.With(r.Components...), route.With(source))...).Start(routes...)
}

func (r *trial) stop(h *routetest.Harness) {
	if err := h.Stop(); err != nil {
		r.Error(err)
	}
}

// send starts an engine that sends the bodies, and returns it once they are all safe. If halfway is set, it is called
// after the first half, with a function that sends the second half.
func (r *trial) send(bodies []string, headers route.Headers, halfway func(*route.Engine, func()), beside ...route.Definition) *routetest.Harness {
	r.feed = feed{make(chan *route.Exchange, len(bodies)), make(chan struct{}, len(bodies))}
	h := r.start(append(beside, definition{"sender", "feed:", func(s *route.Scope) (route.Processor, error) {
		u, err := route.ParseURI(r.To)
		if err != nil {
			return nil, err
		}
		return s.To(u)
	}})...)
	put := func(from, to int) {
		for n := from; n < to; n++ {
			ex := route.NewExchange([]byte(bodies[n]))
			ex.Headers, ex.Origin.ID = slices.Clone(headers), fmt.Sprintf("%06d", n)
			r.feed.messages <- ex
		}
	}
	half := len(bodies) / 2
	if put(0, half); halfway == nil {
		put(half, len(bodies))
	} else {
		r.await("the first half to be sent", func() bool { return len(r.feed.safe) == half })
		halfway(h.Engine, func() { put(half, len(bodies)) })
	}
	r.await("all to be sent", func() bool { return len(r.feed.safe) == len(bodies) })
	return h
}

// pass sends bodies through the channel and waits for them to arrive.
func (r *trial) pass(bodies []string, headers route.Headers, halfway func(*route.Engine, func())) {
	if !r.Keeps {
		r.receive(r.send(bodies, headers, halfway, r.reader()), bodies)
		return
	}
	r.stop(r.send(bodies, headers, halfway))
	r.receive(r.start(r.reader()), bodies)
}

// receive waits until all of the bodies have arrived, and then stops the engine.
func (r *trial) receive(h *routetest.Harness, bodies []string) {
	r.await("all to arrive", func() bool {
		got := r.bodies()
		if i := slices.IndexFunc(got, func(body string) bool { return !slices.Contains(bodies, body) }); i >= 0 {
			r.Fatalf("this was never sent: %.300q", got[i])
		}
		return !slices.ContainsFunc(bodies, func(body string) bool { return !slices.Contains(got, body) })
	})
	if err := h.Stop(); err != nil && r.Outage == nil { // a cut connection leaves its messages unfinished
		r.Error(err)
	}
}

func (r *trial) bodies() (all []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, ex := range r.got {
		if r.Unwrap == nil {
			all = append(all, ex.Text())
		} else {
			all = append(all, r.Unwrap(ex)...)
		}
	}
	return all
}

func (r *trial) await(what string, holds func() bool) {
	r.Helper()
	for tick, deadline := time.Tick(20*time.Millisecond), time.After(patience); !holds(); {
		select {
		case <-tick:
		case <-deadline:
			r.Fatalf("waited %v for %s", patience, what)
		}
	}
}
