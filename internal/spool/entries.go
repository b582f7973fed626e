package spool

import (
	"context"
	"iter"
	"time"

	"github.com/sakia-go/sakia/route/state"
)

// An entry is read and removed whole, so its size bounds the memory of a reader and the repeats after a stop.
const entryBytes, entryRecords = 256 << 10, 256

// A Packer makes the entries for a run of records.
type Packer struct {
	// Header, if set, gives the bytes that each entry starts with.
	Header  func() []byte
	Entries []state.Entry
}

// Add copies r to the end.
func (p *Packer) Add(r Record) {
	if n := len(p.Entries); n == 0 || len(p.Entries[n-1].Data) >= entryBytes || p.Entries[n-1].Count >= entryRecords {
		if p.Entries = append(p.Entries, state.Entry{}); p.Header != nil {
			p.Entries[n].Data = p.Header()
		}
	}
	e := &p.Entries[len(p.Entries)-1]
	e.Data, e.Count = Append(e.Data, r), e.Count+1
}

// Entries yields those of a list that follow a sequence number, until there are no more or it has an error.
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

// SetAside returns the entry for a record that has failed for good, with the time and the cause as its note.
func SetAside(r Record, cause error) state.Entry {
	note := time.Now().UTC().Format(time.RFC3339) + " " + cause.Error()
	return state.Entry{Count: 1, Data: Append(nil, Record{Note: note, Payload: r.Payload})}
}
