// Package journal buffers a step's input in the state layer, until one instance has turned it into a lasting result: a
// lake's file, or a monitor's next state.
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

// An entry consists of the version byte, an ID of 16 random characters, the time in milliseconds, and then records in
// the spool's format.
const version, idSize = 1, 16

// HeaderSize is the number of bytes that precede an entry's records.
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

// Put appends a record, and returns once it is on disk.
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

// Entry is a batch of records that were written together.
type Entry struct {
	Seq int64
	// ID is unique across all state layers.
	ID      string
	Written time.Time
	Size    int
	// Records yields the entry's records. A damaged record is yielded with an error.
	Records iter.Seq2[spool.Record, error]
}

// After yields the entries that follow the sequence number seq. It stops at the end of the journal or at the first
// error.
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

// Forget removes the entries up to and including the sequence number through, and stores values in the same
// transaction.
func (j Journal) Forget(ctx context.Context, through int64, values ...state.Value) error {
	return j.Write(ctx, state.Batch{Remove: []state.Removal{{List: j.List, Through: through}}, Put: values})
}
