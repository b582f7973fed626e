package edi

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"

	"github.com/sakia-go/sakia/internal/frozen"
)

// A fault is a kind of [Error] that an acknowledgement has a code for.
type fault int

const (
	refused fault = iota // rejected by a route
	broken
	noTrailer
	wrongCount
	wrongReference
)

// Unit is a message, a group or an interchange that has been read to its end.
type Unit struct {
	// Headers contains the header segments of the interchange, the group and the message. An absent header is the zero
	// value.
	Headers [3]Segment
	// Count is the number of segments, messages or groups in the unit. Stated is the count that its trailer gives.
	Count  int
	Stated string
	// Fault is the first thing that is wrong with this unit itself, or nil.
	Fault *Error

	level level
	text  string // set only for a message
}

// IsMessage reports whether the unit is a message, rather than a group or an interchange.
func (u Unit) IsMessage() bool { return u.level == messageLevel }

// Header returns the unit's own header segment.
func (u Unit) Header() Segment { return u.Headers[u.level] }

// IsUnfinished reports whether the unit's only error is a missing trailer.
func (u Unit) IsUnfinished() bool { return u.Fault != nil && u.Fault.kind == noTrailer }

// Walk yields each message of a stream, and yields each group and interchange after its contents. It checks counts and
// control numbers. It keeps one message in memory, of up to limit bytes. The bytes may be in any charset that extends
// ASCII.
//
// The walk ends with an error at a segment outside any message, at a header that cannot be parsed, at a message above
// limit, or when the reader fails.
func Walk(r io.Reader, limit int) iter.Seq2[Unit, error] {
	return func(yield func(Unit, error) bool) {
		w := walker{reader: r, limit: limit, yield: yield}
		if err := w.run(); err != nil && !w.stopped {
			yield(Unit{}, err)
		}
	}
}

type walker struct {
	Scanner
	reader  io.Reader
	limit   int
	yield   func(Unit, error) bool
	stopped bool

	open     [3]*Unit
	message  strings.Builder
	packages int // number of EDIFACT packages in the open envelope
}

// fill reads more of the stream. It at least doubles the unread text, so that a long segment is not rescanned for every
// block.
func (w *walker) fill() error {
	rest := w.text[w.at:]
	if len(rest) > w.limit+longestHeader {
		return w.tooLarge()
	}
	size := max(len(rest), 64<<10)
	if known, ok := w.reader.(interface{ Len() int }); ok {
		size = min(size, known.Len()+1)
	}
	data := append(make([]byte, 0, len(rest)+size), rest...)
	n, err := io.ReadFull(w.reader, data[len(rest):cap(data)])
	w.before, w.at, w.text, w.more = w.before+w.at, 0, frozen.String(data[:len(rest)+n]), err == nil
	if err == io.EOF || err == io.ErrUnexpectedEOF { // not errors.Is: a wrapped EOF is a failure of the reader
		return nil
	}
	return err
}

func (w *walker) tooLarge() *Error {
	return w.fault(w.before+w.at, broken, "a message is above the limit of %d bytes", w.limit)
}

func (w *walker) fault(offset int, kind fault, format string, args ...any) *Error {
	return &Error{w.format, w.count, offset, fmt.Sprintf(format, args...), kind}
}

