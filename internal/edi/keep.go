package edi

import (
	"slices"
	"strings"
)

// passwords has the fields of a header in which senders put one.
var passwords = map[string][]int{"MSH": {8}, "BHS": {8}, "FHS": {8}, "UNB": {6}, "UNG": {8}, "ISA": {2, 4}}

// Keep returns the message with only what the paths name, in every segment and repeat for which they give no index.
// Headers and trailers stay, without their passwords, and so does the first field of a segment that a path has picked by it.
func (m *Message) Keep(paths []Path) (*Message, error) {
	kept := map[int][]span{}
	for _, p := range paths {
		p = p.everywhere()
		places, _ := m.find(p) // a message without that group has nothing in it to keep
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

// only returns the segment with nothing but the spans, and the separators that keep them in their places.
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
			case s.Separators.Field: // those within the field before it are not needed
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
