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

// A channel is a topic, queue, folder or store that contains dead letters.
type channel struct {
	name string
	uri  route.URI
	// mixed is true if the channel may also contain ordinary messages. named is true if the caller asked for the
	// channel by its URI. Reading a queue consumes it, so a mixed queue is read only if it is named.
	mixed, named bool
}

// channels returns the channel that uri names. If uri is empty, it returns every dead letter channel that the routes
// have used.
func (d *Desk) channels(ctx context.Context, uri string) (all []channel, err error) {
	if uri != "" {
		u, err := route.ParseURI(uri)
		if err != nil {
			return nil, invalid("%w", err)
		} else if u.Scheme == "lake" { // a lake can be browsed, but a discard would delete its rows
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

// Locate looks uri up among the catalogue's endpoints that have one of the given uses. It returns the endpoint's full
// URI, including the options that locate it. It returns "" if there is no such endpoint, or if uri already has options.
func Locate(ctx context.Context, e *route.Engine, store state.Store, uri string, uses ...string) (string, error) {
	u, err := route.ParseURI(uri)
	if err != nil || u.Options != nil {
		return "", nil // an invalid URI is reported when it is opened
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

// errUnread marks a channel whose dead letters cannot be browsed. Callers report it as a note, not as a failure.
var errUnread = errors.New("it is not read")

// browse calls visit for each dead letter in a channel. A queue cannot be browsed, so its dead letters are moved to the
// state layer instead.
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
	case "file": // a dead letter keeps its original subfolder
		if !slices.ContainsFunc(c.uri.Options, func(o route.URIOption) bool { return o.Name == "recursive" }) {
			c.uri.Options = append(slices.Clip(c.uri.Options), route.URIOption{Name: "recursive", Value: "true"})
		}
		fallthrough
	default:
		browsed, err = route.Internal(private.Key).Browse(ctx, d.Engine, c.uri, route.Range{}, only)
	}
	if !browsed && err == nil && c.mixed {
		return refusal{fmt.Errorf("%s has received dead letters but may also contain other messages, so it is read only if you name it", c.name), errUnread}
	} else if !browsed && err == nil {
		if err = d.drain(ctx, c); errors.Is(err, route.ErrInvalid) && !c.named {
			return refusal{err, errUnread}
		}
	}
	if errors.Is(err, route.ErrNotFound) && !c.named { // the channel has not received a dead letter yet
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

// resentOf returns the number of the last entry that sakia ctl resend has sent from a store.
func (d *Desk) resentOf(ctx context.Context, store *archive.Store, name string) (int64, error) {
	return (&archive.Replay{Store: store, Places: d.State, Name: "route resend." + name}).Place(ctx)
}

// asBrowsed converts an entry to a browsed message, with the position that the entry would have in a replay.
func (d *Desk) asBrowsed(store string, e archive.Entry, resent int64) route.Browsed {
	ex := e.Message.Copy()
	d.Engine.Scope().Adopt(ex)
	ex.Origin.Position = fmt.Sprint(store, "/", e.Seq)
	return route.Browsed{Message: ex, Taken: e.Seq <= resent}
}

// drain moves a queue's dead letters to the state layer. It acknowledges each one once it is on disk.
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
			if !histories[m.id].Has(letters.Moved) { // skip a redelivery after a lost acknowledgement
				change.Hold(letters.Ref{Channel: c.name, ID: m.id}, m.stored)
				histories[m.id] = change.Mark(m.id, histories[m.id], d.mark(letters.Moved))
			}
		}
		return d.State.Write(ctx, change.Batch)
	}
	return route.Internal(private.Key).Drain(ctx, d.Engine, c.uri, route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		id := letters.ID(route.Text(ex.Headers.Get(letters.IDHeader)), "", "")
		if id == "" { // use a random ID, since identical messages may be distinct
			id = letters.NewID()
			ex.Headers.Set(letters.IDHeader, id)
		}
		stored, _ := ex.AppendBinary(nil) // it never fails
		return batch.Write(ctx, ex, key{c.name, d.Who}, moved{id, stored}, len(stored), func() batch.Sink[moved] {
			return batch.Sink[moved]{Subject: "moving the dead letters of " + c.name, Commit: commit}
		})
	}))
}
