package archive

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state"
)

// The name of a trail's chain is one of these prefixes followed by the name of a tap or a store. A store's name cannot
// contain a space, so the names never collide.
const trailOf, replaysOf = "trail of ", "replays of "

// Trail is the chain in which a tap records what happened to each message. Each entry is a pack, a compressed batch of
// records, which costs far less than one entry per record. Only Sakia's own packages use Trail.
type Trail struct{ store *Store }

// TrailOf returns the trail of a tap.
func TrailOf(_ private.Access, chains state.Chains, tap string) Trail {
	return Trail{&Store{name: label(trailOf + tap), chains: chains}}
}

// Chains lists the chains in a state layer, separated into message stores and trails.
func Chains(ctx context.Context, chains state.Chains) (stores []state.Head, trails []Trail, err error) {
	heads, err := chains.Heads(ctx)
	for _, h := range heads {
		if strings.Contains(h.Name, " ") {
			trails = append(trails, Trail{&Store{name: h.Name, chains: chains}})
		} else {
			stores = append(stores, h)
		}
	}
	return stores, trails, err
}

func (t Trail) String() string { return "the " + t.store.name }

// Tap returns the ID of the trail's tap, or "" if the trail records a store's replays.
func (t Trail) Tap() string {
	if id, ok := strings.CutPrefix(t.store.name, trailOf); ok {
		return id
	}
	return ""
}

func (t Trail) rows(now time.Time, records []trail.Record) (rows []state.Row) {
	// Packs with keys are kept small, because a search reads the whole of each pack that contains its key.
	const withKeys, without = 128, 4096
	size := without
	if slices.ContainsFunc(records, func(r trail.Record) bool { return r.Keys != "" }) {
		size = withKeys
	}
	for some := range slices.Chunk(records, size) {
		pack := trail.Pack(some)
		row := state.Row{Stored: now.UnixMilli(), Time: now.UnixMilli(), Copy: []byte(rand.Text()[:16]), Data: append(salted(trailForm, len(pack)), pack...)}
		for _, r := range some {
			row.Keys = append(row.Keys, r.Keys.Hashes()...)
		}
		rows = append(rows, row)
	}
	return rows
}

// Add appends records to the trail, and returns once they are on disk.
func (t Trail) Add(ctx context.Context, now time.Time, records []trail.Record) error {
	if len(records) == 0 {
		return nil
	}
	return t.store.Append(ctx, t.rows(now, records))
}

type pack struct {
	seq     int64
	records []trail.Record
}

func (t Trail) packs(rows iter.Seq2[state.Row, error]) iter.Seq2[pack, error] {
	return func(yield func(pack, error) bool) {
		for r, err := range rows {
			p := pack{seq: r.Seq}
			if form, data := content(r); err == nil && form != trailForm {
				continue
			} else if err == nil {
				if p.records, err = trail.Unpack(data); err != nil {
					err = fmt.Errorf("entry %d of %s: %w", r.Seq, t, err)
				}
			}
			if !yield(p, err) || err != nil {
				return
			}
		}
	}
}

// Records yields the records that have one of the keys, or all records if keys is empty. It stops at the first error.
func (t Trail) Records(ctx context.Context, keys trail.Keys) iter.Seq2[trail.Record, error] {
	rows := t.store.chains.Rows(ctx, t.store.name, state.Filter{})
	if keys != "" {
		rows = t.store.find(ctx, keys)
	}
	return func(yield func(trail.Record, error) bool) {
		for p, err := range t.packs(rows) {
			if err != nil {
				yield(trail.Record{}, err)
			}
			for _, r := range p.records {
				if (keys == "" || r.Keys.Shares(keys)) && !yield(r, nil) {
					return
				}
			}
		}
	}
}

// Verify is like [Store.Verify]. A trail that has no records yet is valid.
func (t Trail) Verify(ctx context.Context) (Report, error) {
	report, err := t.store.Verify(ctx, nil)
	if err == nil || errors.Is(err, route.ErrNotFound) {
		return report, nil
	}
	return report, fmt.Errorf("%s: %w", t, err)
}

// Expire is like [Store.Expire]. It removes nothing while any store is under a legal hold, since the trail may describe
// that store's messages.
func (t Trail) Expire(ctx context.Context, now time.Time, kept time.Duration) error {
	stores, trails, err := Chains(ctx, t.store.chains)
	if slices.ContainsFunc(stores, func(h state.Head) bool { return h.Hold != "" }) ||
		!slices.ContainsFunc(trails, func(other Trail) bool { return other.store.name == t.store.name }) {
		return err
	}
	_, expireErr := t.store.expire(ctx, now, kept)
	return cmp.Or(err, expireErr)
}
