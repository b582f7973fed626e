package edi

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Path names segments, or a value within them, as HAPI's Terser does: /.PID-3(1)-1. Segments and repeats count from 0,
// and fields and components from 1.
//
// The syntax extends HAPI's. (*) means all and (last) the last. NAD[BY] is a NAD whose first field is BY. A segment may
// stand for the group that it starts, as in OBR(1)/OBX-5.
type Path struct {
	source                         string
	steps                          []step
	field, component, subcomponent int // 0 if the path stops before it
	repeat                         index
}

// An index is a position counted from 0, or one of the constants below.
type index int

const (
	unsaid index = -1 - iota // no index was given, which usually means the first
	every
	last
)

type step struct {
	name, qualifier string
	isGroup         bool
	index           index
	searches        bool // a leading dot: search inner groups too
}

var (
	stepPattern  = regexp.MustCompile(`^(\.?)(\w+)(?:\[([^\]]+)\])?(?:\((\d{1,6}|\*|last)\))?(/?)`)
	fieldPattern = regexp.MustCompile(`^(?:[-.]0?([1-9]\d{0,2})(?:\((\d{1,4}|\*|last)\))?(?:[-.]([1-9]\d{0,2})(?:[-.]([1-9]\d{0,2}))?)?)?$`)
	errPath      = errors.New("write a path such as PID-5, /.PID-3(1)-1 or NAD[BY]-2; fields and components count from 1")
)

// ParsePath reads a path.
func ParsePath(source string) (Path, error) {
	p, rest := Path{source: source}, strings.TrimPrefix(source, "/")
	for more := true; more; {
		found := stepPattern.FindStringSubmatch(rest)
		if found == nil {
			return p, errPath
		}
		rest, more = rest[len(found[0]):], found[5] != ""
		s := step{name: found[2], qualifier: found[3], isGroup: more && !isName(found[2]), index: indexOf(found[4]), searches: found[1] != ""}
		switch {
		case s.isGroup && !slices.Contains(groupNames, s.name):
			return p, unknownGroup(s.name)
		case !more && !isName(s.name), s.isGroup && s.qualifier != "":
			return p, errPath
		}
		p.steps = append(p.steps, s)
	}
	found := fieldPattern.FindStringSubmatch(rest)
	if found == nil {
		return p, errPath
	}
	p.field, _ = strconv.Atoi(found[1])
	p.component, _ = strconv.Atoi(found[3])
	p.subcomponent, _ = strconv.Atoi(found[4])
	p.repeat = indexOf(found[2])
	return p, nil
}

func indexOf(text string) index {
	if n, err := strconv.Atoi(text); err == nil {
		return index(n)
	}
	return map[string]index{"": unsaid, "*": every, "last": last}[text]
}

func (p Path) String() string { return p.source }

// IsSegment reports whether the path names no field.
func (p Path) IsSegment() bool { return p.field == 0 }

// IsList reports whether the path has a (*).
func (p Path) IsList() bool {
	return p.repeat == every || slices.ContainsFunc(p.steps, func(s step) bool { return s.index == every })
}

// everywhere returns the path with (*) wherever it gives no index.
func (p Path) everywhere() Path {
	p.steps = slices.Clone(p.steps)
	for i := range p.steps {
		if p.steps[i].index == unsaid {
			p.steps[i].index = every
		}
	}
	if p.repeat == unsaid {
		p.repeat = every
	}
	return p
}

func pick[T any](all []T, i index) []T {
	switch {
	case i == every:
		return all
	case i == last:
		return all[max(len(all)-1, 0):]
	case int(max(i, 0)) < len(all):
		return all[max(i, 0):][:1]
	}
	return nil
}
