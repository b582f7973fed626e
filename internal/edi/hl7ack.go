package edi

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// answering returns the syntax and the first header fields for an acknowledgement of header, with sender and receiver
// swapped. header may be the zero value.
func answering(name string, header Segment, now time.Time) (Syntax, []string) {
	s := usual(HL7)
	if header.Syntax != nil {
		s.Separators, s.truncation = header.Separators, header.truncation
	}
	return s, []string{name, cmp.Or(header.Field(2), `^~\&`), header.Field(5), header.Field(6), header.Field(3), header.Field(4), now.Format("20060102150405-0700"), ""}
}

func controlID() string { return rand.Text()[:20] }

// ACK returns the acknowledgement of an HL7 message, using the message's own separators and version. msh is the zero
// value if the message had no MSH segment.
func ACK(msh Segment, code, reason string, now time.Time) string {
	s, header := answering("MSH", msh, now)
	kind, component := "ACK", string(rune(s.Component))
	if event := s.shortened(msh.Value(9, 2)); event != "" {
		if kind += component + event; cmp.Or(msh.Value(12, 1), "2.5") >= "2.3.1" { // 2.3.1 added the message structure to MSH-9
			kind += component + "ACK"
		}
	}
	header = append(header, kind, controlID(), cmp.Or(msh.Field(11), "P"), cmp.Or(msh.Field(12), "2.5"), "", "", "", "", "", msh.Field(18))
	msa := []string{"MSA", code, msh.Field(10)}
	if reason != "" {
		msa = append(msa, s.shortened(reason))
	}
	return s.join(header...) + strings.Join(msa, string(rune(s.Field))) + s.ending
}

// shortened escapes and truncates text for MSA-3, which allows 80 characters on one line.
func (s *Syntax) shortened(text string) string {
	const longest = 80
	var out strings.Builder
	for length := 0; text != ""; {
		r, size := utf8.DecodeRuneInString(text) // a byte of another charset counts as one character
		written := text[:size]
		if r < ' ' {
			written = " "
		} else if size == 1 && s.Special(text[0]) {
			written = cmp.Or(s.Quote(text[0]), " ")
		}
		if length += utf8.RuneCountInString(written); length > longest {
			break
		}
		out.WriteString(written)
		text = text[size:]
	}
	return out.String()
}

// InBatch wraps acknowledgements in an FHS or BHS envelope that responds to header. Field 12 of the new header refers
// to the original's control ID. If header is the zero value, answers is returned unchanged.
func InBatch(header Segment, answers string, count int, now time.Time) string {
	if header.Name == "" {
		return answers
	}
	s, fields := answering(header.Name, header, now)
	return s.join(append(fields, "", "", controlID(), header.Field(11))...) + answers + s.join(trailers[header.Name], strconv.Itoa(count))
}

// acknowledgeHL7 returns the ACKs for verdicts. An invalid or rejected message gets AE, and every message of an invalid
// batch gets AR.
func acknowledgeHL7(verdicts []*Verdict, now time.Time) string {
	faults := map[int]*Error{} // by the offset of the header
	var answered, asked bool
	for _, v := range verdicts {
		if v.IsMessage() {
			answered, asked = answered || v.isAck(), asked || !v.isAck()
		} else if v.Fault != nil {
			faults[v.Header().Offset] = v.Fault
		}
	}
	if answered && !asked {
		return ""
	}
	var answers [3][]string // ACKs of the open file, of the open batch, and outside both
	for _, v := range verdicts {
		code, reason, outer := "AA", v.Reason, 2
		if v.Fault != nil {
			reason = fmt.Sprintf("segment %d: %s", v.Fault.Segment, v.Fault.Problem)
		}
		if reason != "" {
			code = "AE"
		}
		for l, header := range v.Headers[:v.level] {
			if header.Name == "" {
				continue
			} else if outer = l; faults[header.Offset] != nil {
				code, reason = "AR", faults[header.Offset].Problem
			}
		}
		if header := v.Header(); !v.IsMessage() {
			inner := answers[v.level]
			answers[outer], answers[v.level] = append(answers[outer], InBatch(header, strings.Join(inner, ""), len(inner), now)), nil
		} else if !v.isAck() {
			answers[outer] = append(answers[outer], ACK(header, code, reason, now))
		}
	}
	return strings.Join(answers[2], "")
}
