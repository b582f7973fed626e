package edi

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sakia-go/sakia/internal/jsondoc"
)

// Value is what an edit writes: text, or the JSON of a segment, a field or a repeat in the form of [Message.JSON].
type Value struct {
	Text      string
	Structure *jsondoc.Value
}

var (
	errSeparators = errors.New("this field holds the separators or binary data, and cannot be changed")
	errEnvelope   = errors.New("a header or a trailer cannot be added or removed")
)

// isaWidths has the width of each of ISA's elements.
var isaWidths = [...]int{1: 2, 10, 2, 10, 2, 15, 2, 15, 6, 4, 1, 5, 9, 1, 1, 1}

func (s Segment) fixed(field int) bool {
	return s.whole(field) && (s.Name != "ISA" || field == 11 || field >= 16)
}

// need is like find, but fails if a path without (*) matches no segment.
func (m *Message) need(p Path) ([]int, error) {
	places, err := m.find(p)
	if err == nil && places == nil && !p.IsList() {
		err = errors.New("the message has no such segment; add it first")
	}
	return places, err
}

// Set returns the message with v at path p. As in HAPI, text that is set on a field or a component replaces only its
// first value. A structure replaces the whole repeat, and a list the whole field.
func (m *Message) Set(p Path, v Value) (*Message, error) {
	var all []splice
	places, err := m.need(p)
	if err != nil {
		return nil, err
	}
	for _, i := range places {
		seg := m.Segments[i]
		field := seg.field(p.field)
		targets := pick(seg.repeats(p.field, field), p.repeat)
		if v.Structure != nil && v.Structure.Kind() == jsondoc.Array && p.repeat == unsaid {
			targets = []span{field}
		} else if len(targets) == 0 && p.repeat != every {
			targets = []span{seg.narrow(field, seg.Repeat, int(max(p.repeat, 0)))}
		}
		for _, at := range targets {
			s, err := seg.write(p, at, v)
			if err != nil {
				return nil, err
			} else if at.gap == "" || v.Structure != nil || v.Text != "" {
				all = append(all, s)
			}
		}
	}
	return m.spliced(all)
}

// write returns the splice that puts a value at the path's component of a repeat.
func (s Segment) write(p Path, at span, v Value) (_ splice, err error) {
	var raw string
	switch {
	case s.fixed(p.field):
		return splice{}, errSeparators
	case v.Structure != nil && (p.component > 0 || s.whole(p.field)):
		return splice{}, errors.New("this path accepts only text, but the value is a structure")
	case v.Structure != nil:
		raw, err = s.spellField(*v.Structure)
	default:
		raw, err = s.Encode(v.Text)
		at = s.narrow(s.narrow(at, s.Component, max(p.component, 1)-1), s.Subcomponent, max(p.subcomponent, 1)-1)
	}
	if strings.Contains(at.gap, "\x00") || s.whole(p.field) && at.gap != "" {
		return splice{}, errors.New("the message has no separator for this repeat, component or subcomponent")
	} else if s.whole(p.field) && err == nil {
		raw, err = padISA(p.field, raw)
	}
	return s.splice(at, raw), err
}

func padISA(field int, value string) (string, error) {
	missing := isaWidths[field] - len(value)
	if missing < 0 {
		return "", fmt.Errorf("ISA-%d holds %d characters, and the value has more", field, isaWidths[field])
	} else if field == 13 {
		return strings.Repeat("0", missing) + value, nil
	}
	return value + strings.Repeat(" ", missing), nil
}

// AddRepeat returns the message with one more repeat of the field at a path.
func (m *Message) AddRepeat(p Path, v Value) (*Message, error) {
	var all []splice
	places, err := m.need(p)
	if err != nil {
		return nil, err
	}
	for _, i := range places {
		seg := m.Segments[i]
		field := seg.field(p.field)
		s, err := seg.write(p, seg.narrow(field, seg.Repeat, len(seg.repeats(p.field, field))), v)
		if all = append(all, s); err != nil {
			return nil, err
		}
	}
	return m.spliced(all)
}

