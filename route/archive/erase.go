package archive

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/route/state"
)

// ErrOnHold is returned by an attempt to erase from a store that is under a legal hold.
var ErrOnHold = errors.New("it is under a legal hold")

// Erasure records who erased entries, and why. The record remains in the chain, so Subject must be a pseudonym.
type Erasure struct {
	Subject string    `json:"subject"`
	Who     string    `json:"who"`
	Reason  string    `json:"reason"`
	Time    time.Time `json:"time"`
	// Entries is the number of entries that were erased.
	Entries int `json:"entries"`
}

// An erasureNote lists the entries of one [Erasure].
type erasureNote struct {
	Erasure
	List []erasedEntry `json:"list"`
}

type erasedEntry struct {
	Seq int64 `json:"seq"`
	// Remains is a hash of the blanked row and the previous link. It lets Verify detect later changes to the row.
	Remains []byte `json:"remains"`
	// Position lets a reconciliation account for the message.
	Position string `json:"position,omitempty"`
}

func (s *Store) remains(previous []byte, blank state.Row) []byte {
	return hashOf(previous, blank.Link, s.link(previous, blank), blank.MessageID, blank.Copy)[:16]
}

// Erase removes the content and the look-up hashes from the entries with the given numbers, and records the erasure in
// the chain. Each entry keeps its link, times, channel and tap, so the store still verifies. An entry that is already
// erased or expired is skipped.
func (s *Store) Erase(ctx context.Context, e Erasure, numbers []int64) error {
	const batch = 100 // each batch blocks other writers while it runs
	for numbers := range slices.Chunk(numbers, batch) {
		if err := s.erase(ctx, e, numbers, nil); err != nil {
			return err
		}
	}
	return nil
}

// erase erases one batch. In the same transaction it appends kept, which contains any data from the erased rows that
// must survive.
func (s *Store) erase(ctx context.Context, e Erasure, numbers []int64, kept []state.Row) error {
	evidence, err := state.EvidenceOf(s.chains)
	if strings.TrimSpace(e.Who) == "" || strings.TrimSpace(e.Reason) == "" {
		return errors.New("an erasure must say who asks for it, and why")
	} else if err != nil {
		return err
	}
	n := erasureNote{Erasure: e}
	var blanks []state.Row
	for _, seq := range numbers {
		previous, r, err := s.linked(ctx, seq)
		if err != nil {
			return err
		} else if form, _ := content(r); r.Seq != seq || form == erasedForm || form == noteForm {
			continue
		} else if err := s.check(ctx, seq, previous, r); err != nil { // an erasure must not hide tampering
			return fmt.Errorf("%s: %w", s.name, err)
		}
		entry, _ := s.entry(r) // an unreadable entry has no position
		r.Data, r.MessageID, r.Copy = append([]byte{erasedForm}, digest(r)...), nil, nil
		blanks, n.List = append(blanks, r), append(n.List, erasedEntry{seq, s.remains(previous, r), entry.Position()})
	}
	if n.Entries = len(blanks); blanks == nil {
		return nil
	}
	free, err := evidence.Erase(ctx, s.name, blanks, append(kept, note{Erasure: &n}.row(e.Time, []byte(rand.Text()))), s.setLink)
	if err == nil && !free {
		return ErrOnHold
	}
	return err
}

// linked returns the row numbered seq, or the next row if that one does not exist, and the link of the row before it.
func (s *Store) linked(ctx context.Context, seq int64) (previous []byte, _ state.Row, _ error) {
	for r, err := range s.chains.Rows(ctx, s.name, state.Filter{After: seq - 2}) {
		if err != nil || r.Seq >= seq && previous != nil {
			return previous, r, err
		} else if r.Seq >= seq {
			head, err := s.Head(ctx)
			return head.TrimmedLink, r, err
		}
		previous = r.Link
	}
	return nil, state.Row{}, nil
}

func noteIn(r state.Row) (n note, ok bool) {
	form, data := content(r)
	return n, form == noteForm && json.Unmarshal(data, &n) == nil
}

// Forget erases the trail's records that have one of the keys, keeping only their outcome, position and tag. A pack can
// only be erased as a whole, so the pack's other records are appended to the trail again.
func (t Trail) Forget(ctx context.Context, e Erasure, keys trail.Keys) error {
	var numbers []int64
	var others []trail.Record
	for p, err := range t.packs(t.store.find(ctx, keys)) {
		if err != nil {
			return err
		}
		for _, r := range p.records {
			if r.Keys.Shares(keys) { // a reconciliation must still account for the message
				r = trail.Record{Outcome: r.Outcome, Position: r.Position, Tag: r.Tag}
			}
			others = append(others, r)
		}
		numbers = append(numbers, p.seq)
	}
	return t.store.erase(ctx, e, numbers, t.rows(e.Time, others))
}
