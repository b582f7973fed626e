package archive

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"time"

	"github.com/sakia-go/sakia/route/state"
)

// trimBatch bounds how long a deletion keeps writers out.
const trimBatch = 2000

// A note is an entry that says what was done to the store, so that the chain and its seals cover that too.
type note struct {
	// Through and Before say that retention removes the entries up to that number, which were stored before then.
	Through int64     `json:"through,omitempty"`
	Before  time.Time `json:"before,omitzero"`
	// Hold is the reason for a hold, and Release that one is lifted.
	Hold    string `json:"hold,omitempty"`
	Release bool   `json:"release,omitempty"`
	Who     string `json:"who,omitempty"`
	// Gap says that a tap has not sent all that it would have.
	Gap     *Gap         `json:"gap,omitempty"`
	Erasure *erasureNote `json:"erasure,omitempty"`
}

// hasMessage is true of a damaged row too, so that it is reported.
func hasMessage(r state.Row) bool {
	form, _ := content(r)
	return form != noteForm && form != erasedForm
}

func (s *Store) note(ctx context.Context, now time.Time, n note) error {
	return s.Append(ctx, []state.Row{n.row(now, []byte(rand.Text()))})
}

// row returns the note as a row. Of those with one identity, the store keeps the first.
func (n note) row(now time.Time, identity []byte) state.Row {
	data, _ := json.Marshal(n) // it has only text, numbers and times
	return state.Row{Stored: now.UnixMilli(), Time: now.UnixMilli(), Copy: identity, Data: append([]byte{noteForm}, data...)}
}

// Expire removes the entries that were stored longer ago than kept, unless the store is on hold, and
// counts them. What is left still verifies.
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

// Hold stops retention and erasure, for a reason such as a lawsuit. An empty reason lets them go on.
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
