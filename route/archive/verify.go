package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state"
)

// Breach is the error that identifies the first entry at which a store differs from what was written.
type Breach struct {
	Entry int64
	// What completes a sentence that starts with "entry N", as in "has been changed".
	What string
}

func (b *Breach) Error() string { return fmt.Sprintf("entry %d %s", b.Entry, b.What) }

// Report describes the entries that [Store.Verify] found to be intact.
type Report struct {
	// First and Last are the numbers of the oldest and newest entries. Retention has removed the entries before First.
	First int64 `json:"first"`
	Last  int64 `json:"last"`
	// Sealed is the newest entry that a seal covers, or 0.
	Sealed int64 `json:"sealed"`
	// ExpiredBefore is the cut-off time of the last retention run that removed entries.
	ExpiredBefore time.Time `json:"expired_before,omitzero"`
	// Gaps are the periods for which the store is known to lack messages, although nobody has tampered with it.
	Gaps []Gap `json:"gaps,omitempty"`
	// Erased counts the entries whose content was erased. Each belongs to one of the Erasures.
	Erased   int64     `json:"erased,omitempty"`
	Erasures []Erasure `json:"erasures,omitempty"`

	erased []erasedCopy
}

// An erasedCopy is what is still known of the message in an erased entry.
type erasedCopy struct{ Tap, Position string }

// Verify checks every link of the chain, and checks the chain against the seals. It needs no encryption key. If the
// store has been tampered with, the error is a [Breach].
func (s *Store) Verify(ctx context.Context, seals []Seal) (Report, error) {
	for {
		head, err := s.Head(ctx)
		if err != nil && (len(seals) == 0 || !errors.Is(err, route.ErrNotFound)) {
			return Report{}, err
		}
		report, err := s.verify(ctx, head, seals)
		if now, headErr := s.Head(ctx); err == nil || headErr != nil || now.Trimmed == head.Trimmed {
			return report, err
		} // otherwise retention ran during the check, so check again
	}
}

// A walk is one pass over the chain.
type walk struct {
	*Store
	Report
	previous []byte
	expired  int64
	sealed   map[int64][]Seal
	// blank contains the blanked entries that no erasure note has listed so far.
	blank map[int64]blank
}

type blank struct {
	remains []byte
	tap     string
}

func (s *Store) verify(ctx context.Context, head state.Head, seals []Seal) (Report, error) {
	w := &walk{Store: s, Report: Report{First: head.Trimmed + 1, Last: head.Trimmed}, previous: head.TrimmedLink, sealed: map[int64][]Seal{}, blank: map[int64]blank{}}
	var furthest Seal
	for _, seal := range seals {
		if w.sealed[seal.Entry] = append(w.sealed[seal.Entry], seal); seal.Entry > furthest.Entry {
			furthest = seal
		}
	}
	// Start below the first entry's number, to detect a row that was inserted there. Repeat while blanked entries are
	// unexplained and the chain is growing, since a concurrent erasure adds its note after the rows already read.
	for after, more := int64(-1<<62), true; more; after, more = w.Last, w.Last > after && len(w.blank) > 0 {
		for r, err := range s.chains.Rows(ctx, s.name, state.Filter{After: after}) {
			if err == nil {
				err = w.step(ctx, r)
			}
			if err != nil {
				return w.Report, err
			}
		}
	}
	switch {
	case len(w.blank) > 0:
		return w.Report, &Breach{slices.Min(slices.Collect(maps.Keys(w.blank))), "has been blanked, and no erasure lists it"}
	case furthest.Entry > w.Last:
		return w.Report, &Breach{w.Last + 1, fmt.Sprintf("has been removed: the store was cut short, and had %d entries when it was sealed at %s", furthest.Entry, furthest.at())}
	case head.Last > w.Last:
		return w.Report, &Breach{w.Last + 1, "has been removed, with all that followed"}
	case head.Trimmed > w.expired:
		return w.Report, &Breach{w.expired + 1, "has been removed, and not by retention"}
	}
	return w.Report, nil
}

func (w *walk) step(ctx context.Context, r state.Row) error {
	if err := w.check(ctx, w.Last+1, w.previous, r); err != nil {
		return err
	}
	for _, seal := range w.sealed[r.Seq] {
		if !bytes.Equal(seal.Link, r.Link) {
			return &Breach{r.Seq, fmt.Sprintf("is not the one sealed at %s: the store has been rewritten, somewhere from entry %d on", seal.at(), max(w.Sealed+1, w.First))}
		}
		w.Sealed = r.Seq
	}
	if form, _ := content(r); form == erasedForm {
		w.blank[r.Seq] = blank{w.remains(w.previous, r), r.Tap}
	}
	w.Last, w.previous = r.Seq, r.Link
	switch n, _ := noteIn(r); {
	case n.Through > w.expired:
		w.expired, w.ExpiredBefore = n.Through, n.Before
	case n.Gap != nil:
		w.Gaps = join(w.Gaps, *n.Gap)
	case n.Erasure != nil && n.Erasure.Who != "" && n.Erasure.Reason != "":
		for _, e := range n.Erasure.List {
			if b, ok := w.blank[e.Seq]; ok && !bytes.Equal(b.remains, e.Remains) {
				return &Breach{e.Seq, "has been changed since it was erased, or the entry before it has"}
			} else if ok {
				delete(w.blank, e.Seq)
				w.Erased, w.erased = w.Erased+1, append(w.erased, erasedCopy{b.tap, e.Position})
			}
		}
		w.Erasures = append(w.Erasures, n.Erasure.Erasure)
	}
	return nil
}

// check returns a [Breach] unless r is the intact entry with the number want.
func (s *Store) check(ctx context.Context, want int64, previous []byte, r state.Row) error {
	switch written := numberOf(r); {
	case r.Seq < want:
		return &Breach{r.Seq, "has been inserted before the store's start"}
	case r.Seq == want && bytes.Equal(r.Link, s.link(previous, r)):
		return nil
	case r.Seq == want && written == want && len(r.Link) == linkSize && bytes.Equal(r.Data, []byte{erasedForm}):
		return nil // an unsalted link covered the erased content, so only the erasure note can vouch for it
	case r.Seq == want && written == want:
		return &Breach{want, "has been changed"}
	}
	for later, err := range s.chains.Rows(ctx, s.name, state.Filter{After: want}) {
		if err != nil {
			return err
		} else if numberOf(later) == want {
			return &Breach{want, fmt.Sprintf("has been reordered: it is now number %d", later.Seq)}
		}
	}
	if r.Seq == want && numberOf(r) != want+1 { // otherwise the later rows were renumbered to hide a removal
		return &Breach{want, "has been changed"}
	}
	return &Breach{want, "has been removed"}
}
