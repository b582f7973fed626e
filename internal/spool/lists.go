package spool

import (
	"context"
	"crypto/rand"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/sakia-go/sakia/route/state"
)

// An entry is read and removed as a whole. These limits therefore bound both a reader's memory and the number of
// duplicates after a stop.
const entryBytes, entryRecords = 256 << 10, 256

// A Packer packs a sequence of records into list entries of bounded size.
type Packer struct {
	// Header, if set, returns the bytes that each entry starts with.
	Header  func() []byte
	Entries []state.Entry
}

// Add copies r into the last entry, or into a new entry if the last is full.
func (p *Packer) Add(r Record) {
	if n := len(p.Entries); n == 0 || len(p.Entries[n-1].Data) >= entryBytes || p.Entries[n-1].Count >= entryRecords {
		if p.Entries = append(p.Entries, state.Entry{}); p.Header != nil {
			p.Entries[n].Data = p.Header()
		}
	}
	e := &p.Entries[len(p.Entries)-1]
	e.Data, e.Count = Append(e.Data, r), e.Count+1
}

// Entries yields the entries of a list whose sequence number is greater than after. It stops at the end of the list or
// at the first error.
func Entries(ctx context.Context, store state.Store, list state.List, after int64) iter.Seq2[state.Entry, error] {
	return func(yield func(state.Entry, error) bool) {
		for {
			entries, err := store.Read(ctx, list, after, ReadBytes)
			if err != nil {
				yield(state.Entry{}, err)
			}
			if err != nil || len(entries) == 0 {
				return
			}
			for _, e := range entries {
				if after = e.Seq; !yield(e, nil) {
					return
				}
			}
		}
	}
}

// SetAside returns the entry for a record that has failed permanently. The record's note contains the time and the
// cause.
func SetAside(r Record, cause error) state.Entry {
	note := time.Now().UTC().Format(time.RFC3339) + " " + cause.Error()
	return state.Entry{Count: 1, Data: Append(nil, Record{Note: note, Payload: r.Payload})}
}

const (
	// Kind is the [state.List] kind of every spool's lists.
	Kind = "spool"
	// Aside names the part that stores the records that failed permanently. They are not sent automatically.
	Aside = "aside"
	// ErasedAction is the action that the audit log records, with the target "spool NAME", after copies have been
	// erased from a spool.
	ErasedAction = "erase copies"
	// ReadBytes is how many bytes of a part one read fetches.
	ReadBytes = 1 << 20
)

// Part returns the list that stores one part of the named spool.
func Part(name, part string) state.List { return state.List{Kind: Kind, Name: name, Part: part} }

// NewPart returns a part of the named spool with a random name, so that no other process writes to it.
func NewPart(name string) state.List { return Part(name, rand.Text()) }

// Transfer moves the records of the given parts to the end of another list, oldest first, and returns how many it
// moved. If the destination is a part that no process holds the lease for, the first process that runs the spool sends
// it.
func Transfer(ctx context.Context, store state.Store, parts []state.Summary, to state.List) (moved int64, err error) {
	parts = slices.Clone(parts)
	for len(parts) > 0 {
		slices.SortFunc(parts, func(a, b state.Summary) int { return int(a.First - b.First) })
		from := &parts[0]
		entries, err := store.Read(ctx, from.List, from.First-1, ReadBytes)
		if err != nil {
			return moved, err
		}
		// Move only the records that were there at the start, because a record that fails again returns to its part.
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

// Describe returns the total number of messages in the lists, formatted by [Messages].
func Describe(lists []state.Summary) string {
	var n int64
	for _, l := range lists {
		n += l.Count
	}
	return Messages(n)
}

// Messages formats a count as "1 message" or "N messages". It returns "" for 0.
func Messages(n int64) string {
	switch n {
	case 0:
		return ""
	case 1:
		return "1 message"
	}
	return fmt.Sprint(n, " messages")
}

// Delete removes every list that has the given kind and name.
func Delete(ctx context.Context, store state.Store, kind, name string) error {
	lists, err := store.Lists(ctx, kind, name)
	if err != nil || len(lists) == 0 {
		return err
	}
	var b state.Batch
	for _, l := range lists {
		b.Remove = append(b.Remove, state.Removal{List: l.List, Through: math.MaxInt64})
	}
	return store.Write(ctx, b)
}
