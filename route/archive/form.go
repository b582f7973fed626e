package archive

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"

	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/route/state"
)

// The first byte of a row's data identifies its form, and so also serves as a format version.
const (
	plainForm     = 1 // an exchange
	encryptedForm = 2 // a key ID, a colon, and an exchange encrypted with that key
	noteForm      = 3 // a note, in JSON
	saltedForm    = 4 // a salt, and then one of the other forms
	erasedForm    = 5 // an erased row, with the digest of its content if it was salted
	trailForm     = 6 // a pack of a trail's records

	saltSize = 16
	// A link consists of a row's number and a hash. The link of a salted row has saltedMark appended.
	linkSize, saltedMark = 8 + sha256.Size, 2
)

// salted returns the prefix of a new row's data, with capacity for room more bytes.
//
// A salted row's link covers a digest of the content instead of the content itself, so the link still verifies after
// the content is erased. Erasure also removes the salt, so nobody can then use the digest to confirm a guess at the
// content.
func salted(form byte, room int) []byte {
	data := make([]byte, 1+saltSize, 2+saltSize+room)
	data[0] = saltedForm
	_, _ = rand.Read(data[1:]) // it never fails
	return append(data, form)
}

// content returns a row's form, and the data after it.
func content(r state.Row) (form byte, data []byte) {
	if data = r.Data; len(data) > saltSize && data[0] == saltedForm {
		data = data[1+saltSize:]
	}
	if len(data) == 0 {
		return 0, nil
	}
	return data[0], data[1:]
}

func hashOf(fields ...[]byte) []byte {
	hash := sha256.New()
	var size [8]byte
	for _, field := range fields {
		hash.Write(binary.BigEndian.AppendUint64(size[:0], uint64(len(field))))
		hash.Write(field)
	}
	return hash.Sum(nil)
}

// digest returns the digest of a salted row's content, which is the same before and after erasure. It returns nil for a
// row that was written without a salt.
func digest(r state.Row) []byte {
	switch {
	case len(r.Data) > 0 && r.Data[0] == saltedForm:
		return hashOf(r.MessageID, r.Copy, r.Data)
	case len(r.Data) > 1 && r.Data[0] == erasedForm:
		return r.Data[1:]
	}
	return nil
}

// link computes a row's link: its number followed by its hash. The number shows the original position of a row that has
// been moved.
func (s *Store) link(previous []byte, r state.Row) []byte {
	number := binary.BigEndian.AppendUint64(nil, uint64(r.Seq))
	times := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(r.Stored)), uint64(r.Time))
	fields := [][]byte{frozen.Bytes(s.name), previous, number, times, frozen.Bytes(r.Channel), frozen.Bytes(r.Tap), r.MessageID, r.Copy, r.Data}
	if d := digest(r); d != nil {
		return append(append(number, hashOf(append(fields[:6], d)...)...), saltedMark)
	}
	return append(number, hashOf(fields...)...)
}

// numberOf returns the number that a row was written with.
func numberOf(r state.Row) int64 {
	if len(r.Link) < 8 {
		return 0
	}
	return int64(binary.BigEndian.Uint64(r.Link))
}
