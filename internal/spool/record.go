// Package spool implements the durable buffer that spools, saved groups and journals are stored in. The buffer is a
// list in the state layer, and each entry of the list contains a sequence of checksummed records. A [Packer] writes
// entries, and [Entries] and [Records] read them.
//
// A spool consists of all the lists that share its name. Each list is called a part. Every process appends to its own
// part, and one further part, [Aside], stores the records that failed permanently.
package spool

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"iter"
)

// A record consists of these fields, in order. The checksum and the lengths are four bytes each, big-endian.
//   - mark, which identifies the format's version
//   - the checksum of the rest of the record
//   - the length of the note and the length of the payload
//   - one byte of flags
//   - the note and the payload
const (
	mark       = "\xf5SP1"
	headerSize = 17
	fenceFlag  = 1
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// ErrDamaged is returned for bytes that are not a valid record.
var ErrDamaged = errors.New("the stored bytes are damaged")

// Record is one message in a spool.
type Record struct {
	// Fence delays sending the record until no other part contains an older entry.
	Fence bool
	// Note says why the record was set aside.
	Note    string
	Payload []byte
}

// Size returns the number of bytes that r occupies in an entry.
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

// Records yields the records in an entry's data. Damaged bytes are yielded as a payload with [ErrDamaged]. Reading then
// resumes at the next record, so only the records that contain damage are lost.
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

// parse returns the record at the start of data, and its size. The size is 0 if there is no valid record there.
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
