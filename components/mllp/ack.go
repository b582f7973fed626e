package mllp

import (
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/edi"
	"github.com/sakia-go/sakia/internal/textio"
)

// The codes of an application acknowledgement. In HL7, AE blames the message, and AR may be sent again.
const accepted, failed, rejected = "AA", "AE", "AR"

func isPositive(code string) bool { return code == accepted || code == "CA" }

// codesFor returns the codes to answer an outcome with, in order. In the original mode that is the outcome alone. In the
// enhanced mode MSH-15 says when a commit acknowledgement is wanted, and MSH-16 when an application acknowledgement is.
func codesFor(msh edi.Segment, outcome string) (codes []string) {
	conditions := []string{"AL", "NE", "ER", "SU"}
	if !slices.Contains(conditions, msh.Field(15)) && !slices.Contains(conditions, msh.Field(16)) {
		return []string{outcome}
	}
	wants := func(field int) bool {
		when := msh.Field(field)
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

// inBatch wraps acknowledgements as the batch that they answer was wrapped.
func inBatch(batch string, answers []string) string {
	text := edi.InBatch(segmentOf(batch, "BHS", ""), strings.Join(answers, ""), len(answers), time.Now())
	return edi.InBatch(segmentOf(batch, "FHS", ""), text, 1, time.Now())
}

// inCharset returns an acknowledgement's bytes. An answer in UTF-8 is better than none if the charset lacks a character.
func inCharset(text string, charset textio.Charset) string {
	if data, err := charset.Encode(text); err == nil {
		return data
	}
	return text
}