// AddSegment returns the message with a new segment, whose name p gives, inserted after each segment that after
// matches. If after is nil, the segment is added at the end of each message.
func (m *Message) AddSegment(p Path, after *Path, v Value) (*Message, error) {
	var places []int
	if after != nil {
		var err error
		if places, err = m.need(*after); err != nil {
			return nil, fmt.Errorf("after %s: %w", after, err)
		}
	}
	inMessage := make([]bool, len(m.Segments))
	for i, seg := range m.Segments {
		l, opens, closes := seg.role()
		inMessage[i] = opens && l == messageLevel && seg.Name != "UNO" || !opens && !closes && i > 0 && inMessage[i-1]
		if after == nil && inMessage[i] && (i+1 == len(m.Segments) || m.Segments[i+1].IsEnvelope()) {
			places = append(places, i)
		}
	}
	var all []splice
	for _, i := range places {
		seg := m.Segments[i]
		raw, err := seg.spellSegment(p.steps[0].name, v.Structure)
		switch {
		case err != nil:
			return nil, err
		case v.Text != "":
			return nil, errors.New(`a new segment takes a structure of its fields, such as {"f1": 1, "f3": "text"}`)
		case !inMessage[i] || Segment{Name: p.steps[0].name, Syntax: seg.Syntax}.IsEnvelope():
			return nil, errors.New("a new segment must be within a message, and cannot be a header or a trailer")
		}
		all = append(all, seg.splice(span{from: len(seg.Raw), to: len(seg.Raw)}, seg.ending+raw))
	}
	return m.spliced(m.recount(all, places, 1))
}

// recount adds the splices that correct the segment counts in UNT and SE. each is 1 if a segment is added at each of
// places, and -1 if one is removed.
func (m *Message) recount(all []splice, places []int, each int) []splice {
	change := 0
	for i, seg := range m.Segments {
		if seg.IsEnvelope() && change != 0 {
			if count, err := strconv.Atoi(seg.code(1)); err == nil && (seg.Name == "UNT" || seg.Name == "SE") {
				all = append(all, seg.splice(seg.field(1), strconv.Itoa(count+change)))
			}
			change = 0
		}
		if len(places) > 0 && places[0] == i {
			places, change = places[1:], change+each
		}
	}
	slices.SortFunc(all, func(a, b splice) int { return a.from - b.from })
	return all
}

// Remove returns the message without the part that p names, if that part exists. A segment or a numbered repeat is
// removed together with its separator. A field or a component is emptied, so that the later ones keep their positions.
func (m *Message) Remove(p Path) (*Message, error) {
	var all []splice
	places, err := m.find(p)
	if err != nil {
		return nil, err
	}
	for _, i := range places {
		switch seg := m.Segments[i]; {
		case p.field > 0 && seg.whole(p.field):
			return nil, errors.New("this field has a fixed width, or holds the separators, and cannot be removed")
		case p.field > 0:
			all = append(all, seg.emptying(p)...)
		case seg.IsEnvelope():
			return nil, errEnvelope
		default:
			all = append(all, splice{from: seg.Offset, to: seg.Offset + len(seg.Raw) + len(seg.Tail)})
		}
	}
	if p.field == 0 {
		all = m.recount(all, places, -1)
	}
	return m.spliced(all)
}

func (s Segment) emptying(p Path) (all []splice) {
	field := s.field(p.field)
	if p.component == 0 && (p.repeat == unsaid || p.repeat == every) {
		return []splice{s.splice(span{from: field.from, to: field.to}, "")}
	}
	for _, at := range pick(s.repeats(p.field, field), p.repeat) {
		switch {
		case p.component > 0:
			at = s.within(at, p)
		case at.from > field.from:
			at.from--
		case at.to < field.to:
			at.to++
		}
		all = append(all, s.splice(span{from: at.from, to: at.to}, ""))
	}
	return all
}

// within narrows a repeat to the component and subcomponent that p names, if it names any.
func (s Segment) within(at span, p Path) span {
	if p.component > 0 {
		at = s.narrow(at, s.Component, p.component-1)
	}
	if p.subcomponent > 0 {
		at = s.narrow(at, s.Subcomponent, p.subcomponent-1)
	}
	return at
}
