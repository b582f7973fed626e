package edi

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// Bare returns a message's original text, without the envelopes around it.
func (u Unit) Bare() string { return u.text }

// Alone returns a message in a form that can be parsed on its own. An HL7 message declares its own separators and
// charset. EDIFACT and X12 declare them in the envelope, so such a message is wrapped in its envelopes again, with
// counts of one.
func (u Unit) Alone() string {
	s, text := u.Headers[messageLevel].Syntax, u.text
	if s.Format == HL7 {
		return text
	} else if last := strings.TrimRight(text, " \t\x1a"); strings.LastIndexByte(last, s.Terminator) < len(strings.TrimRight(last, "\r\n"))-1 {
		text += s.ending
	}
	for l, count := groupLevel, "1"; l >= interchangeLevel; l-- {
		if header := u.Headers[l]; header.Name != "" {
			if u.Headers[messageLevel].Name == "TA1" {
				count = "0"
			}
			text = header.Raw + s.ending + text + s.join(trailers[header.Name], count, header.Field(references[header.Name]))
		}
	}
	return s.advice + text
}

var trailers = map[string]string{"UNB": "UNZ", "UNG": "UNE", "UNH": "UNT", "ISA": "IEA", "GS": "GE", "ST": "SE", "BHS": "BTS", "FHS": "FTS"}

// facts lists the envelope fields that a split turns into headers. Each name is the header's name without edi_.
var facts = map[string][]struct {
	name             string
	field, component int
}{
	"FHS": {{"interchange", 11, 1}},
	"BHS": {{"group", 11, 1}},
	"MSH": {{"sender", 3, 1}, {"receiver", 5, 1}, {"date", 7, 1}, {"type", 9, 1}, {"event", 9, 2}, {"message", 10, 1}, {"usage", 11, 1}, {"version", 12, 1}},
	"UNB": {
		{"sender", 2, 1}, {"sender_qualifier", 2, 2}, {"receiver", 3, 1}, {"receiver_qualifier", 3, 2}, {"date", 4, 1}, {"time", 4, 2}, {"interchange", 5, 1},
		{"application", 7, 1}, {"usage", 11, 1},
	},
	"UNG": {{"group_type", 1, 1}, {"group_sender", 2, 1}, {"group_receiver", 3, 1}, {"group", 5, 1}},
	"UNH": {{"message", 1, 1}, {"type", 2, 1}, {"version", 2, 2}, {"release", 2, 3}},
	"UNO": {{"message", 1, 1}},
	"ISA": {{"sender_qualifier", 5, 1}, {"sender", 6, 1}, {"receiver_qualifier", 7, 1}, {"receiver", 8, 1}, {"date", 9, 1}, {"time", 10, 1}, {"interchange", 13, 1}, {"usage", 15, 1}},
	"GS":  {{"group_type", 1, 1}, {"group_sender", 2, 1}, {"group_receiver", 3, 1}, {"group", 6, 1}, {"version", 8, 1}},
	"ST":  {{"type", 1, 1}, {"message", 2, 1}},
}

// Facts yields the values in a message's envelopes, such as its sender and its control numbers.
func (u Unit) Facts() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		if name := u.Headers[messageLevel].Name; (name == "UNO" || name == "TA1") && !yield("type", name) {
			return
		}
		for _, header := range u.Headers {
			for _, f := range facts[header.Name] {
				if value := strings.TrimSpace(header.Value(f.field, f.component)); value != "" && !yield(f.name, value) {
					return
				}
			}
		}
	}
}

// Envelope holds the header values for a new interchange.
type Envelope struct {
	// Sender and Receiver are an ID, with an optional qualifier after a colon.
	Sender, Receiver string
	// ControlNumber is taken from the clock if it is empty.
	ControlNumber string
	// Version is EDIFACT's syntax, as in UNOC:3, or X12's GS-8. The default is that of the messages' old envelope.
	Version string
	// GroupType is X12's GS-1. The default follows from the messages' old envelope or their type.
	GroupType string
	Test      bool
}

var lastControlNumber atomic.Int64

