package archive

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"time"

	"github.com/sakia-go/sakia/route/state"
)

// trimBatch is the most entries to delete in one transaction. It limits how long retention blocks writers.
const trimBatch = 2000

// A note is an entry that records an event in the store's own history, such as retention or a legal hold. Storing the
// event as an entry makes the chain and its seals cover it.
type note struct {
	// Through and Before record that retention is removing the entries up to number Through, all of which were stored
	// before the time Before.
	Through int64     `json:"through,omitempty"`
	Before  time.Time `json:"before,omitzero"`
	// Hold is the reason for a new legal hold. Release is true if the legal hold is being lifted.
	Hold    string `json:"hold,omitempty"`
	Release bool   `json:"release,omitempty"`
	Who     string `json:"who,omitempty"`
	// Gap records that a tap did not send all of its copies.
	Gap     *Gap         `json:"gap,omitempty"`
	Erasure *erasureNote `json:"erasure,omitempty"`
}

// hasMessage reports whether a row should contain a message. It is also true for a damaged row, so that the damage is
// reported.
func hasMessage(r state.Row) bool {
	form, _ := content(r)
	return form != noteForm && form != erasedForm
}

func (s *Store) note(ctx context.Context, now time.Time, n note) error {
	return s.Append(ctx, []state.Row{n.row(now, []byte(rand.Text()))})
}

// row converts the note to a row. If several notes have the same identity, the store keeps only the first.
func (n note) row(now time.Time, identity []byte) state.Row {
	data, _ := json.Marshal(n) // encoding text, numbers and times cannot fail
	return state.Row{Stored: now.UnixMilli(), Time: now.UnixMilli(), Copy: identity, Data: append([]byte{noteForm}, data...)}
}

// Expire removes the entries that were stored more than kept ago, and returns how many it removed. It removes nothing
// while the store is under a legal hold. The remaining entries still verify.
func (s *Store) Expire(ctx context.Context, now time.Time, kept time.Duration) (removed int64, err error) {
	if removed, err = s.expire(ctx, now, kept); err == nil {
		err = internalAPI{s}.Replays().Expire(ctx, now, kept)
	}
	return removed, err
}

func (s *Store) expire(ctx context.Context, now time.Time, kept time.Duration) (removed int64, err error) {
	head, err := s.Head(ctx)
	before := now.Add(-kept)
	for free := head.Hold == ""; free && err == nil; {
		var last state.Row
		for r, rowErr := range s.chains.Rows(ctx, s.name, state.Filter{After: head.Trimmed}) {
			if err = rowErr; err != nil || r.Stored >= before.UnixMilli() || r.Seq > head.Trimmed+trimBatch {
				break
			}
			last = r
		}
		if err != nil || last.Seq == 0 {
			break
		}
		if err = s.note(ctx, now, note{Through: last.Seq, Before: before.UTC()}); err == nil {
			free, err = s.chains.Trim(ctx, s.name, last)
		}
		if free && err == nil {
			removed, head.Trimmed = removed+last.Seq-head.Trimmed, last.Seq
		}
	}
	return removed, err
}

// Hold places the store under a legal hold, which suspends retention and erasure. An empty reason lifts the legal hold.
func (s *Store) Hold(ctx context.Context, who, reason string) error {
	_, err := s.Head(ctx)
	if err == nil {
		err = s.note(ctx, time.Now(), note{Hold: reason, Release: reason == "", Who: who})
	}
	if err != nil {
		return err
	}
	return s.chains.Hold(ctx, s.name, label(reason))
}
