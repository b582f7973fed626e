package edi

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sakia-go/sakia/internal/jsondoc"
)

// JSON returns the message as a structure whose shape does not depend on what a sender has filled in:
//
//	{"PID": [{"index": 1, "f3": [{"c1": "123", "c4": "H", "c4s2": "1.2.3"}]}]}
//
// Each segment name maps to the list of those segments, and index is a segment's position in the message. A field is a
// list of repeats. A repeat is an object of components, in which a subcomponent after the first has a key such as c4s2.
// Empty values are omitted.
//
//	{"PID": [{"index": 1, "f3": [{"c1": "123", "c4": "H", "c4s2": "1.2.3"}]}]}
//
// A name has the list of its segments, each with its place in the message. A field is the list of its repeats, and a repeat
// has its components, with any subcomponent after the first beside them. What is empty is left out.
func (m *Message) JSON() string {
	var names []string
	lists := map[string][]byte{}
	for i, seg := range m.Segments {
		if lists[seg.Name] == nil {
			names = append(names, seg.Name)
		}
		lists[seg.Name] = seg.appendJSON(fmt.Appendf(lists[seg.Name], `,{"index":%d`, i))
	}
	for i, name := range names {
		names[i] = `"` + name + `":[` + string(lists[name][1:]) + "]"
	}
	return "{" + strings.Join(names, ",") + "}"
}

func (s Segment) appendJSON(out []byte) []byte {
	for n, field := range s.fields() {
		repeats := s.repeats(n, field)
		if repeats == nil {
			continue
		}
		out = fmt.Appendf(out, `,"f%d":[`, n)
		for _, repeat := range repeats {
			out = append(s.appendRepeat(append(out, '{'), n, repeat), "},"...)
		}
		out[len(out)-1] = ']'
	}
	return append(out, '}')
}

func (s Segment) appendRepeat(out []byte, field int, repeat span) []byte {
	if s.whole(field) {
		return append(out, `"c1":`+jsondoc.Quote(s.value(field, repeat, 1, 1))...)
	}
	comma := ""
	for c, component := range s.parts(repeat, s.Component) {
		for sub, at := range s.parts(component, s.Subcomponent) {
			if value := s.Decode(s.Raw[at.from:at.to]); value != "" {
				if out = fmt.Appendf(out, `%s"c%d`, comma, c+1); sub > 0 {
					out = fmt.Appendf(out, "s%d", sub+1)
				}
				out, comma = append(out, `":`+jsondoc.Quote(value)...), ","
			}
		}
	}
	return out
}

// FromJSON converts a structure in the form of [Message.JSON] to a message. A list of one element may be written
// without its brackets, and a repeat with one value may be written as that value. Instead of giving each segment an
// index, root may be a list of such objects in message order.
func FromJSON(f Format, root jsondoc.Value) (string, error) {
	type entry struct {
		name   string
		fields jsondoc.Value
		index  float64
	}
	var all []entry
	for _, object := range listed(root) {
		start, names, ordered := len(all), 0, true
		for named := range object.Children() {
			names++
			for _, fields := range listed(named) {
				index, err := strconv.ParseFloat(fields.Get("index").Text(), 64)
				all, ordered = append(all, entry{named.Key(), fields, index}), ordered && err == nil
			}
		}
		if object.Kind() != jsondoc.Object || names > 1 && !ordered {
			return "", errors.New(`the order of the segments is not known; give each an index, or write a list such as [{"MSH": {...}}, {"PID": {...}}]`)
		} else if ordered {
			slices.SortStableFunc(all[start:], func(a, b entry) int { return cmp.Compare(a.index, b.index) })
		}
	}
	var out strings.Builder
	syntax := usual(f)
	for i, e := range all {
		syntax.adopt(e.name, e.fields)
		raw, err := syntax.spellSegment(e.name, &e.fields)
		if err != nil {
			return "", fmt.Errorf("segment %d: %w", i+1, err)
		}
		out.WriteString(raw + syntax.ending)
	}
	return out.String(), nil
}

func listed(v jsondoc.Value) []jsondoc.Value {
	if v.Kind() == jsondoc.Array {
		return slices.Collect(v.Children())
	}
	return []jsondoc.Value{v}
}

// firstOf returns the first value of a field in a structure.
func firstOf(fields jsondoc.Value, name, component string) string {
	for _, repeat := range listed(fields.Get(name)) {
		if repeat.Kind() == jsondoc.Object {
			return repeat.Get(component).Text()
		} else if component == "c1" {
			return repeat.Text()
		}
	}
	return ""
}

