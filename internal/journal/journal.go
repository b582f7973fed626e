// Package journal keeps what a step has taken in the state layer, until one instance has worked it
// into something that lasts: a file of the lake, or the next state of a monitor.
package journal

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"iter"
	"time"

	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state"
)

// An entry is this version, 16 random letters, the time in milliseconds, and then records as a spool has them.
const version, idSize = 1, 16

// HeaderSize is that of what comes before an entry's records.
const HeaderSize = 1 + idSize + 8

// Journal is a list that every instance appends to.
type Journal struct {
	state.Store
	state.List
}

// Open returns a journal, or an error if the engine has no state layer.
func Open(s *route.Scope, kind, name string) (Journal, error) {
	store, err := s.State()
	return Journal{store, state.List{Kind: kind, Name: name}}, err
}

// Put returns once the record is on disk.
func (j Journal) Put(ctx context.Context, ex *route.Exchange, record []byte) error {
	return batch.Write(ctx, ex, j.List, record, len(record), func() batch.Sink[[]byte] {
		return batch.Sink[[]byte]{Subject: j.Kind + " " + j.Name, Commit: j.commit}
	})
}

func (j Journal) commit(ctx context.Context, _ *route.Scope, records [][]byte) error {
	packer := spool.Packer{Header: func() []byte {
		return binary.BigEndian.AppendUint64(append([]byte{version}, rand.Text()[:idSize]...), uint64(time.Now().UnixMilli()))
	}}
	for _, r := range records {
		packer.Add(spool.Record{Payload: r})
	}
	return j.Write(ctx, state.Batch{Append: []state.Addition{{List: j.List, Entries: packer.Entries}}})
}

// Entry is records that were written together.
type Entry struct {
	Seq int64
	// ID is that of no other entry, in any state layer.
	ID      string
	Written time.Time
	Size    int
	// Records has an error with each that is damaged.
	Records iter.Seq2[spool.Record, error]
}

// After yields the entries that follow a sequence number, until there are no more or it has an error.
func (j Journal) After(ctx context.Context, seq int64) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for e, err := range spool.Entries(ctx, j.Store, j.List, seq) {
			if err == nil && (len(e.Data) < HeaderSize || e.Data[0] != version) {
				err = errors.New("an entry of its journal is damaged, or from a later Sakia")
			}
			if err != nil {
				yield(Entry{}, err)
				return
			}
			written := time.UnixMilli(int64(binary.BigEndian.Uint64(e.Data[1+idSize:])))
			if !yield(Entry{e.Seq, string(e.Data[1 : 1+idSize]), written, len(e.Data), spool.Records(e.Data[HeaderSize:])}, nil) {
				return
			}
		}
	}
}

// Forget removes the entries up to and including a sequence number, and stores values with that.
func (j Journal) Forget(ctx context.Context, through int64, values ...state.Value) error {
	return j.Write(ctx, state.Batch{Remove: []state.Removal{{List: j.List, Through: through}}, Put: values})
}
