package edi

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/option"
)

// structures describes the groups of the common HL7 messages, in the order of version 2.5.1 and with HAPI's names. The
// items before a | can start their group. A * marks a group that repeats, and an = introduces the name from another
// version. Segments that occur only before the first group are omitted.
const structures = `
ORU(PATIENT_RESULT=RESPONSE*(PATIENT(PID | PD1 NTE NK1 VISIT(PV1 | PV2))
	ORDER_OBSERVATION*(ORC OBR | NTE TIMING_QTY*(TQ1 | TQ2) CTD OBSERVATION*(OBX | NTE) FT1 CTI SPECIMEN*(SPM | OBX)) |) DSC)
OUL^R22(PATIENT(PID | PD1 NTE) VISIT(PV1 | PV2)
	SPECIMEN*(SPM | OBX CONTAINER*(SAC | INV) ORDER*(OBR | ORC NTE TIMING_QTY*(TQ1 | TQ2) RESULT*(OBX | TCD SID NTE) CTI)) DSC)
ORM(PATIENT(PID | PD1 NTE PATIENT_VISIT(PV1 | PV2) INSURANCE*(IN1 | IN2 IN3) GT1 AL1)
	ORDER*(ORC | ORDER_DETAIL(OBR RQD RQ1 RXO ODS ODT | NTE CTD DG1 OBSERVATION*(OBX | NTE)) FT1 CTI BLG))
OML^O21(PATIENT(PID | PD1 NTE NK1 PATIENT_VISIT(PV1 | PV2) INSURANCE*(IN1 | IN2 IN3) GT1 AL1)
	ORDER*(ORC | TIMING*(TQ1 | TQ2) OBSERVATION_REQUEST(OBR | TCD NTE CTD DG1 OBSERVATION*(OBX | TCD NTE) SPECIMEN*(SPM | OBX CONTAINER*(SAC | OBX))) FT1 CTI BLG))
RDE(PATIENT(PID | PD1 NTE PATIENT_VISIT(PV1 | PV2) INSURANCE*(IN1 | IN2 IN3) GT1 AL1) ORDER*(ORC | TIMING*(TQ1 | TQ2)
	ORDER_DETAIL(RXO | NTE RXR COMPONENT=COMPONENTS*(RXC | NTE)) RXE NTE TIMING_ENCODED*(TQ1 | TQ2) RXR RXC OBSERVATION*(OBX | NTE) FT1 BLG CTI))
VXU(PATIENT=PATIENT_VISIT(PV1 | PV2) GT1 INSURANCE*(IN1 | IN2 IN3) ORDER*(ORC TIMING*(TQ1 | TQ2) RXA | RXR OBSERVATION*(OBX | NTE)))
ADT(PROCEDURE*(PR1 | ROL) GT1 INSURANCE*(IN1 | IN2 IN3 ROL) ACC UB1 UB2 PDA)
ADT^A39=ADT^A40=ADT^A41=ADT^A42(PATIENT*(PID | PD1 MRG PV1))
SIU(PATIENT*(PID | PD1 PV1 PV2 OBX DG1)
	RESOURCES*(RGS | SERVICE*(AIS | NTE) GENERAL_RESOURCE*(AIG | NTE) LOCATION_RESOURCE*(AIL | NTE) PERSONNEL_RESOURCE*(AIP | NTE)))
MDM(COMMON_ORDER*(ORC | TIMING*(TQ1 | TQ2) OBR NTE) TXA OBSERVATION=OBXNTE*(OBX | NTE))
DFT^P03(COMMON_ORDER*(ORC TIMING_QUANTITY*(TQ1 | TQ2) ORDER(OBR | NTE) OBSERVATION*(OBX | NTE) |)
	FINANCIAL*(FT1 | NTE FINANCIAL_PROCEDURE*(PR1 | ROL)
		FINANCIAL_COMMON_ORDER*(ORC FINANCIAL_TIMING_QUANTITY*(TQ1 | TQ2) FINANCIAL_ORDER(OBR | NTE) FINANCIAL_OBSERVATION*(OBX | NTE) |))
	DG1 DRG GT1 INSURANCE*(IN1 | IN2 IN3 ROL) ACC)`

// A shape is the definition of a message, a group or a segment, as parsed from structures.
type shape struct {
	names   []string
	items   []*shape // nil for a segment
	leaders int
	repeats bool
}

