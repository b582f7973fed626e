package edi

import (
	"slices"
	"strings"
)

// A scope is a range of segment indexes. It includes from and excludes to.
type scope struct{ from, to int }

// A place is the range of segments that one step of a path has matched. group is nil unless the range is an HL7 group.
type place struct {
	scope
	group *node
}

// find returns the indexes of the segments that a path matches.
func (m *Message) find(p Path) (found []int, err error) {
	places := []place{{scope: scope{0, len(m.Segments)}}}
	for n, s := range p.steps {
		var inner []place
		for _, outer := range places {
			var all []place
			if !s.isGroup {
				all = m.segmentsIn(outer, s, n > 0 && !s.searches, n < len(p.steps)-1)
			} else if all, err = m.groupsIn(outer, s); err != nil {
				return nil, err
			}
			inner = append(inner, pick(all, s.index)...)
		}
		places = inner
	}
	for _, at := range places {
		found = append(found, at.from)
	}
	slices.Sort(found)
	return slices.Compact(found), nil
}

func (m *Message) groupsIn(outer place, s step) (_ []place, err error) {
	if outer.group == nil {
		if outer.group, err = m.grouped(outer.from, s.name); err != nil {
			return nil, err
		}
	}
	return outer.group.find(s.name, outer.scope, s.index == every), nil
}

// segmentsIn returns the segments in outer that match step s. If more steps follow, each result extends over the
// section that its segment starts. If own is set, segments that belong to inner groups are skipped: for example, an
// observation has its own notes, and a specimen has its own observations.
func (m *Message) segmentsIn(outer place, s step, own, more bool) (all []place) {
	var groups []*node
	if own && outer.group != nil {
		groups = outer.group.groups
	}
	for i := outer.from; i < outer.to && (s.index < unsaid || len(all) <= int(max(s.index, 0))); i++ {
		switch seg := &m.Segments[i]; {
		case len(groups) > 0 && groups[0].from == i:
			i, groups = groups[0].to-1, groups[1:]
		case seg.Name == s.name && (s.qualifier == "" || seg.code(1) == s.qualifier):
			if all = append(all, place{scope: scope{i, i + 1}}); more {
				all[len(all)-1].to = m.endOfSection(i, outer.to)
			}
		case own && outer.group == nil && i > outer.from && m.Format == HL7 && (seg.Name == "OBX" && s.name == "NTE" || seg.Name == "SPM" && (s.name == "NTE" || s.name == "OBX")):
			return all
		}
	}
	return all
}

// sections gives the nesting depth of each segment that starts a section of a message, with 1 as the outermost. Such a
// segment ends any open section of the same or a greater depth.
var sections = func() map[Format]map[string]int {
	all := map[Format]map[string]int{}
	for f, depths := range map[Format]string{
		HL7:     "FHS FTS, BHS BTS, MSH, PID, ORC FT1 RGS, OBR RXA, SPM, OBX",
		EDIFACT: "UNB UNZ, UNG UNE, UNH UNO, UNT UNS LIN, NAD ALC",
		X12:     "ISA IEA, GS GE, ST, SE HL CTT TDS, INS CLM CLP IT1 PO1, NM1 N1 SVC SV1 SV2",
	} {
		all[f] = map[string]int{}
		for depth, names := range strings.Split(depths, ",") {
			for name := range strings.FieldsSeq(names) {
				all[f][name] = depth + 1
			}
		}
	}
	return all
}()

func (m *Message) endOfSection(start, limit int) int {
	depths, leader := sections[m.Format], m.Segments[start].Name
	for i := start + 1; i < limit; i++ {
		if name := m.Segments[i].Name; name == leader || depths[name] > 0 && (depths[leader] == 0 || depths[name] <= depths[leader]) {
			return i
		}
	}
	return limit
}