// controlNumber returns a nine-digit number that increases with the clock. Within one process, a number repeats only
// after about three years.
func controlNumber(now time.Time) string {
	for {
		before := lastControlNumber.Load()
		if next := max(before+1, now.UnixMilli()/100); lastControlNumber.CompareAndSwap(before, next) {
			return strconv.FormatInt(100_000_000+next%900_000_000, 10)
		}
	}
}

// groupTypes has X12's functional group for the usual transaction sets.
var groupTypes = map[string]string{
	"204": "SM", "210": "IM", "214": "QM", "270": "HS", "271": "HB", "276": "HR", "277": "HN", "278": "HI", "810": "IN", "812": "CD", "820": "RA", "824": "AG",
	"832": "SC", "834": "BE", "835": "HP", "837": "HC", "846": "IB", "850": "PO", "855": "PR", "856": "SH", "860": "PC", "940": "OW", "945": "SW", "997": "FA", "999": "FA",
}

// Wrap returns one interchange that contains all the messages in texts, without their old envelopes. It writes each
// message's trailer. A message gets a new control number if it has none, or if an earlier message has the same one.
func (e Envelope) Wrap(f Format, texts []string, now time.Time) (string, error) {
	var messages []Unit
	for _, text := range texts {
		if Detect(text) != f {
			return "", fmt.Errorf("it is not %s", f)
		}
		for u, err := range Walk(strings.NewReader(text), math.MaxInt32) {
			switch {
			case err != nil:
				return "", err
			case u.Fault != nil && u.Fault.kind == broken:
				return "", u.Fault
			case !u.IsMessage():
			case trailers[u.Headers[messageLevel].Name] == "":
				return "", fmt.Errorf("a %s segment cannot go into a new envelope", u.Headers[messageLevel].Name)
			case len(messages) > 0 && u.Headers[messageLevel].Separators != messages[0].Headers[messageLevel].Separators:
				return "", fmt.Errorf("message %d has other separators than the first", len(messages)+1)
			default:
				messages = append(messages, u)
			}
		}
	}
	if len(messages) == 0 {
		return "", errors.New("it has no message")
	}
	if e.ControlNumber = cmp.Or(e.ControlNumber, controlNumber(now)); f == X12 {
		return e.wrapX12(messages, now)
	}
	return e.wrapEDIFACT(messages, now)
}

// finished returns the text of the messages, with correct trailers and unique control numbers.
func finished(messages []Unit) string {
	var out strings.Builder
	used, next := map[string]bool{"": true}, 0
	for _, u := range messages {
		header := u.Headers[messageLevel]
		field := references[header.Name]
		reference := header.Field(field)
		for ; used[reference]; reference = fmt.Sprintf("%04d", next) {
			next++
		}
		used[reference] = true
		out.WriteString(header.with(field, reference) + header.ending)
		count := 2
		scanner := Scanner{format: header.Format, syntax: header.Syntax, text: u.text}
		for seg, err := scanner.Next(); err == nil; seg, err = scanner.Next() {
			if !seg.IsEnvelope() {
				out.WriteString(seg.Raw + header.ending)
				count++
			}
		}
		out.WriteString(header.join(trailers[header.Name], strconv.Itoa(count), reference))
	}
	return out.String()
}

// composite encodes a value whose components are separated by colons.
func (s *Syntax) composite(value string) (_ string, err error) {
	parts := strings.Split(value, ":")
	for i := 0; i < len(parts) && err == nil; i++ {
		parts[i], err = s.Encode(parts[i])
	}
	return strings.Join(parts, string(rune(s.Component))), err
}

func (e Envelope) wrapEDIFACT(messages []Unit, now time.Time) (string, error) {
	s, old := messages[0].Headers[messageLevel].Syntax, messages[0].Headers[interchangeLevel]
	version := cmp.Or(e.Version, cmp.Or(old.Value(1, 1), "UNOC")+":"+cmp.Or(old.Value(1, 2), "3"))
	fields := []string{"UNB", version, e.Sender, e.Receiver, edifactTime(strings.HasSuffix(version, ":4"), now), e.ControlNumber, "", "", "", "", "", ""}
	if len(e.ControlNumber) > 14 || strings.Contains(e.ControlNumber, ":") {
		return "", errors.New("the control number has a colon, or more than 14 characters")
	} else if e.Test {
		fields[11] = "1"
	}
	for i, value := range fields {
		var err error
		if fields[i], err = s.composite(value); err != nil {
			return "", fmt.Errorf("UNB-%d: %w", i, err)
		}
	}
	advice := s.advice
	if advice == "" && s.Field == '+' { // an explicit UNA keeps the meaning of * in the messages unchanged
		advice = "UNA:+.?" + string(rune(cmp.Or(s.Repeat, ' '))) + s.ending
	}
	return advice + s.join(fields...) + finished(messages) + s.join("UNZ", strconv.Itoa(len(messages)), fields[5]), nil
}

