package mllp

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/textio"
)

// The codes of an application acknowledgement. In HL7, AE blames the message, and AR may be sent again.
const accepted, failed, rejected = "AA", "AE", "AR"

func isPositive(code string) bool { return code == accepted || code == "CA" }

// codesFor returns the codes to answer an outcome with, in order. In the original mode that is the outcome alone. In the
// enhanced mode MSH-15 says when a commit acknowledgement is wanted, and MSH-16 when an application acknowledgement is.
func codesFor(msh segment, outcome string) (codes []string) {
	conditions := []string{"AL", "NE", "ER", "SU"}
	if !slices.Contains(conditions, msh.field(15)) && !slices.Contains(conditions, msh.field(16)) {
		return []string{outcome}
	}
	wants := func(field int) bool {
		when := msh.field(field)
		return when == "AL" || when == "SU" && outcome == accepted || when == "ER" && outcome != accepted
	}
	if wants(15) {
		codes = append(codes, "C"+outcome[1:])
	}
	if wants(16) && (outcome == accepted || codes == nil) { // a message that was not committed gets no second answer
		codes = append(codes, outcome)
	}
	return codes
}

// answerTo returns the start of the header segment that answers another: its separators, and its parties the other way round.
func answerTo(name string, header segment) []string {
	_, marks := header.separators()
	return []string{name, marks, header.field(5), header.field(6), header.field(3), header.field(4), time.Now().Format("20060102150405-0700"), ""}
}

func join(header segment, fields ...string) string {
	separator, _ := header.separators()
	return strings.TrimRight(strings.Join(fields, separator), separator) + "\r"
}

func controlID() string { return rand.Text()[:20] }

// acknowledgement answers in the message's own separators and version.
func acknowledgement(msh segment, code, reason string) string {
	separator, marks := msh.separators()
	kind := "ACK"
	if event := msh.component(9, 2); event != "" {
		if kind += marks[:1] + event; cmp.Or(msh.component(12, 1), "2.5") >= "2.3.1" { // which brought in the structure's name
			kind += marks[:1] + "ACK"
		}
	}
	header := append(answerTo("MSH", msh), kind, controlID(), cmp.Or(msh.field(11), "P"), cmp.Or(msh.field(12), "2.5"), "", "", "", "", "", msh.field(18))
	msa := "MSA" + separator + code + separator + msh.field(10)
	if reason != "" {
		msa += separator + escape(msh, reason)
	}
	return join(msh, header...) + msa + "\r"
}

// escape returns text for MSA-3, which holds 80 characters on one line.
func escape(msh segment, text string) string {
	const longest = 80
	separator, marks := msh.separators()
	special := separator + marks[:min(len(marks), 4)]
	var out []rune
	for _, r := range text {
		written := string(max(r, ' '))
		if at := strings.IndexRune(special, r); at >= 0 && len(marks) > 2 {
			written = marks[2:3] + "FSRET"[at:at+1] + marks[2:3]
		} else if at >= 0 {
			written = " "
		}
		if len(out)+len([]rune(written)) > longest {
			break
		}
		out = append(out, []rune(written)...)
	}
	return string(out)
}

// inBatch wraps acknowledgements as the batch that they answer was wrapped. Field 12 of a header names the one that it answers.
func inBatch(batch string, answers []string) string {
	text := strings.Join(answers, "")
	for _, level := range []struct {
		header, trailer string
		count           int
	}{{"BHS", "BTS", len(answers)}, {"FHS", "FTS", 1}} {
		if h := segmentOf(batch, level.header, ""); h != nil {
			text = join(h, append(answerTo(level.header, h), "", "", controlID(), h.field(11))...) + text + join(h, level.trailer, strconv.Itoa(level.count))
		}
	}
	return text
}

// inCharset returns an acknowledgement's bytes. An answer in UTF-8 is better than none if the charset lacks a character.
func inCharset(text string, charset textio.Charset) string {
	if data, err := charset.Encode(text); err == nil {
		return data
	}
	return text
}
