package inquiry

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/catalogue"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/archive"
)

// Comparison says what [Desk.Reconcile] compares.
type Comparison struct {
	// Source is the URI of a topic, a folder or a store. A name without a scheme means a store, as it does in Store.
	Source string `json:"source"`
	Store  string `json:"store"`
	Period
	Offsets string `json:"offsets,omitempty"`
	// Tap, if set, considers only that tap's copies. Channel, if set, considers only the entries from that channel, and
	// is allowed only when two stores are compared.
	Tap     string `json:"tap,omitempty"`
	Channel string `json:"channel,omitempty"`
}

// A reconciling is the state of one call to Reconcile.
type reconciling struct {
	*Desk
	Comparison
	period route.Range
	report Report
}

// Reconcile accounts for every message in a range of a source, or in two stores. It verifies the stores too.
func (d *Desk) Reconcile(ctx context.Context, c Comparison) (Report, error) {
	period, err := c.parse()
	if err != nil {
		return Report{}, err
	}
	if period.Offsets, c.Store = c.Offsets, strings.TrimPrefix(c.Store, "store:"); !strings.Contains(c.Source, ":") {
		c.Source = "store:" + c.Source
	}
	source, err := route.ParseURI(c.Source)
	switch isStore := source.Scheme == "store"; {
	case err != nil:
		return Report{}, invalid("%w", err)
	case isStore && (c.Offsets != "" || source.Options != nil || source.Path == c.Store):
		return Report{}, invalid("give two different stores by their names, and select a part by time, channel or tap")
	case !isStore && c.Channel != "":
		return Report{}, invalid("a channel can be selected only when two stores are compared; this source is already a single channel")
	}
	r := &reconciling{d, c, period, Report{
		Time: time.Now().UTC(), Who: d.Who, Source: source.String(), Store: c.Store, Since: period.Since, Until: period.Until, Offsets: c.Offsets,
		Tap: c.Tap, Channel: c.Channel, Counts: map[string]int64{}, Missing: []Missing{},
	}}
	for _, verdict := range verdictNames {
		r.report.Counts[verdict] = 0
	}
	err = d.audited(ctx, "reconcile", "store:"+c.Store, "with "+source.String(), func() error {
		if source.Scheme == "store" {
			return r.compareStores(ctx, source.Path)
		}
		return r.compareSource(ctx, source)
	})
	if r.report.Messages == 0 {
		r.notef("the range has no message, so nothing is proved")
	}
	return r.report, err
}

func (r *reconciling) compareSource(ctx context.Context, source route.URI) error {
	if _, err := r.store(ctx, r.Store); err != nil { // fail early, before a long read of the source
		return err
	}
	b := newBook(r.secrets())
	browsed, err := route.Internal(private.Key).Browse(ctx, r.Engine, source, r.period, func(browsed route.Browsed) (bool, error) {
		m := browsed.Message
		it := &item{place: m.Origin.Position, lane: cmp.Or(m.Origin.Lane, m.Origin.Channel), time: m.Origin.Time.UnixMilli()}
		if source.Scheme != "kafka" {
			it.name = route.Text(m.Headers.Get(route.FileNameHeader))
		}
		if b.add(it); m.Headers.Get("tap_id") != nil {
			b.addCopy(it, m)
		}
		return false, nil
	})
	if err == nil && (!browsed || source.Scheme == "lake") {
		return invalid("%s: the source must be Kafka, a folder or a store, since only those keep what a route has read", source)
	} else if err != nil {
		return err
	}
	return r.settle(ctx, b, r.Store, false)
}

// compareStores looks for each store's entries in the other store.
func (r *reconciling) compareStores(ctx context.Context, other string) error {
	for i, pair := range [][2]string{{other, r.Store}, {r.Store, other}} {
		store, err := r.store(ctx, pair[0])
		if err != nil {
			return err
		}
		b := newBook(r.secrets())
		for e, err := range store.Query(ctx, archive.Selection{Since: r.period.Since, Until: r.period.Until, Channel: r.Channel, Tap: r.Tap}) {
			if err != nil {
				return err
			}
			b.add(&item{place: placeOf(e), lane: "store:" + pair[0], seq: e.Seq, copy: copyOf(e), time: e.Time.UnixMilli()})
		}
		if err := r.settle(ctx, b, pair[1], i == 1); err != nil {
			return err
		}
	}
	return nil
}

