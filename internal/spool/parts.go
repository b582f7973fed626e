package spool

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/sakia-go/sakia/route/state"
)

const (
	// Kind is that of every spool's lists.
	Kind = "spool"
	// Aside is the part with the records that failed for good. Nothing sends it.
	Aside = "aside"
	// ReadBytes is how much of a part is read at once.
	ReadBytes = 1 << 20
)

// Part returns one list of the spool with the given name.
func Part(name, part string) state.List { return state.List{Kind: Kind, Name: name, Part: part} }

// NewPart returns a list that nobody else writes to.
func NewPart(name string) state.List { return Part(name, rand.Text()) }

// Transfer moves the records of some parts to the end of another list, oldest first, and returns
// how many they were. A part that no process holds is sent by the first that has its spool.
func Transfer(ctx context.Context, store state.Store, parts []state.Summary, to state.List) (moved int64, err error) {
	parts = slices.Clone(parts)
	for len(parts) > 0 {
		slices.SortFunc(parts, func(a, b state.Summary) int { return int(a.First - b.First) })
		from := &parts[0]
		entries, err := store.Read(ctx, from.List, from.First-1, ReadBytes)
		if err != nil {
			return moved, err
		}
		// Only what was there at the start goes: a record that fails again returns to its part.
		n := 0
		for ; n < len(entries) && from.Count > 0 && (n == 0 || len(parts) == 1 || entries[n].Seq < parts[1].First); n++ {
			from.Count -= int64(entries[n].Count)
			moved += int64(entries[n].Count)
		}
		if n == 0 {
			parts = parts[1:]
			continue
		}
		err = store.Write(ctx, state.Batch{
			Remove: []state.Removal{{List: from.List, Through: entries[n-1].Seq}},
			Append: []state.Addition{{List: to, Entries: entries[:n]}},
		})
		if err != nil {
			return moved, err
		}
		if entries, err = store.Read(ctx, from.List, entries[n-1].Seq, 0); err != nil {
			return moved, err
		} else if len(entries) > 0 {
			from.First = entries[0].Seq
		} else {
			parts = parts[1:]
		}
	}
	return moved, nil
}
