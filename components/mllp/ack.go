package mllp

import (
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/edi"
	"github.com/sakia-go/sakia/internal/textio"
)

// The codes of an application acknowledgement. In HL7, AE means that the message itself is wrong, and AR that it may be
// sent again.
const accepted, failed, rejected = "AA", "AE", "AR"

func isPositive(code string) bool { return code == accepted || code == "CA" }

// codesFor returns the acknowledgement codes to send for an outcome, in order. In HL7's original mode, that is just the
// outcome. In enhanced mode, MSH-15 says when the sender wants a commit acknowledgement, and MSH-16 when it wants an
// application acknowledgement.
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
	if wants(16) && (outcome == accepted || codes == nil) { // a failed commit gets no second acknowledgement
		codes = append(codes, outcome)
	}
	return codes
}

// inBatch wraps acknowledgements in the same BHS and FHS envelopes that the acknowledged batch had.
func inBatch(batch string, answers []string) string {
	text := edi.InBatch(segmentOf(batch, "BHS", ""), strings.Join(answers, ""), len(answers), time.Now())
	return edi.InBatch(segmentOf(batch, "FHS", ""), text, 1, time.Now())
}

// inCharset encodes an acknowledgement in charset. If the charset lacks a character, it returns UTF-8, which is better
// than no acknowledgement.
func inCharset(text string, charset textio.Charset) string {
	if data, err := charset.Encode(text); err == nil {
		return data
	}
	return text
}
