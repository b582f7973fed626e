package edi

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Verdict is what an acknowledgement reports about one unit. A unit with a Fault or a Reason is rejected.
type Verdict struct {
	Unit
	// Reason is why a route rejected the message. Only an HL7 acknowledgement can carry that text. The other formats
	// report Code instead.
	Reason, Code string
}

// VerdictOn returns a verdict that accepts u unless u has a Fault. The verdict does not keep the message's text.
func VerdictOn(u Unit) *Verdict {
	u.text = ""
	return &Verdict{Unit: u}
}

// codes maps each kind of error to its acknowledgement code: EDIFACT's element 0085, and X12's elements 718, 716 and
// I18.
var codes = map[string][5]string{
	"UN":  {refused: "18", broken: "12", noTrailer: "13", wrongCount: "29", wrongReference: "28"},
	"ST":  {refused: "5", broken: "5", noTrailer: "2", wrongCount: "4", wrongReference: "3"},
	"GS":  {noTrailer: "3", wrongCount: "5", wrongReference: "4"},
	"ISA": {noTrailer: "023", wrongCount: "021", wrongReference: "001"},
}

// code returns the rejection code from the named table in codes, or "" if the unit is accepted.
func (v *Verdict) code(table string) string {
	if v.Fault != nil {
		return codes[table][v.Fault.kind]
	} else if v.Reason != "" {
		return cmp.Or(v.Code, codes[table][refused])
	}
	return ""
}

// isAck reports whether a message is itself an acknowledgement. Acknowledging one would start an endless exchange.
func (u Unit) isAck() bool {
	switch header := u.Headers[messageLevel]; header.Name {
	case "MSH":
		return header.code(9) == "ACK"
	case "UNH":
		return header.code(2) == "CONTRL"
	default:
		return header.Name == "TA1" || u.Headers[groupLevel].Name == "GS" && u.Headers[groupLevel].code(1) == "FA"
	}
}

// Acknowledge returns the acknowledgement for verdicts, which must be in the order that [Walk] yielded their units. It
// is an ACK for HL7, a CONTRL for EDIFACT, and a 997 or 999 for X12, as x12Type selects. If x12Type is empty, a group
// that follows an implementation guide of version 5010 or later gets a 999, and any other a 997. The result is "" if
// there is nothing to acknowledge.
func Acknowledge(verdicts []*Verdict, x12Type string, now time.Time) (string, error) {
	var out strings.Builder
	var within []*Verdict
	for i, v := range verdicts {
		switch {
		case v.Header().Format == HL7:
			return acknowledgeHL7(verdicts, now), nil
		case v.Headers[interchangeLevel].Name == "" || v.Header().Name == "ST" && v.Headers[groupLevel].Name == "":
			return "", errors.New("a message cannot be acknowledged, because it has no envelope that names its sender")
		case v.level != interchangeLevel:
			if !v.isAck() {
				within = append(within, v)
			}
			continue
		case len(within) == 0 && i > 0 && verdicts[i-1].level != interchangeLevel: // it contains only acknowledgements
		case v.Header().Format == EDIFACT:
			out.WriteString(contrl(v, within, now))
		default:
			text, err := functional(v, within, x12Type, now)
			if out.WriteString(text); err != nil {
				return "", err
			}
		}
		within = nil
	}
	return out.String(), nil
}

