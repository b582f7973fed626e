// Package spool is the durable buffer under spools, saved groups and journals: a list in the state layer whose
// entries are runs of checksummed records. A [Packer] writes one, and [Entries] and [Records] read it.
//
// A spool is the lists of one name. Each process appends to a part of its own, and one more part has
// what was set aside.
package spool

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"iter"
)

// A record is this mark, which gives the format's version; the checksum of the rest; the lengths of
// the note and the payload; the flags; the note; and the payload. Numbers have four bytes.
const (
	mark       = "\xf5SP1"
	headerSize = 17
	fenceFlag  = 1
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// ErrDamaged is the error of bytes that are not a record.
var ErrDamaged = errors.New("the stored bytes are damaged")

// Record is one message in a spool.
type Record struct {
	// Fence keeps the record back until the other parts have nothing older.
	Fence bool
	// Note says why the record was set aside.
	Note    string
	Payload []byte
}

// Size returns the bytes that r takes in an entry.
func (r Record) Size() int { return headerSize + len(r.Note) + len(r.Payload) }

// Append adds r to an entry's data.
func Append(data []byte, r Record) []byte {
	start := len(data)
	data = append(data, mark+"\x00\x00\x00\x00"...)
	data = binary.BigEndian.AppendUint32(data, uint32(len(r.Note)))
	data = binary.BigEndian.AppendUint32(data, uint32(len(r.Payload)))
	if data = append(data, 0); r.Fence {
		data[len(data)-1] = fenceFlag
	}
	data = append(append(data, r.Note...), r.Payload...)
	binary.BigEndian.PutUint32(data[start+4:], crc32.Checksum(data[start+8:], castagnoli))
	return data
}

// Records yields the records in an entry's data. Damaged bytes come as a payload with [ErrDamaged],
// and cost no more than the records that they are in.
func Records(data []byte) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for rest := data; len(rest) > 0; {
			r, size := parse(rest)
			var err error
			if size == 0 {
				if size = 1 + bytes.Index(rest[1:], []byte(mark)); size == 0 {
					size = len(rest)
				}
				r, err = Record{Payload: rest[:size]}, ErrDamaged
			}
			if rest = rest[size:]; !yield(r, err) {
				return
			}
		}
	}
}

// parse returns the record that data starts with and its size, or a size of 0.
func parse(data []byte) (Record, int) {
	if len(data) < headerSize || string(data[:4]) != mark {
		return Record{}, 0
	}
	payload := headerSize + uint64(binary.BigEndian.Uint32(data[8:]))
	end := payload + uint64(binary.BigEndian.Uint32(data[12:]))
	if end > uint64(len(data)) || crc32.Checksum(data[8:end], castagnoli) != binary.BigEndian.Uint32(data[4:]) {
		return Record{}, 0
	}
	return Record{Fence: data[16]&fenceFlag != 0, Note: string(data[headerSize:payload]), Payload: data[payload:end]}, int(end)
}
