// Package store is the component for store: URIs, which write to a message store and replay from it.
//
// A send returns once its entry is on disk, and a redelivered message is stored only once. Package archive reads and
// verifies a store. Start with [New].
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/internal/catalogue"
	"github.com/sakia-go/sakia/internal/claim"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/archive"
	"github.com/sakia-go/sakia/route/state"
)

type options struct {
	Name        string        `uri:"name,path" doc:"Name of the store."`
	Retention   string        `uri:"retention" doc:"How long entries are kept before they are removed, such as 30d or 7y. By default they are kept for ever."`
	KeepAtLeast string        `uri:"keepAtLeast" doc:"Minimum retention, such as 10y. Younger entries cannot be erased. It remains in force until a route sets another value; 0d lifts it."`
	Encrypt     bool          `uri:"encrypt" doc:"Encrypt new entries with the first key in the keys option."`
	Keys        string        `uri:"keys" env:"SAKIA_ENCRYPTION_KEYS" doc:"Encryption keys, as comma-separated ID:SECRET pairs. The first encrypts new entries; keep older keys in the list to read older entries."`
	SealKey     string        `uri:"sealKey" doc:"PEM file of the Ed25519 private key that signs seals. Requires sealTo."`
	SealTo      string        `uri:"sealTo" doc:"Folder to write seals to. Requires sealKey."`
	SealEvery   time.Duration `uri:"sealEvery" default:"1h" doc:"How often the store is sealed if it has new entries. It is also sealed at start-up and at shutdown."`
	Authority   string        `uri:"timestampUrl" doc:"URL of an RFC 3161 time-stamping authority that stamps each seal."`
	Since       string        `uri:"since" doc:"Replay only the entries at or after this time: a date, a time, or a duration before now such as 6h."`
	Until       string        `uri:"until" doc:"Replay only the entries before this time: a date, a time, or a duration before now such as 6h."`
	Channel     string        `uri:"channel" doc:"Replay only the messages that came from this topic, queue or folder."`
	Tap         string        `uri:"tap" doc:"Replay only the copies made by the tap with this ID."`
	MessageID   string        `uri:"messageId" doc:"Replay only the entries with this message ID."`
	Where       string        `uri:"where" doc:"Replay only the messages that match this condition, written in expr."`
	Rate        float64       `uri:"rate" doc:"Maximum number of messages to replay per second. By default there is no limit."`
}

// New returns the component for store: URIs. It needs a state layer.
func New() route.Component {
	return route.NewComponent("store", route.Endpoints[options]{From: newSource, To: newSink})
}

func (o options) open(s *route.Scope) (*archive.Store, error) {
	chains, stateErr := s.State()
	store, err := archive.Open(chains, o.Name, o.Keys)
	return store, errors.Join(stateErr, err)
}

func newSource(s *route.Scope, o options) (route.Source, error) {
	r := &archive.Replay{Name: "route " + s.RouteID(), To: "route " + s.RouteID(), Rate: o.Rate, Selection: archive.Selection{Channel: o.Channel, Tap: o.Tap, MessageID: o.MessageID}}
	errs := make([]error, 4)
	r.Places, _ = s.State()
	r.Store, errs[0] = o.open(s)
	r.Since, errs[1] = archive.ParseTime(o.Since)
	r.Until, errs[2] = archive.ParseTime(o.Until)
	if o.Where != "" {
		r.Where, errs[3] = s.Expr(o.Where)
	}
	return r, errors.Join(errs...)
}

func newSink(s *route.Scope, o options) (route.Processor, error) {
	store, err := o.open(s)
	if err != nil {
		return nil, err
	} else if o.Encrypt && o.Keys == "" {
		return nil, errors.New("encrypt needs a key, from $SAKIA_ENCRYPTION_KEYS or the option keys")
	}
	subject, gaps, names := "store:"+o.Name, recordGaps(s, o.Name, store), newKeyNames(s, o.Name)
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		row, err := store.Row(ex, s.Now(), o.Encrypt)
		if err != nil {
			return err
		}
		if gaps.add(row.Tap); row.Keys != nil {
			names.note(ctx, ex)
		}
		return batch.Write(ctx, ex, subject, row, len(row.Data), func() batch.Sink[state.Row] {
			return batch.Sink[state.Row]{Subject: subject, Commit: func(ctx context.Context, _ *route.Scope, rows []state.Row) error { return store.Append(ctx, rows) }}
		})
	}), errors.Join(o.startUpkeep(s, store), o.recordMinRetention(s))
}

