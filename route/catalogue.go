package route

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/catalogue"
	"github.com/sakia-go/sakia/route/internal/graph"
	"github.com/sakia-go/sakia/route/state"
)

// Catalogue has put write to the state layer's catalogue once the engine runs, if it has a state layer.
func (internalAPI) Catalogue(s *Scope, put func(context.Context, state.Store) error) {
	s.Background(func(ctx context.Context) { s.engine.catalogue(ctx, put) })
}

// catalogue tries until it succeeds. A try outlasts ctx for a moment, so that a short run leaves its items too.
func (e *Engine) catalogue(ctx context.Context, put func(context.Context, state.Store) error) {
	if e.host.State == nil || e.visiting {
		return
	}
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(2*time.Second, cancel) })()
	for delay := (backoff.Delay{}); ; {
		err := put(lasting, e.host.State)
		if err != nil {
			err = fmt.Errorf("it cannot be written, so trace, dlq and subject do not know all of these routes: %w", err)
		}
		if e.main.Advise("the catalogue", err); err == nil || delay.Wait(ctx) != nil {
			return
		}
	}
}

// keepNothing are the schemes from which no message can be had again.
var keepNothing = strings.Fields("direct seda mock timer cron controlbus saga json-validator validator xslt xslt-saxon schematron platform-http watermill-tap")

// noteEndpoints enters those of the routes' endpoints that are new. It needs the lock on changes.
func (e *Engine) noteEndpoints(routes ...*graph.Route) {
	if e.host.State == nil || e.visiting {
		return
	}
	var items []catalogue.Endpoint
	put := func(u URI, use string) {
		paths := []string{u.Path}
		if u.Scheme == "kafka" {
			paths = strings.Split(strings.ReplaceAll(u.Path, " ", ""), ",")
		}
		for _, u.Path = range paths {
			if u.Scheme == "" || slices.Contains(keepNothing, u.Scheme) {
				continue
			}
			item := e.endpointItem(u, use)
			if _, known := e.catalogued.LoadOrStore(item, nil); !known {
				items = append(items, item)
			}
		}
	}
	for _, r := range routes {
		put(r.Channel, catalogue.Read)
		put(r.DeadLetter, catalogue.Letters)
		for _, n := range r.Nodes {
			for _, send := range n.Sends {
				put(send.URI, catalogue.Written)
			}
		}
	}
	if items == nil {
		return
	}
	e.chores.Go(func() {
		e.catalogue(e.chores.ctx, func(ctx context.Context, store state.Store) (err error) {
			for i := 0; i < len(items) && err == nil; i++ {
				err = catalogue.Endpoints.Put(ctx, store, items[i], nil)
			}
			return err
		})
	})
}

// endpointItem keeps only those options that say where the endpoint is, since any other may be a secret.
func (e *Engine) endpointItem(u URI, use string) catalogue.Endpoint {
	name := e.channelName(u)
	where := URI{Scheme: u.Scheme, Path: strings.TrimPrefix(name, u.Scheme+":")}
	if brokers := e.Scope().Default(u.Scheme, "brokers"); brokers != "" && !slices.ContainsFunc(u.Options, func(o URIOption) bool { return o.Name == "brokers" }) {
		where.Options = []URIOption{{Name: "brokers", Value: brokers}}
	}
	for _, o := range u.Options {
		if o.Name == "to" && u.Scheme == "lake" { // a lake's store, whose folder is no local one
			store, _ := ParseURI(o.Value)
			return catalogue.Endpoint{Name: store.String() + "/" + u.Path, Use: use}
		} else if slices.Contains([]string{"brokers", "queues", "move", "recursive", "include", "exclude"}, o.Name) {
			where.Options = append(where.Options, o)
		}
	}
	return catalogue.Endpoint{Name: name, URI: where.Encode(), Use: use}
}

// putLetterChannels enters the endpoints that have got their first dead letter.
func (e *Engine) putLetterChannels(ctx context.Context, store state.Store) (err error) {
	e.letterChannels.Range(func(item, _ any) bool {
		if err = errors.Join(err, catalogue.Endpoints.Put(ctx, store, item.(catalogue.Endpoint), nil)); err == nil {
			e.letterChannels.Delete(item)
		}
		return err == nil
	})
	return err
}

// FeedsStore reports whether the copies of the scope's tap can reach a message store within this engine.
func (internalAPI) FeedsStore(s *Scope) bool {
	return s.tap != nil && s.engine.graph.Reaches(&s.tap.Tap, "store")
}

// Started reports whether the engine has.
func (internalAPI) Started(e *Engine) bool { return e.host.HasStarted() }

// Secret returns what [WithKey] gives, or else the engine's own.
func (internalAPI) Secret(e *Engine) ([]byte, error) { return e.envelopes.KnownSecret() }