// adopt sets the separators from the fields of a header segment.
func (s *Syntax) adopt(name string, fields jsondoc.Value) {
	switch field := func(key string) string { return firstOf(fields, key, "c1") }; {
	case s.Format == HL7 && isHL7Header(name):
		*s, _ = hl7Syntax(name + cmp.Or(field("f1"), "|") + cmp.Or(field("f2"), `^~\&`)) // any problem is found when the result is parsed
	case s.Format == X12 && name == "ISA":
		if s.Component, s.Repeat = cmp.Or(field("f16"), ":")[0], cmp.Or(field("f11"), "^")[0]; isAlphanumeric(s.Repeat) {
			s.Repeat = 0
		}
	case s.Format == EDIFACT && name == "UNB":
		if s.Repeat = 0; firstOf(fields, "f1", "c2") == "4" {
			s.Repeat = '*'
		}
	}
}

var (
	fieldKey     = regexp.MustCompile(`^f([1-9]\d{0,2})$`)
	componentKey = regexp.MustCompile(`^c([1-9]\d{0,2})(?:s([1-9]\d{0,2}))?$`)
)

// put sets an element of a list, which it lengthens as needed.
func put[T any](list []T, at int, v T) []T {
	list = append(list, make([]T, max(0, at+1-len(list)))...)
	list[at] = v
	return list
}

// spellSegment encodes a segment, without its terminator. v may be nil.
func (s *Syntax) spellSegment(name string, v *jsondoc.Value) (_ string, err error) {
	seg, fields := Segment{Name: name, Syntax: s}, []string{name}
	if !isName(name) || v != nil && v.Kind() != jsondoc.Object {
		return "", errors.New(`a segment has a name such as PID, and an object of its fields, such as {"f1": 1, "f3": "text"}`)
	} else if v == nil {
		return name, nil
	}
	for field := range v.Children() {
		key, raw := fieldKey.FindStringSubmatch(field.Key()), ""
		if field.Key() == "index" {
			continue
		} else if key == nil {
			return "", fmt.Errorf("the fields of %s are named f1, f2 and so on", name)
		}
		n, _ := strconv.Atoi(key[1])
		if seg.whole(n) && (name != "ISA" || n == 11 || n == 16) {
			raw = firstOf(*v, key[0], "c1")
		} else if raw, err = s.spellField(field); err != nil {
			return "", fmt.Errorf("%s-%d: %w", name, n, err)
		}
		fields = put(fields, n, raw)
	}
	if seg.isHL7Header() {
		fields = slices.Delete(put(fields, 2, cmp.Or(firstOf(*v, "f2", "c1"), `^~\&`)), 1, 2)
	}
	for n := 1; n < min(len(fields), len(isaWidths)) && name == "ISA" && s.Format == X12 && err == nil; n++ {
		fields[n], err = padISA(n, fields[n])
	}
	return strings.TrimSuffix(s.join(fields...), s.ending), err
}

func (s *Syntax) spellField(v jsondoc.Value) (string, error) {
	var repeats []string
	for _, repeat := range listed(v) {
		raw, err := s.spellRepeat(repeat)
		if repeats = append(repeats, raw); err != nil {
			return "", err
		}
	}
	return joinWith(repeats, s.Repeat, "repeats")
}

func (s *Syntax) spellRepeat(v jsondoc.Value) (_ string, err error) {
	if v.Kind() != jsondoc.Object {
		return s.spellValue(v)
	}
	var values [][]string
	for member := range v.Children() {
		key := componentKey.FindStringSubmatch(member.Key())
		if key == nil {
			return "", errors.New("components are named c1, c2 and so on, and subcomponents as in c4s2")
		}
		raw, err := s.spellValue(member)
		if err != nil {
			return "", err
		} else if raw != "" {
			c, _ := strconv.Atoi(key[1])
			sub, _ := strconv.Atoi(cmp.Or(key[2], "1"))
			values = append(values, make([][]string, max(0, c-len(values)))...)
			values[c-1] = put(values[c-1], sub-1, raw)
		}
	}
	components := make([]string, len(values))
	for i := 0; i < len(values) && err == nil; i++ {
		components[i], err = joinWith(values[i], s.Subcomponent, "subcomponents")
	}
	return strings.Join(components, string(rune(s.Component))), err
}

func (s *Syntax) spellValue(v jsondoc.Value) (string, error) {
	switch v.Kind() {
	case jsondoc.Object, jsondoc.Array:
		return "", errors.New("expected a value, but found an object or a list")
	case jsondoc.Null:
		return "", nil
	}
	return s.Encode(v.Text())
}

func joinWith(parts []string, separator byte, what string) (string, error) {
	if len(parts) > 1 && separator == 0 {
		return "", errors.New("the message has no separator for " + what)
	}
	return strings.Join(parts, string(rune(separator))), nil
}
