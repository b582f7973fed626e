package archive

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"

	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/route/state"
)

// The first byte of a row's data gives its form, and with that its version.
const (
	plainForm     = 1 // an exchange
	encryptedForm = 2 // a key's ID, a colon, and an exchange under that key
	noteForm      = 3 // what was done to the store, in JSON
	saltedForm    = 4 // a salt, and then one of the other forms
	erasedForm    = 5 // the digest of what was there, if that was salted
	trailForm     = 6 // a pack of a trail's records

	saltSize = 16
	// A link is a row's number and a hash. That of a salted row ends with this byte too.
	linkSize, saltedMark = 8 + sha256.Size, 2
)

// salted returns the start of a new row's data. Its link will cover a digest in the place of the content, so it still verifies
// once the content is erased. The salt goes with the content, so that the digest then confirms no guess.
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

// digest returns what stands for the content of a salted row, erased or not. Any other has none.
func digest(r state.Row) []byte {
	switch {
	case len(r.Data) > 0 && r.Data[0] == saltedForm:
		return hashOf(r.MessageID, r.Copy, r.Data)
	case len(r.Data) > 1 && r.Data[0] == erasedForm:
		return r.Data[1:]
	}
	return nil
}

// link returns the row's number and then its hash. The number shows where a row that was moved belongs.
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
