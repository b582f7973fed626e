// Package jsonpath implements the JSONPath dialect of Jayway JsonPath, which Camel uses. The libraries for Go follow
// RFC 9535 instead, whose filters, comparisons and functions give different results.
//
// A result is a [jsondoc.Value], so it keeps the exact text that it had in the document. Start with [Parse].
package jsonpath

import (
	"errors"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/jsondoc"
)

// ErrNotFound is returned if a path selects a single location and the document has no value there.
var ErrNotFound = errors.New("the body has nothing there")

// Path is a compiled path. It may be used by several goroutines at once.
type Path struct {
	relative bool
	steps    []step
}

// Options correspond to Jayway's SUPPRESS_EXCEPTIONS and DEFAULT_PATH_LEAF_TO_NULL.
type Options struct {
	// Suppress gives null instead of [ErrNotFound].
	Suppress bool
	// LeafToNull gives null for the last member of a path, in each object that lacks that member.
	LeafToNull bool
}

type kind uint8

const (
	members kind = iota
	elements
	slice
	wildcard
	scan
	filter
	call
)

type step struct {
	kind      kind
	names     []string
	indexes   []int
	from, to  int
	open      bool // a slice with no end
	test      test
	function  string
	arguments []operand
}

// isSingle reports whether steps can select at most one value. A last step with several names counts as single, because
// it gives one object.
func isSingle(steps []step) bool {
	for i, s := range steps {
		if (s.kind != members || len(s.names) > 1 && i < len(steps)-1) && (s.kind != elements || len(s.indexes) > 1) && s.kind != call {
			return false
		}
	}
	return true
}

// Read evaluates the path. If the path selects a single location, Read returns the value there. Otherwise it returns
// the list of matches.
func (p *Path) Read(root jsondoc.Value, o Options) (jsondoc.Value, error) {
	r := &reading{Options: o, root: root}
	v, _ := r.read(p, root)
	if r.err == nil && v.Kind() == jsondoc.Missing {
		return v, ErrNotFound
	}
	return v, r.err
}

// A reading is the state of one evaluation of a path on a document. It keeps only the first error.
type reading struct {
	Options
	root     jsondoc.Value
	absolute map[*Path]result // caches absolute paths, so that a filter evaluates each only once
	err      error
}

type result struct {
	value jsondoc.Value
	found bool
}

// read evaluates p. It also reports whether anything matched, because an empty list can be either a matched value or a
// list of no matches.
func (r *reading) read(p *Path, current jsondoc.Value) (v jsondoc.Value, found bool) {
	if !p.relative {
		current = r.root
	}
	steps := p.steps
	if last := len(steps) - 1; last > 0 && steps[0].kind == scan && steps[last].kind == call {
		// In a path that starts with "..", a final function applies to the list of all matches. length and size count
		// the children of those matches.
		f, before := steps[last], steps[:last:last]
		if f.function == "length" || f.function == "size" {
			before = append(before, step{kind: wildcard})
		}
		current, steps = list(r.all(before, current)), []step{f}
	}
	all := r.all(steps, current)
	switch {
	case !isSingle(steps):
		return list(all), all != nil
	case all != nil:
		return all[0], true
	case r.Suppress:
		return null, false
	}
	return v, false
}

func (r *reading) all(steps []step, v jsondoc.Value) (found []jsondoc.Value) {
	r.walk(steps, v, func(v jsondoc.Value) { found = append(found, v) })
	return found
}

func (r *reading) walk(steps []step, v jsondoc.Value, found func(jsondoc.Value)) {
	if len(steps) == 0 {
		found(v)
		return
	}
	s, isLast := &steps[0], len(steps) == 1
	next := func(v jsondoc.Value) {
		if v.Kind() != jsondoc.Missing {
			r.walk(steps[1:], v, found)
		}
	}
	switch isObject, isArray := v.Kind() == jsondoc.Object, v.Kind() == jsondoc.Array; {
	case s.kind == call:
		next(r.call(s, v))
	case s.kind == scan:
		r.scan(steps[1:], v, found)
	case s.kind == members && isObject && isLast && len(s.names) > 1:
		next(r.merged(v, s.names))
	case s.kind == members && isObject:
		for _, name := range s.names {
			next(r.member(v, name, isLast))
		}
	case s.kind == filter && isObject:
		if r.passes(s.test, v) {
			next(v)
		}
	case s.kind == wildcard || s.kind == filter:
		for child := range v.Children() {
			if s.kind == wildcard || r.passes(s.test, child) {
				next(child)
			}
		}
	case s.kind != members && isArray:
		for _, element := range s.pick(slices.Collect(v.Children())) {
			next(element)
		}
	}
}

// scan implements "..": it applies steps to v and to every object and array below v.
func (r *reading) scan(steps []step, v jsondoc.Value, found func(jsondoc.Value)) {
	if v.Kind() != jsondoc.Object && v.Kind() != jsondoc.Array {
		return
	}
	s := &steps[0]
	lacksOne := s.kind == members && len(steps) == 1 && slices.ContainsFunc(s.names, func(name string) bool {
		return r.member(v, name, true).Kind() == jsondoc.Missing
	})
	if !lacksOne && (s.kind != filter || r.passes(s.test, v)) {
		r.walk(steps, v, found)
	}
	for child := range v.Children() {
		r.scan(steps, child, found)
	}
}

func (r *reading) member(object jsondoc.Value, name string, isLast bool) jsondoc.Value {
	v := object.Get(name)
	if v.Kind() == jsondoc.Missing && isLast && r.LeafToNull {
		return null
	}
	return v
}

func (r *reading) merged(object jsondoc.Value, names []string) jsondoc.Value {
	var all []string
	for i, name := range names {
		if v := r.member(object, name, true); v.Kind() != jsondoc.Missing && slices.Index(names, name) == i {
			all = append(all, jsondoc.Quote(name)+":"+v.Raw())
		}
	}
	return literal("{" + strings.Join(all, ",") + "}")
}

// pick returns the elements that indexes or a slice select. A negative index counts from the end.
func (s *step) pick(all []jsondoc.Value) (picked []jsondoc.Value) {
	place := func(i int) int {
		if i < 0 {
			return i + len(all)
		}
		return i
	}
	for _, i := range s.indexes {
		if i = place(i); i >= 0 && i < len(all) {
			picked = append(picked, all[i])
		}
	}
	from, to := max(place(s.from), 0), min(place(s.to), len(all))
	if s.open {
		to = len(all)
	}
	if s.kind == slice && from < to {
		return all[from:to]
	}
	return picked
}

var null = literal("null")

// literal parses text as JSON. It returns the missing value if text is not JSON.
func literal(text string) jsondoc.Value {
	const deepest = 10_000 // the parts of text have already passed the engine's depth limit
	v, _ := jsondoc.Parse(text, deepest)
	return v
}

func list(values []jsondoc.Value) jsondoc.Value {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = v.Raw()
	}
	return literal("[" + strings.Join(texts, ",") + "]")
}
