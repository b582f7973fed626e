package inquiry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/internal/catalogue"
	"github.com/sakia-go/sakia/internal/letters"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/archive"
	"github.com/sakia-go/sakia/route/state"
)

// A channel is a place that has dead letters.
type channel struct {
	name string
	uri  route.URI
	// mixed says that it may have other messages too. Such a queue is read only if it is named.
	mixed, named bool
}

// channels returns the one that uri names, or with none all that the routes have used.
func (d *Desk) channels(ctx context.Context, uri string) (all []channel, err error) {
	if uri != "" {
		u, err := route.ParseURI(uri)
		if err != nil {
			return nil, invalid("%w", err)
		} else if u.Scheme == "lake" { // which can be browsed, and would lose its rows to a discard
			return nil, invalid("a lake keeps no dead letters that can be sent again")
		}
		return []channel{{route.Internal(private.Key).ChannelName(d.Engine, u), u, u.Scheme == "store", true}}, nil
	}
	endpoints, err := catalogue.Endpoints.All(ctx, d.State)
	add := func(c channel) {
		if !slices.ContainsFunc(all, func(other channel) bool { return other.name == c.name }) {
			all = append(all, c)
		}
	}
	for _, use := range []string{catalogue.Letters, catalogue.SomeLetters} {
		for _, e := range endpoints {
			if u, err := route.ParseURI(e.URI); e.Use == use && err == nil && u.Scheme != "direct" && u.Scheme != "log" && u.Scheme != "lake" {
				add(channel{name: e.Name, uri: u, mixed: use == catalogue.SomeLetters || u.Scheme == "store"})
			}
		}
	}
	held, heldErr := letters.Held(ctx, d.State, "")
	for _, ref := range held {
		add(channel{name: ref.Channel})
	}
	return all, cmp.Or(err, heldErr)
}

// Locate returns the URI under which the routes have an endpoint for one of the uses, with the options that say where it is.
// It returns "" if they have no such endpoint, or if uri has options of its own.
func Locate(ctx context.Context, e *route.Engine, store state.Store, uri string, uses ...string) (string, error) {
	u, err := route.ParseURI(uri)
	if err != nil || u.Options != nil {
		return "", nil // whoever opens it reports that
	}
	name := route.Internal(private.Key).ChannelName(e, u)
	endpoints, err := catalogue.Endpoints.All(ctx, store)
	for _, known := range endpoints {
		if known.Name == name && slices.Contains(uses, known.Use) {
			return known.URI, nil
		}
	}
	return "", err
}

// errUnread is the error of a channel whose letters cannot be looked at, which is no fault.
var errUnread = errors.New("it is not read")

// browse shows visit the letters that lie in a channel. Those in a queue are moved to the state layer instead.
func (d *Desk) browse(ctx context.Context, c channel, visit func(route.Browsed) (bool, error)) (err error) {
	only := func(b route.Browsed) (bool, error) {
		if c.mixed && !isLetter(b.Message) {
			return false, nil
		}
		return visit(b)
	}
	browsed := true
	switch c.uri.Scheme {
	case "":
	case "store":
		err = d.browseStore(ctx, c.uri.Path, only)
	case "file": // a letter keeps the subfolder that its name has
		if !slices.ContainsFunc(c.uri.Options, func(o route.URIOption) bool { return o.Name == "recursive" }) {
			c.uri.Options = append(slices.Clip(c.uri.Options), route.URIOption{Name: "recursive", Value: "true"})
		}
		fallthrough
	default:
		browsed, err = route.Internal(private.Key).Browse(ctx, d.Engine, c.uri, route.Range{}, only)
	}
	if !browsed && err == nil && c.mixed {
		return refusal{fmt.Errorf("%s has got dead letters and may have other messages, so it is read only if it is named", c.name), errUnread}
	} else if !browsed && err == nil {
		if err = d.drain(ctx, c); errors.Is(err, route.ErrInvalid) && !c.named {
			return refusal{err, errUnread}
		}
	}
	if errors.Is(err, route.ErrNotFound) && !c.named { // it has had no letter yet
		return nil
	}
	return err
}

func isLetter(ex *route.Exchange) bool { return ex.Headers.Get(route.ErrorHeader) != nil }

func (d *Desk) browseStore(ctx context.Context, name string, visit func(route.Browsed) (bool, error)) error {
	store, err := d.store(ctx, name)
	if err != nil {
		return err
	}
	resent, err := d.resentOf(ctx, store, name)
	if err != nil {
		return err
	}
	for e, err := range store.Query(ctx, archive.Selection{}) {
		if err == nil {
			_, err = visit(d.asBrowsed(name, e, resent))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// resentOf returns the last entry that sakia ctl resend has sent.
func (d *Desk) resentOf(ctx context.Context, store *archive.Store, name string) (int64, error) {
	return (&archive.Replay{Store: store, Places: d.State, Name: "route resend." + name}).Place(ctx)
}

// asBrowsed gives an entry the position that it has in a replay.
func (d *Desk) asBrowsed(store string, e archive.Entry, resent int64) route.Browsed {
	ex := e.Message.Copy()
	d.Engine.Scope().Adopt(ex)
	ex.Origin.Position = fmt.Sprint(store, "/", e.Seq)
	return route.Browsed{Message: ex, Taken: e.Seq <= resent}
}

// drain moves a queue's letters to the state layer. Each is acknowledged once it is on disk there.
func (d *Desk) drain(ctx context.Context, c channel) error {
	type moved struct {
		id     string
		stored []byte
	}
	type key struct{ channel, who string }
	commit := func(ctx context.Context, _ *route.Scope, all []moved) error {
		ids := make([]string, len(all))
		for i, m := range all {
			ids[i] = m.id
		}
		histories, err := letters.Histories(ctx, d.State, ids...)
		if err != nil {
			return err
		}
		var change letters.Change
		for _, m := range all {
			if !histories[m.id].Has(letters.Moved) { // else the broker has missed its acknowledgement
				change.Hold(letters.Ref{Channel: c.name, ID: m.id}, m.stored)
				histories[m.id] = change.Mark(m.id, histories[m.id], d.mark(letters.Moved))
			}
		}
		return d.State.Write(ctx, change.Batch)
	}
	return route.Internal(private.Key).Drain(ctx, d.Engine, c.uri, route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		id := letters.ID(route.Text(ex.Headers.Get(letters.IDHeader)), "", "")
		if id == "" { // two that are alike may be two messages
			id = letters.NewID()
			ex.Headers.Set(letters.IDHeader, id)
		}
		stored, _ := ex.AppendBinary(nil) // it has no error
		return batch.Write(ctx, ex, key{c.name, d.Who}, moved{id, stored}, len(stored), func() batch.Sink[moved] {
			return batch.Sink[moved]{Subject: "moving the dead letters of " + c.name, Commit: commit}
		})
	}))
}
