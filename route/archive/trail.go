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

// A trail's chain has one of these before the name of its tap or store. No store's name has a space.
const trailOf, replaysOf = "trail of ", "replays of "

// Trail is the chain in which a tap records what has become of messages. Its entries are packs of records, which costs far
// less than an entry for each. Only Sakia's own packages use it.
type Trail struct{ store *Store }

// TrailOf returns the trail of a tap.
func TrailOf(_ private.Access, chains state.Chains, tap string) Trail {
	return Trail{&Store{name: label(trailOf + tap), chains: chains}}
}

// Chains sorts the chains of a state layer into the stores' heads and the trails.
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

// Tap returns the ID of the trail's tap, or "" if it has a store's replays.
func (t Trail) Tap() string {
	if id, ok := strings.CutPrefix(t.store.name, trailOf); ok {
		return id
	}
	return ""
}

func (t Trail) rows(now time.Time, records []trail.Record) (rows []state.Row) {
	// A search reads the whole of each pack that has its key.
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

// Add returns once the records are on disk.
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

// Records yields those that have one of the keys, or with no keys all. It ends at an error.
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

// Verify is [Store.Verify]. A trail with no record yet is whole.
func (t Trail) Verify(ctx context.Context) (Report, error) {
	report, err := t.store.Verify(ctx, nil)
	if err == nil || errors.Is(err, route.ErrNotFound) {
		return report, nil
	}
	return report, fmt.Errorf("%s: %w", t, err)
}

// Expire is [Store.Expire]. A legal hold on any store stops it, since the trail tells of the same messages.
func (t Trail) Expire(ctx context.Context, now time.Time, kept time.Duration) error {
	stores, trails, err := Chains(ctx, t.store.chains)
	if slices.ContainsFunc(stores, func(h state.Head) bool { return h.Hold != "" }) ||
		!slices.ContainsFunc(trails, func(other Trail) bool { return other.store.name == t.store.name }) {
		return err
	}
	_, expireErr := t.store.expire(ctx, now, kept)
	return cmp.Or(err, expireErr)
}