// settle looks for a book's messages in a store and in the trails of the store's taps, and adds the results to the
// report. again is true for the second direction of a comparison of two stores, where the messages that both stores
// contain have already been counted.
func (r *reconciling) settle(ctx context.Context, b *book, name string, again bool) error {
	store, err := r.store(ctx, name)
	if err != nil {
		return err
	}
	verified, err := r.verify(ctx, store, name)
	if err != nil {
		return err
	}
	// taps contains all of the store's taps, and feeding those that copied a message in the book.
	taps, feeding := map[string]bool{}, map[string]bool{}
	for e, err := range store.Query(ctx, archive.Selection{}) {
		if err != nil {
			return err
		} else if taps[e.Tap] = true; cmp.Or(r.Tap, e.Tap) == e.Tap && b.findEntry(e) {
			feeding[e.Tap] = true
		}
	}
	for _, e := range archive.Internal(private.Key, store).Erased(verified) {
		if taps[e.Tap] = true; cmp.Or(r.Tap, e.Tap) == e.Tap {
			b.find(e.Position, 0, erased)
		}
	}
	if len(feeding) > 1 {
		r.notef("%s has these messages from several taps, so a message that any one tap left out counts as accounted for; to check each tap, reconcile it separately with --tap", name)
	}
	err = r.chooseTaps(ctx, name, taps)
	for tap := range taps {
		if err == nil {
			err = r.readTrail(ctx, b, tap)
		}
	}
	if r.report.add(b, name, again); err == nil && len(r.report.Missing) > 0 {
		err = r.explain(ctx, name, taps, verified)
	}
	return err
}

// chooseTaps turns taps, which initially contains the taps whose copies are in the store, into the set of taps whose
// trails to read. It adds the taps that send to the store but have no copy in it. If r.Tap is set, it keeps only that
// tap.
func (r *reconciling) chooseTaps(ctx context.Context, store string, taps map[string]bool) error {
	delete(taps, "")
	names := slices.Collect(maps.Keys(taps))
	known, err := catalogue.Taps.All(ctx, r.State)
	for _, t := range known {
		if names = append(names, t.ID); t.Destination == "store:"+store {
			taps[t.ID] = true
		}
	}
	if r.Tap == "" || err != nil {
		return err
	} else if !slices.Contains(names, r.Tap) {
		return refusal{option.NotAmong("tap", r.Tap, slices.Compact(slices.Sorted(slices.Values(names)))), route.ErrNotFound}
	}
	clear(taps)
	taps[r.Tap] = true
	return nil
}

func (r *reconciling) verify(ctx context.Context, store *archive.Store, name string) (archive.Report, error) {
	head, headErr := store.Head(ctx)
	verified, err := store.Verify(ctx, nil)
	if err = cmp.Or(headErr, err); err != nil {
		return verified, fmt.Errorf("%s: %w", name, err)
	}
	r.report.Heads = append(r.report.Heads, Head{name, head.Last, hex.EncodeToString(head.LastLink), verified.Gaps})
	return verified, nil
}

func (r *reconciling) readTrail(ctx context.Context, b *book, tap string) error {
	from := archive.TrailOf(private.Key, r.State, tap)
	if _, err := from.Verify(ctx); err != nil {
		return err
	}
	for record, err := range from.Records(ctx, "") {
		if err != nil {
			return err
		}
		b.findRecord(record, tap)
	}
	return nil
}

// explain adds notes on the possible causes of missing messages.
func (r *reconciling) explain(ctx context.Context, store string, taps map[string]bool, verified archive.Report) error {
	if !verified.ExpiredBefore.IsZero() {
		r.notef("retention has removed what %s stored before %s", store, moment(verified.ExpiredBefore))
	}
	known, err := catalogue.Taps.All(ctx, r.State)
	spools, spoolErr := r.State.Lists(ctx, spool.Kind, "")
	for _, tap := range slices.Sorted(maps.Keys(taps)) {
		if i := slices.IndexFunc(known, func(t catalogue.Tap) bool { return t.ID == tap }); i < 0 {
			r.notef("this state has no trail of the tap %s, so the messages that it filtered or sampled out count as missing", tap)
		} else if r.report.earliest < known[i].Since.UnixMilli() {
			r.notef("the trail of the tap %s starts at %s", tap, moment(known[i].Since))
		}
	}
	for _, l := range spools {
		r.notef("%d copies are still in the spool %s", l.Count, l.Name)
	}
	return cmp.Or(err, spoolErr)
}

func (r *reconciling) notef(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.report.Notes, text) {
		r.report.Notes = append(r.report.Notes, text)
	}
}
