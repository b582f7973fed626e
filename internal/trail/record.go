// Package trail has what a tap records of messages, besides its copies: their business keys, what it has done with each, and
// the steps that each has taken. Nothing in a record comes from a message but its keys, and those only as pseudonyms where
// they are personal.
//
// The engine notes a message's steps on a [Way], the tap gathers them in a [Journey], and package archive keeps [Record]s.
package trail

import (
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"sync"
)

// What a tap has done with a message.
const (
	Copied     = "copied"
	Filtered   = "filtered"
	SampledOut = "sampled out"
	Disabled   = "tap disabled"
	Stub       = "stub"
	Dropped    = "dropped"
	// Failed is also the outcome of a step.
	Failed = "failed"
	// Replayed is on a record that a store makes, of an entry that it has sent again.
	Replayed = "replayed"
)

// The other outcomes of a step. One that has none has not ended.
const (
	Passed  = "passed"
	Stopped = "stopped"
)

// Record is what is known of one arrival of a message at a tap. A tap with no keys fills in only the first three fields, and
// so does the record of a copy that was lost later, along with the time and the keys.
type Record struct {
	Outcome  string `json:"o"`
	Position string `json:"p,omitempty"`
	// Tag tells files apart that have one position. See [Tag].
	Tag uint16 `json:"g,omitempty"`
	// Time is when it reached the tap, and Entered when it entered the engine, in microseconds since 1970.
	Time    int64 `json:"t,omitempty"`
	Entered int64 `json:"e,omitempty"`
	Keys    Keys  `json:"k,omitempty"`

	// Arrival is random, and the same at each tap that the message passes. Number is this tap's place among the events.
	Arrival uint64 `json:"a,omitempty"`
	Number  int32  `json:"n,omitempty"`
	// Revision rises with each record of a message that takes long. Ended is set in the last.
	Revision int  `json:"v,omitempty"`
	Ended    bool `json:"x,omitempty"`

	Source string `json:"s,omitempty"`
	Peer   string `json:"f,omitempty"`
	Route  string `json:"r,omitempty"`
	// Resends counts its returns from a dead letter channel, and Replay names the entry that it is a replay of.
	Resends int    `json:"d,omitempty"`
	Replay  string `json:"y,omitempty"`
	// To is where a replay has sent it.
	To string `json:"w,omitempty"`

	Events []Event `json:"l,omitempty"`
	// Omitted counts the events beyond the limit.
	Omitted int `json:"m,omitempty"`
}

// Tag returns a hash of a file's name that is too short to find a person by, or 0 for no name.
func Tag(name string) uint16 {
	if name == "" {
		return 0
	}
	sum := sha256.Sum256([]byte(name))
	return max(binary.BigEndian.Uint16(sum[:]), 1)
}

// Event is a step, or else a send that has succeeded.
type Event struct {
	Number int32 `json:"n"`
	// After is the microseconds since [Record.Entered].
	After int64  `json:"t"`
	Route string `json:"r,omitempty"`
	Step  string `json:"s,omitempty"`
	To    string `json:"w,omitempty"`
	Result
}

// Result is how a step or a send has gone.
type Result struct {
	Outcome string `json:"o,omitempty"`
	// Attempts is 0 if the first has passed.
	Attempts int `json:"a,omitempty"`
	// Answer is a receiver's code, such as HTTP 201. Error is the last one, if it was a destination's fault: others may quote a message.
	Answer string `json:"c,omitempty"`
	Error  string `json:"e,omitempty"`
	// Letter is the ID of the dead letter that was sent.
	Letter string `json:"l,omitempty"`
}

// A pack is this version, and then a JSON array of records under DEFLATE.
const version = 1

var compressors = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	return w
}}

// Pack returns records in the form in which they are stored.
func Pack(records []Record) []byte {
	out, w := bytes.NewBuffer([]byte{version}), compressors.Get().(*flate.Writer)
	defer compressors.Put(w)
	w.Reset(out)
	_, _ = json.NewEncoder(w).Encode(records), w.Close() // they have only text and numbers, and go to memory
	return out.Bytes()
}

// Unpack reads what [Pack] has written.
func Unpack(data []byte) (records []Record, err error) {
	if len(data) == 0 || data[0] != version || json.NewDecoder(flate.NewReader(bytes.NewReader(data[1:]))).Decode(&records) != nil {
		return nil, errors.New("it is damaged, or from a later Sakia")
	}
	return records, nil
}