// shapes maps a message type, or a type and event such as OUL^R22, to its shape. groupNames lists all group names.
var shapes, groupNames = func() (map[string]*shape, []string) {
	messages, names, open := map[string]*shape{}, map[string]bool{}, []*shape{{}}
	for _, token := range regexp.MustCompile(`([\w^=]+)(\*?)(\(?)|[|)]`).FindAllStringSubmatch(structures, -1) {
		outer := open[len(open)-1]
		s := &shape{names: strings.Split(token[1], "="), repeats: token[2] != "" || token[3] == "" && outer.leaders > 0}
		switch {
		case token[0] == "|":
			outer.leaders = len(outer.items)
		case token[0] == ")":
			open = open[:len(open)-1]
		case token[3] == "":
			outer.items = append(outer.items, s)
		default:
			for _, name := range s.names {
				if len(open) == 1 {
					messages[name] = s
				} else {
					names[name] = true
				}
			}
			outer.items, open = append(outer.items, s), append(open, s)
		}
	}
	return messages, slices.Sorted(maps.Keys(names))
}()

func (s *shape) startsWith(segment string) bool {
	if s.items == nil {
		return s.names[0] == segment
	}
	return slices.ContainsFunc(s.items[:s.leaders], func(item *shape) bool { return item.startsWith(segment) })
}

func (s *shape) has(name string) bool {
	return slices.ContainsFunc(s.items, func(item *shape) bool { return slices.Contains(item.names, name) || item.has(name) })
}

// A node is one occurrence of a group in a message.
type node struct {
	scope
	*shape
	groups []*node
	at     int // index of the item that matched the last segment
}

// grouped returns the tree of groups for the HL7 message that contains segment at, or for the next message if that
// segment is outside any. As in HAPI, each segment is assigned to the next item that accepts it. A segment that no item
// accepts stays in the current group.
func (m *Message) grouped(at int, wanted string) (*node, error) {
	for at > 0 && !m.Segments[at].IsEnvelope() {
		at--
	}
	for at < len(m.Segments)-1 && m.Segments[at].Name != "MSH" {
		at++
	}
	msh := m.Segments[at]
	root := &node{scope: scope{from: at}, shape: shapes[msh.code(9)+"^"+msh.Value(9, 2)], at: -1}
	if root.shape == nil {
		root.shape = shapes[msh.code(9)]
	}
	if m.Format != HL7 || root.shape == nil || !root.has(wanted) {
		return nil, fmt.Errorf("no group %s is known in this type of message; %s", wanted, bySegment)
	}
	open := []*node{root}
	for at++; at < len(m.Segments) && !m.Segments[at].IsEnvelope(); at++ {
		for depth := len(open) - 1; depth >= 0; depth-- {
			if !open[depth].take(m.Segments[at].Name) {
				continue
			}
			for open = open[:depth+1]; ; depth++ {
				n := open[depth]
				if n.items[n.at].items == nil {
					break
				}
				inner := &node{scope: scope{from: at}, shape: n.items[n.at], at: -1}
				inner.take(m.Segments[at].Name)
				n.groups, open = append(n.groups, inner), append(open, inner)
			}
			break
		}
		for _, n := range open {
			n.to = at + 1
		}
	}
	return root, nil
}

// take advances to the next item that can start with segment, and reports whether there is one.
func (n *node) take(segment string) bool {
	for i := max(n.at, 0); i < len(n.items); i++ {
		if (i > n.at || n.items[i].repeats) && n.items[i].startsWith(segment) {
			n.at = i
			return true
		}
	}
	return false
}

// find returns the groups with the given name within n. Unless all is set, it returns only the first match and its
// repeats, as HAPI does.
func (n *node) find(name string, in scope, all bool) (found []place) {
	for _, inner := range n.groups {
		if slices.Contains(inner.names, name) && inner.from >= in.from && inner.from < in.to {
			found = append(found, place{inner.scope, inner})
		} else if all || found == nil {
			if found = append(found, inner.find(name, in, all)...); found != nil && !all {
				break
			}
		}
	}
	return found
}

const bySegment = "name the segment that starts it, as in OBR(1)/OBX-5"

func unknownGroup(name string) error {
	if near := option.Nearest(name, groupNames); near != "" {
		return fmt.Errorf("unknown group %q; did you mean %q?", name, near)
	}
	return fmt.Errorf("unknown group %q; %s", name, bySegment)
}