func edifactTime(isVersion4 bool, now time.Time) string {
	if isVersion4 {
		return now.Format("20060102:1504")
	}
	return now.Format("060102:1504")
}

func (e Envelope) wrapX12(messages []Unit, now time.Time) (string, error) {
	s := messages[0].Headers[messageLevel].Syntax
	sender, senderQualifier, _ := strings.Cut(e.Sender, ":")
	receiver, receiverQualifier, _ := strings.Cut(e.Receiver, ":")
	if _, err := s.Encode(sender + senderQualifier + receiver + receiverQualifier + e.Version + e.GroupType); err != nil {
		return "", fmt.Errorf("the envelope: %w", err)
	} else if !isDigits(e.ControlNumber) {
		return "", errors.New("the control number must be digits")
	}
	var groups []x12Group
	for _, u := range messages {
		header, old := u.Headers[messageLevel], u.Headers[groupLevel]
		g := x12Group{kind: cmp.Or(e.GroupType, old.code(1), groupTypes[header.code(1)]), version: cmp.Or(e.Version, old.code(8), header.code(3)), sender: sender, receiver: receiver}
		if g.kind == "" || len(g.version) < 6 {
			return "", errors.New("the messages do not show their functional group or their version; give groupType, such as IN, and version, such as 004010")
		} else if n := len(groups); n == 0 || groups[n-1].kind != g.kind || groups[n-1].version != g.version {
			groups = append(groups, g)
		}
		groups[len(groups)-1].messages = append(groups[len(groups)-1].messages, u)
	}
	repeat, usage := "U", "P"
	if groups[0].version >= "004020" {
		repeat = string(rune(cmp.Or(s.Repeat, '^')))
	}
	if e.Test {
		usage = "T"
	}
	parties := [...]string{cmp.Or(senderQualifier, "ZZ"), sender, cmp.Or(receiverQualifier, "ZZ"), receiver}
	return s.interchange(parties, repeat, groups[0].version[:5], e.ControlNumber, usage, now, "", groups)
}

// An x12Group is a functional group to be written. It contains either messages or an acknowledgement.
type x12Group struct {
	kind, version, sender, receiver string
	messages                        []Unit
	answer                          string // the text of one 997 or 999 transaction set
}

// interchange writes ISA and IEA around a TA1 segment or around groups. The groups are numbered consecutively, starting
// from the interchange's control number.
func (s *Syntax) interchange(parties [4]string, repeat, version, control, usage string, now time.Time, ta1 string, groups []x12Group) (_ string, err error) {
	isa := []string{"ISA", "00", "", "00", "", parties[0], parties[1], parties[2], parties[3], now.Format("060102"), now.Format("1504"), repeat, version, control, "0", usage, string(rune(s.Component))}
	for n := 1; n < len(isa); n++ {
		if isa[n], err = padISA(n, isa[n]); err != nil {
			return "", err
		}
	}
	var out strings.Builder
	out.WriteString(s.join(isa...) + ta1)
	first, _ := strconv.Atoi(control)
	for i, g := range groups {
		number := strconv.Itoa((first + i) % 1e9)
		out.WriteString(s.join("GS", g.kind, g.sender, g.receiver, now.Format("20060102"), now.Format("1504"), number, "X", g.version))
		out.WriteString(g.answer + finished(g.messages) + s.join("GE", strconv.Itoa(max(len(g.messages), 1)), number))
	}
	return out.String() + s.join("IEA", strconv.Itoa(len(groups)), isa[13]), nil
}
