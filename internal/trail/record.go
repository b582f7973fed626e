// Package trail defines what a tap records about messages, apart from its copies: each message's business keys, what
// the tap did with it, and the steps that it went through. A record contains nothing from a message except its keys,
// and contains personal keys only as pseudonyms.
//
// The engine records a message's steps on a [Way], the tap collects them in a [Journey], and package archive stores the
// resulting [Record].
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

// The outcomes of a message at a tap.
const (
	Copied     = "copied"
	Filtered   = "filtered"
	SampledOut = "sampled out"
	Disabled   = "tap disabled"
	Stub       = "stub"
	Dropped    = "dropped"
	// Failed is also the outcome of a step.
	Failed = "failed"
	// Replayed is the outcome in a record that a store writes when it replays an entry.
	Replayed = "replayed"
)

// The other outcomes of a step. A step with an empty outcome has not ended.
const (
	Passed  = "passed"
	Stopped = "stopped"
)

// Record describes one arrival of a message at a tap. A tap without keys sets only Outcome, Position and Tag. The
// record of a copy that was lost later has those three fields, Time and Keys.
type Record struct {
	Outcome  string `json:"o"`
	Position string `json:"p,omitempty"`
	// Tag distinguishes files that have the same position. See [Tag].
	Tag uint16 `json:"g,omitempty"`
	// Time is when the message reached the tap, and Entered is when it entered the engine. Both are in microseconds
	// since 1970.
	Time    int64 `json:"t,omitempty"`
	Entered int64 `json:"e,omitempty"`
	Keys    Keys  `json:"k,omitempty"`

	// Arrival is a random ID for this delivery, and is the same at each tap that the message passes. Number is this
	// tap's position in the sequence of events.
	Arrival uint64 `json:"a,omitempty"`
	Number  int32  `json:"n,omitempty"`
	// A slow message is recorded several times. Revision increases with each record, and Ended is set in the last.
	Revision int  `json:"v,omitempty"`
	Ended    bool `json:"x,omitempty"`

	Source string `json:"s,omitempty"`
	Peer   string `json:"f,omitempty"`
	Route  string `json:"r,omitempty"`
	// Resends counts how often the message has been redriven. Replay names the store entry that it was replayed from,
	// if any.
	Resends int    `json:"d,omitempty"`
	Replay  string `json:"y,omitempty"`
	// To is the destination of a replay.
	To string `json:"w,omitempty"`

	Events []Event `json:"l,omitempty"`
	// Omitted counts the events beyond the limit.
	Omitted int `json:"m,omitempty"`
}

// Tag returns a hash of a file name, or 0 if name is empty. The hash is too short to identify a person.
func Tag(name string) uint16 {
	if name == "" {
		return 0
	}
	sum := sha256.Sum256([]byte(name))
	return max(binary.BigEndian.Uint16(sum[:]), 1)
}

// Event is either a step or a successful send.
type Event struct {
	Number int32 `json:"n"`
	// After is the microseconds since [Record.Entered].
	After int64  `json:"t"`
	Route string `json:"r,omitempty"`
	Step  string `json:"s,omitempty"`
	To    string `json:"w,omitempty"`
	Result
}

// Result is the result of a step or a send.
type Result struct {
	Outcome string `json:"o,omitempty"`
	// Attempts is the number of attempts, or 0 if the first attempt succeeded.
	Attempts int `json:"a,omitempty"`
	// Answer is the receiver's response code, such as HTTP 201. Error is the last error, but only if a destination
	// caused it, since other errors may quote the message.
	Answer string `json:"c,omitempty"`
	Error  string `json:"e,omitempty"`
	// Letter is the ID of the dead letter that was sent.
	Letter string `json:"l,omitempty"`
}

// A pack is a stored batch of records: this version byte, followed by a JSON array compressed with DEFLATE.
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
	_, _ = json.NewEncoder(w).Encode(records), w.Close() // encoding text and numbers to memory cannot fail
	return out.Bytes()
}

// Unpack reads what [Pack] has written.
func Unpack(data []byte) (records []Record, err error) {
	if len(data) == 0 || data[0] != version || json.NewDecoder(flate.NewReader(bytes.NewReader(data[1:]))).Decode(&records) != nil {
		return nil, errors.New("it is damaged, or from a later Sakia")
	}
	return records, nil
}
