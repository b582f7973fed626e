package archive

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state"
)

// Gap is a time in which a tap has not sent the store all that its route has it send.
type Gap struct {
	Tap string `json:"tap"`
	// Cause is disabled, filtered or sampled, for an order of Who. It is lost for Copies that were dropped or failed.
	Cause  string `json:"cause"`
	Who    string `json:"who,omitempty"`
	Copies int64  `json:"copies,omitempty"`
	// Until is zero if the gap has not ended.
	From  time.Time `json:"from,omitzero"`
	Until time.Time `json:"until,omitzero"`
}

// GapOf returns the start or the end of a gap, if an order to a tap is one.
func GapOf(order route.AuditEntry) (g Gap, ok bool) {
	g = Gap{Tap: order.Target, Who: order.Who}
	g.Cause, ok = map[route.Action]string{route.DisableTap: "disabled", route.EnableTap: "disabled", route.FilterTap: "filtered", route.SampleTap: "sampled"}[order.Action]
	if order.Action == route.EnableTap || order.Action != route.DisableTap && order.Value == "" {
		g.Until = order.Time
	} else {
		g.From = order.Time
	}
	return g, ok
}

// String gives the gap as a sentence.
func (g Gap) String() string {
	text := fmt.Sprintf("tap %s was %s by %s", g.Tap, g.Cause, g.Who)
	if g.Copies > 0 {
		text = fmt.Sprintf("tap %s dropped or failed to send %d of its copies", g.Tap, g.Copies)
	}
	if text += " from " + g.From.Format(time.RFC3339); g.Until.IsZero() {
		return text + ", and still is"
	}
	return text + " until " + g.Until.Format(time.RFC3339)
}

// NoteGaps enters gaps in the chain, or their starts and ends. One that is there already is not entered
// again, nor one from before what retention has removed.
func (s *Store) NoteGaps(ctx context.Context, now time.Time, gaps ...Gap) error {
	head, err := s.Head(ctx)
	if err != nil && !errors.Is(err, route.ErrNotFound) {
		return err
	}
	var oldest int64
	if head.Trimmed > 0 {
		for r, err := range s.chains.Rows(ctx, s.name, state.Filter{After: head.Trimmed}) {
			if err != nil {
				return err
			}
			oldest = r.Stored
			break
		}
	}
	var rows []state.Row
	for _, g := range gaps {
		identity, _ := json.Marshal(g) // it has only text, a number and times
		if sum := sha256.Sum256(identity); max(g.From.UnixMilli(), g.Until.UnixMilli()) >= oldest {
			rows = append(rows, note{Gap: &g}.row(now, sum[:16]))
		}
	}
	if rows == nil {
		return nil
	}
	return s.Append(ctx, rows)
}

// join adds g to the gaps that the chain has had so far. An end closes the gap that is open.
func join(gaps []Gap, g Gap) []Gap {
	open := slices.IndexFunc(gaps, func(other Gap) bool { return other.Tap == g.Tap && other.Cause == g.Cause && other.Until.IsZero() })
	switch {
	case open >= 0 && g.From.IsZero():
		gaps[open].Until = g.Until
	case open < 0 && !g.From.IsZero():
		gaps = append(gaps, g)
	}
	return gaps
}
