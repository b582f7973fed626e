package edi

import (
	"slices"
	"strings"
)

// passwords lists the header fields in which senders put passwords.
var passwords = map[string][]int{"MSH": {8}, "BHS": {8}, "FHS": {8}, "UNB": {6}, "UNG": {8}, "ISA": {2, 4}}

// Keep returns the message with only the parts that the paths name. A path without an index matches every segment and
// every repeat. Headers and trailers are kept, without their passwords. If a path selects a segment by its first field,
// as NAD[BY] does, that field is kept too.
func (m *Message) Keep(paths []Path) (*Message, error) {
	kept := map[int][]span{}
	for _, p := range paths {
		p = p.everywhere()
		places, _ := m.find(p) // an unknown group simply matches nothing
		for _, i := range places {
			seg := m.Segments[i]
			if kept[i] = append(kept[i], span{to: len(seg.Name)}); p.field == 0 {
				kept[i] = append(kept[i], span{to: len(seg.Raw)})
				continue
			} else if p.steps[len(p.steps)-1].qualifier != "" {
				kept[i] = append(kept[i], seg.narrow(seg.field(1), seg.Component, 0))
			}
			for _, at := range pick(seg.repeats(p.field, seg.field(p.field)), p.repeat) {
				kept[i] = append(kept[i], seg.within(at, p))
			}
		}
	}
	var all []splice
	var gone []int
	for i, seg := range m.Segments {
		isPackage := m.Format == EDIFACT && (seg.Name == "UNO" || seg.Name == "UNP")
		switch {
		case seg.IsEnvelope() && !isPackage:
			for _, field := range passwords[seg.Name] {
				at, blank := seg.field(field), ""
				if seg.Name == "ISA" {
					blank = strings.Repeat(" ", isaWidths[field])
				}
				all = append(all, seg.splice(span{from: at.from, to: at.to}, blank))
			}
		case kept[i] != nil && !isPackage:
			all = append(all, seg.splice(span{to: len(seg.Raw)}, seg.only(kept[i])))
		default:
			if all = append(all, splice{from: seg.Offset, to: seg.Offset + len(seg.Raw) + len(seg.Tail)}); !isPackage {
				gone = append(gone, i)
			}
		}
	}
	return m.spliced(m.recount(all, gone, -1))
}

// only returns the segment reduced to the spans, plus the separators that keep them in their positions.
func (s Segment) only(spans []span) string {
	slices.SortFunc(spans, func(a, b span) int { return a.from - b.from })
	out, at := []byte(s.Name), s.Index(s.Raw, 0, len(s.Raw), s.Separators.Field)
	for _, kept := range spans {
		if kept.to <= max(at, kept.from) {
			continue
		}
		for written := len(out); at < kept.from; at++ {
			switch c := s.Raw[at]; c {
			case 0:
			case s.Release:
				at++
			case s.Separators.Field: // drop the trailing separators inside the previous field
				for len(out) > written && out[len(out)-1] != c {
					out = out[:len(out)-1]
				}
				fallthrough
			case s.Repeat, s.Component, s.Subcomponent:
				out = append(out, c)
			}
		}
		out, at = append(out, s.Raw[min(at, kept.to):kept.to]...), kept.to
	}
	return string(out)
}