func (w *walker) run() error {
	if err := w.fill(); err != nil {
		return err
	} else if w.format, w.at = Detect(w.text), lead(w.text); w.format == "" {
		return ErrUnknown
	}
	for !w.stopped {
		seg, err := w.Next()
		flaw, isFlaw := errors.AsType[*Error](err)
		switch {
		case errors.Is(err, io.EOF):
			w.closeFrom(interchangeLevel, w.before+len(w.text))
			return nil
		case err != nil && !isFlaw:
			err = w.fill()
		default:
			err = w.take(seg, flaw)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) take(seg Segment, flaw *Error) error {
	if seg.wrapped && seg.Name != "UNO" && binaryField(w.format, seg.Name) == 0 { // unwrap now, since wrapping cannot be detected in a single message
		seg.Raw, seg.Tail = Unwrap(seg.Raw), Unwrap(seg.Tail)
	}
	l, opens, closes := seg.role()
	if opens {
		w.closeFrom(l, seg.Offset)
		w.begin(l, seg)
	} else if closes {
		w.closeFrom(l+1, seg.Offset)
	}
	u := w.open[l]
	switch {
	case flaw != nil && (u == nil || l != messageLevel):
		return flaw
	case u == nil && closes && w.format == HL7: // HL7's batch headers are optional
		return nil
	case u == nil && closes:
		return w.fault(seg.Offset, broken, "%s has no header", seg.Name)
	case u == nil && w.format == X12 && (seg.Name == "ISB" || seg.Name == "ISE"): // these request a grade of service from the network
		return nil
	case u == nil && w.format == X12 && seg.Name == "TA1": // it acknowledges an earlier interchange, and is outside any group
		w.begin(messageLevel, seg)
		w.message.WriteString(seg.Raw + seg.Tail)
		w.end(messageLevel)
		return nil
	case u == nil:
		return w.fault(seg.Offset, broken, "the segment is in no message")
	case l == messageLevel:
		u.Count, u.Fault = u.Count+1, cmp.Or(u.Fault, flaw)
		w.message.WriteString(seg.Raw)
		if w.message.WriteString(seg.Tail); w.message.Len() > w.limit {
			return w.tooLarge()
		}
	}
	if closes {
		u.Fault = cmp.Or(u.Fault, w.check(u, seg))
		w.end(l)
	}
	return nil
}

func (w *walker) begin(l level, header Segment) {
	u := &Unit{level: l}
	for outer := l - 1; outer >= 0; outer-- {
		if parent := w.open[outer]; parent != nil {
			if u.Headers = parent.Headers; header.Name != "TA1" {
				parent.Count++
			}
			break
		}
	}
	if header.Name == "UNO" {
		w.packages++
	} else if l != messageLevel {
		w.packages = 0
	}
	// A slice would keep a whole block of the stream in memory.
	header.Name, header.Raw, header.Tail = strings.Clone(header.Name), strings.Clone(header.Raw), ""
	u.Headers[l], w.open[l] = header, u
}

// closeFrom ends the open units at level outer and below. Each gets an error for its missing trailer, except an HL7
// message, which never has a trailer.
func (w *walker) closeFrom(outer level, offset int) {
	for l := messageLevel; l >= outer; l-- {
		if u := w.open[l]; u != nil {
			if u.Fault == nil && (w.format != HL7 || l != messageLevel) {
				u.Fault = w.fault(offset, noTrailer, "%s has no trailer", u.Headers[l].Name)
			}
			w.end(l)
		}
	}
}

func (w *walker) end(l level) {
	u := w.open[l]
	if w.open[l] = nil; l == messageLevel {
		u.text = w.message.String()
		w.message.Reset()
	}
	w.stopped = w.stopped || !w.yield(*u, nil)
}

// references gives the field of each header that contains the control number, which its trailer repeats.
var references = map[string]int{"UNB": 5, "UNG": 5, "UNH": 1, "UNO": 1, "ISA": 13, "GS": 6, "ST": 2}

func (w *walker) check(u *Unit, trailer Segment) *Error {
	header := u.Header()
	u.Stated = strings.Clone(trailer.code(1))
	stated, err := strconv.Atoi(u.Stated)
	switch {
	case header.Name == "UNO" || err != nil && w.format == HL7: // the scanner has checked UNO's length, and HL7's count is optional
	case err != nil:
		return w.fault(trailer.Offset, wrongCount, "%s-1 is not a number", trailer.Name)
	case header.Name == "FHS" && stated == 1: // a file of messages with no BHS is one batch
	case stated != u.Count && (u.IsMessage() || stated != u.Count-w.packages): // senders differ on whether a package counts
		what := [...]string{"groups or messages, and the interchange", "messages, and the group", "segments, and the message"}[u.level]
		if w.format == HL7 {
			what = [...]string{"batches, and the file", "messages, and the batch"}[u.level]
		}
		return w.fault(trailer.Offset, wrongCount, "%s-1 counts %d %s has %d", trailer.Name, stated, what, u.Count)
	}
	if field := references[header.Name]; field > 0 && !sameReference(w.format, header.code(field), trailer.code(2)) {
		return w.fault(trailer.Offset, wrongReference, "the control number in %s-2 is not that in %s-%d", trailer.Name, header.Name, field)
	}
	return nil
}

func sameReference(f Format, a, b string) bool {
	return a == b || f == X12 && strings.TrimLeft(a, "0") == strings.TrimLeft(b, "0")
}
