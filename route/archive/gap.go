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

// Gap is a period during which a tap did not send the store every copy that its route definition calls for.
type Gap struct {
	Tap string `json:"tap"`
	// Cause is "disabled", "filtered" or "sampled" if an operator's command caused the gap, and Who then names the
	// operator. It is "lost" if copies were dropped or failed, and Copies then counts them.
	Cause  string `json:"cause"`
	Who    string `json:"who,omitempty"`
	Copies int64  `json:"copies,omitempty"`
	// Until is zero if the gap has not ended.
	From  time.Time `json:"from,omitzero"`
	Until time.Time `json:"until,omitzero"`
}

// GapOf returns the start or the end of a gap that an operator's command caused. It reports false if the command does
// not enable, disable, filter or sample a tap.
func GapOf(command route.AuditEntry) (g Gap, ok bool) {
	g = Gap{Tap: command.Target, Who: command.Who}
	g.Cause, ok = map[route.Action]string{route.DisableTap: "disabled", route.EnableTap: "disabled", route.FilterTap: "filtered", route.SampleTap: "sampled"}[command.Action]
	if command.Action == route.EnableTap || command.Action != route.DisableTap && command.Value == "" {
		g.Until = command.Time
	} else {
		g.From = command.Time
	}
	return g, ok
}

// String describes the gap in a sentence.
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

// NoteGaps records gaps, or their starts and ends, in the chain. It skips a gap that is already recorded, and a gap
// that predates the oldest entry left by retention.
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
		identity, _ := json.Marshal(g) // encoding text, a number and times cannot fail
		if sum := sha256.Sum256(identity); max(g.From.UnixMilli(), g.Until.UnixMilli()) >= oldest {
			rows = append(rows, note{Gap: &g}.row(now, sum[:16]))
		}
	}
	if rows == nil {
		return nil
	}
	return s.Append(ctx, rows)
}

// join adds g to the gaps found so far. If g is only the end of a gap, it closes the matching open gap.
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