// recordMinRetention stores keepAtLeast in the catalogue, where an erasure looks it up.
func (o options) recordMinRetention(s *route.Scope) error {
	if o.KeepAtLeast == "" {
		return nil
	}
	least, err := option.Period(o.KeepAtLeast)
	switch most, _ := option.Period(o.Retention); { // startUpkeep reports an invalid retention
	case err != nil:
		return fmt.Errorf("keepAtLeast is %q; %w", o.KeepAtLeast, err)
	case most != 0 && most < least:
		return errors.New("retention would remove entries that keepAtLeast says must be kept")
	case s.RouteID() == "":
		return errors.New("keepAtLeast needs a store whose name is fixed")
	}
	route.Internal(private.Key).Catalogue(s, func(ctx context.Context, store state.Store) error {
		return catalogue.Duties.Put(ctx, store, catalogue.Duty{Owner: "store:" + o.Name, Period: least}, nil)
	})
	return nil
}

// upkeep contains the options that apply to a whole store, so all steps that set them must agree.
type upkeep struct{ retention, sealTo string }

// startUpkeep starts retention and sealing, once for each store.
func (o options) startUpkeep(s *route.Scope, store *archive.Store) error {
	own := upkeep{o.Retention, o.SealTo}
	switch {
	case (o.SealKey == "") != (o.SealTo == "") || o.Authority != "" && o.SealTo == "" || o.SealEvery <= 0:
		return errors.New("sealing needs sealKey, sealTo and a sealEvery above 0")
	case own == upkeep{}:
		return nil
	case route.Internal(private.Key).Owner(s) == nil:
		return errors.New("retention and sealing need a store whose name is fixed")
	}
	type key struct{}
	upkeeps := route.Shared(s, key{}, func() *claim.Table[string, upkeep] { return &claim.Table[string, upkeep]{} })
	if other, ok := upkeeps.Planned(o.Name); ok && other != own {
		return errors.New("another step gives this store a different retention or sealTo")
	}
	upkeeps.Add(route.Internal(private.Key).Owner(s), o.Name, own)
	if o.Retention != "" {
		kept, err := option.Period(o.Retention)
		if err != nil || kept == 0 {
			return fmt.Errorf("retention is %q; %w", o.Retention, cmp.Or(err, errors.New("that would keep nothing")))
		}
		every(s, "store:"+o.Name+": retention", min(kept/10, time.Hour), false, func(ctx context.Context) error {
			_, err := store.Expire(ctx, s.Now(), kept)
			return err
		})
	}
	if o.SealTo == "" {
		return nil
	}
	private, _, err := archive.ReadKey(o.SealKey)
	if err == nil && private == nil {
		err = errors.New("sealKey must be the private key")
	}
	every(s, "store:"+o.Name+": sealing", o.SealEvery, true, func(ctx context.Context) error {
		_, err := store.Seal(ctx, archive.Sealer{Dir: o.SealTo, Key: private, Authority: o.Authority}, s.Now())
		return err
	})
	return err
}

// every runs chore at start-up, then at each interval, and at shutdown if atEnd is set. A lease ensures that only one
// instance runs it at a time.
func every(s *route.Scope, subject string, interval time.Duration, atEnd bool, chore func(context.Context) error) {
	do := func(ctx context.Context) (err error) {
		_, leadErr := s.Lead(ctx, subject, func(ctx context.Context) { err = chore(ctx) })
		if err = cmp.Or(leadErr, err); errors.Is(err, route.ErrNotFound) { // the store has no entries yet
			err = nil
		}
		if ctx.Err() == nil {
			s.Advise(subject, err)
		}
		return err
	}
	route.Internal(private.Key).InTurn(s, subject, func(ctx context.Context) {
		for wait := time.Duration(0); backoff.Sleep(ctx, wait) == nil; {
			if wait = interval; do(ctx) != nil {
				wait = min(interval, time.Minute)
			}
		}
		if atEnd {
			last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
			defer cancel()
			_ = do(last) // do reports the error
		}
	})
}
