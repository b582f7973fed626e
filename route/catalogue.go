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

// Catalogue arranges for put to write to the catalogue in the state layer once the engine runs. It does nothing if the
// engine has no state layer.
func (internalAPI) Catalogue(s *Scope, put func(context.Context, state.Store) error) {
	s.Background(func(ctx context.Context) { s.engine.catalogue(ctx, put) })
}

// catalogue calls put until it succeeds or ctx is done. An attempt may continue for 2 seconds after ctx is done, so
// that even a short run records its items.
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
			err = fmt.Errorf("it cannot be written to the state layer, so sakia trace, dlq and subject may miss some of these routes: %w", err)
		}
		if e.main.Advise("the catalogue", err); err == nil || delay.Wait(ctx) != nil {
			return
		}
	}
}

// keepNothing lists the schemes that store no messages, and so are left out of the catalogue.
var keepNothing = strings.Fields("direct seda mock timer cron controlbus saga json-validator validator xslt xslt-saxon schematron platform-http watermill-tap")

// noteEndpoints adds the routes' new endpoints to the catalogue. The caller holds e.changing.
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

// endpointItem returns the catalogue item for u. It keeps only the options that locate the endpoint, since any other
// option may be a secret.
func (e *Engine) endpointItem(u URI, use string) catalogue.Endpoint {
	name := e.channelName(u)
	where := URI{Scheme: u.Scheme, Path: strings.TrimPrefix(name, u.Scheme+":")}
	if brokers := e.Scope().Default(u.Scheme, "brokers"); brokers != "" && !slices.ContainsFunc(u.Options, func(o URIOption) bool { return o.Name == "brokers" }) {
		where.Options = []URIOption{{Name: "brokers", Value: brokers}}
	}
	for _, o := range u.Options {
		if o.Name == "to" && u.Scheme == "lake" { // the lake is in an object store, so its path is not a local folder
			store, _ := ParseURI(o.Value)
			return catalogue.Endpoint{Name: store.String() + "/" + u.Path, Use: use}
		} else if slices.Contains([]string{"brokers", "queues", "move", "recursive", "include", "exclude"}, o.Name) {
			where.Options = append(where.Options, o)
		}
	}
	return catalogue.Endpoint{Name: name, URI: where.Encode(), Use: use}
}

// putLetterChannels adds to the catalogue the endpoints that have received their first dead letter.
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

// Started reports whether the engine has started.
func (internalAPI) Started(e *Engine) bool { return e.host.HasStarted() }

// Secret returns the secret from [WithKey], or the secret that the engine generated if none was given.
func (internalAPI) Secret(e *Engine) ([]byte, error) { return e.envelopes.KnownSecret() }
