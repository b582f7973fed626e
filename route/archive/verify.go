package archive

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state"
)

// Breach is the first place where a store is not as it was written.
type Breach struct {
	Entry int64
	// What reads on from the entry's number.
	What string
}

func (b *Breach) Error() string { return fmt.Sprintf("entry %d %s", b.Entry, b.What) }

// Report is what [Store.Verify] has found to be whole.
type Report struct {
	// First and Last number the entries. Retention has removed those before.
	First int64 `json:"first"`
	Last  int64 `json:"last"`
	// Sealed is the newest entry that a seal covers, or 0.
	Sealed int64 `json:"sealed"`
	// ExpiredBefore is the time that the last run of retention went by.
	ExpiredBefore time.Time `json:"expired_before,omitzero"`
	// Gaps are the times for which the store is known to lack messages, although it is unchanged.
	Gaps []Gap `json:"gaps,omitempty"`
}

// Verify follows the chain, and holds it to the seals. It needs no key. If the store has been tampered
// with, the error is a [Breach].
func (s *Store) Verify(ctx context.Context, seals []Seal) (Report, error) {
	for {
		head, err := s.Head(ctx)
		if err != nil && (len(seals) == 0 || !errors.Is(err, route.ErrNotFound)) {
			return Report{}, err
		}
		report, err := s.verify(ctx, head, seals)
		if now, headErr := s.Head(ctx); err == nil || headErr != nil || now.Trimmed == head.Trimmed {
			return report, err
		} // else retention has run meanwhile
	}
}

func (s *Store) verify(ctx context.Context, head state.Head, seals []Seal) (Report, error) {
	report, previous, expired := Report{First: head.Trimmed + 1, Last: head.Trimmed}, head.TrimmedLink, int64(0)
	sealed, furthest := map[int64][]Seal{}, Seal{}
	for _, seal := range seals {
		if sealed[seal.Entry] = append(sealed[seal.Entry], seal); seal.Entry > furthest.Entry {
			furthest = seal
		}
	}
	// From before the start, so that a row which has been put there shows too.
	for r, err := range s.chains.Rows(ctx, s.name, state.Filter{After: -1 << 62}) {
		if err == nil {
			err = s.check(ctx, report.Last+1, previous, r)
		}
		if err != nil {
			return report, err
		}
		for _, seal := range sealed[r.Seq] {
			if !bytes.Equal(seal.Link, r.Link) {
				return report, &Breach{r.Seq, fmt.Sprintf("is not the one sealed at %s: the store has been rewritten, somewhere from entry %d on", seal.at(), max(report.Sealed+1, report.First))}
			}
			report.Sealed = r.Seq
		}
		var n note
		if isNote(r) && json.Unmarshal(r.Data[1:], &n) == nil && n.Through > expired {
			expired, report.ExpiredBefore = n.Through, n.Before
		} else if n.Gap != nil {
			report.Gaps = join(report.Gaps, *n.Gap)
		}
		report.Last, previous = r.Seq, r.Link
	}
	switch {
	case furthest.Entry > report.Last:
		return report, &Breach{report.Last + 1, fmt.Sprintf("has been removed: the store was cut short, and had %d entries when it was sealed at %s", furthest.Entry, furthest.at())}
	case head.Last > report.Last:
		return report, &Breach{report.Last + 1, "has been removed, with all that followed"}
	case head.Trimmed > expired:
		return report, &Breach{expired + 1, "has been removed, and not by retention"}
	}
	return report, nil
}

// check returns why r is not the entry with the given number.
func (s *Store) check(ctx context.Context, want int64, previous []byte, r state.Row) error {
	switch written := numberOf(r); {
	case r.Seq < want:
		return &Breach{r.Seq, "has been put in before the store's start"}
	case r.Seq == want && bytes.Equal(r.Link, s.link(previous, r)):
		return nil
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
	if r.Seq == want && numberOf(r) != want+1 { // else those behind it were moved up
		return &Breach{want, "has been changed"}
	}
	return &Breach{want, "has been removed"}
}

// numberOf returns the number that a row was written with.
func numberOf(r state.Row) int64 {
	if len(r.Link) < 8 {
		return 0
	}
	return int64(binary.BigEndian.Uint64(r.Link))
}