// contrl returns the CONTRL message for an EDIFACT interchange. Action 7 accepts a level, and action 4 rejects a level
// with everything in it.
func contrl(interchange *Verdict, within []*Verdict, now time.Time) string {
	unb := interchange.Headers[interchangeLevel]
	action := func(v *Verdict, fields ...string) []string {
		if code := v.code("UN"); code != "" {
			return append(fields, "4", code)
		}
		return append(fields, "7", "")
	}
	lines := []string{unb.join(action(interchange, "UCI", unb.Field(5), unb.Field(2), unb.Field(3))...)}
	var messages []string
	for _, v := range within {
		switch header := v.Header(); {
		case interchange.Fault != nil:
		case header.Name == "UNH":
			messages = append(messages, unb.join(action(v, "UCM", header.Field(1), header.Field(2))...))
		case header.Name == "UNO":
			messages = append(messages, unb.join(append(action(v, "UCM", "", ""), "", "", header.Field(1), header.Field(2))...))
		default:
			if lines = append(lines, unb.join(action(v, "UCF", header.Field(5), header.Field(2), header.Field(3))...)); v.Fault == nil {
				lines = append(lines, messages...)
			}
			messages = nil
		}
	}
	lines = append(lines, messages...)
	version := unb.Value(1, 2)
	kind, _ := unb.composite("CONTRL:" + cmp.Or(map[string]string{"1": "2:2", "2": "2:2", "4": "4:1"}[version], "D:3") + ":UN")
	at, _ := unb.composite(edifactTime(version == "4", now))
	control := controlNumber(now)
	return unb.advice + unb.join("UNB", unb.Field(1), unb.Field(3), unb.Field(2), at, control, "", "", "", "", "", unb.Field(11)) +
		unb.join("UNH", "1", kind) + strings.Join(lines, "") + unb.join("UNT", strconv.Itoa(len(lines)+2), "1") + unb.join("UNZ", "1", control)
}

// functional acknowledges an X12 interchange with a 997 or 999 for each group. If the interchange itself is invalid or
// empty, it returns a TA1 instead.
func functional(interchange *Verdict, within []*Verdict, kind string, now time.Time) (string, error) {
	isa := interchange.Headers[interchangeLevel]
	var groups []x12Group
	var ta1 string
	if code := interchange.code("ISA"); code != "" {
		ta1, within = isa.join("TA1", isa.code(13), isa.code(9), isa.code(10), "R", code), nil
	} else if len(within) == 0 {
		ta1 = isa.join("TA1", isa.code(13), isa.code(9), isa.code(10), "A", "000")
	}
	start := 0
	for i, v := range within {
		if v.level == groupLevel {
			groups, start = append(groups, answerGroup(v, within[start:i], kind)), i+1
		}
	}
	parties := [...]string{isa.code(7), isa.code(8), isa.code(5), isa.code(6)}
	text, err := isa.interchange(parties, isa.Value(11, 1), isa.code(12), controlNumber(now), isa.code(15), now, ta1, groups)
	if err != nil {
		return "", fmt.Errorf("writing the acknowledgement: %w", err)
	}
	return text, nil
}

func answerGroup(group *Verdict, messages []*Verdict, kind string) x12Group {
	gs := group.Headers[groupLevel]
	g := x12Group{kind: "FA", sender: gs.code(3), receiver: gs.code(2), version: gs.code(8)[:min(len(gs.code(8)), 6)]}
	guide, outcome, reference := func(string) string { return "" }, "AK5", ""
	if kind == "999" || kind == "" && len(gs.code(8)) > 6 && g.version >= "005010" {
		kind, guide, outcome, reference = "999", func(given string) string { return given }, "IK5", "005010X231A1"
		g.version = reference
	}
	lines := []string{gs.join("ST", cmp.Or(kind, "997"), "0001", reference), gs.join("AK1", gs.code(1), gs.code(6), guide(gs.code(8)))}
	accepted := 0
	for _, v := range messages {
		if group.Fault != nil {
			break
		}
		st, action := v.Headers[messageLevel], "R"
		if v.code("ST") == "" {
			action, accepted = "A", accepted+1
		}
		lines = append(lines, gs.join("AK2", st.code(1), st.code(2), guide(st.code(3))), gs.join(outcome, action, v.code("ST")))
	}
	action, stated := "P", strconv.Itoa(group.Count)
	if group.Fault != nil || accepted == 0 && len(messages) > 0 {
		action = "R"
	} else if accepted == len(messages) {
		action = "A"
	}
	if isDigits(group.Stated) {
		stated = group.Stated
	}
	lines = append(lines, gs.join("AK9", action, stated, strconv.Itoa(group.Count), strconv.Itoa(accepted), group.code("GS")))
	g.answer = strings.Join(lines, "") + gs.join("SE", strconv.Itoa(len(lines)+1), "0001")
	return g
}
