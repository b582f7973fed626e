package wiretap

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route"
)

// A shaper cuts a copy down to its copy mode and its fields.
type shaper struct {
	mode   CopyMode
	fields selection
}

// A selection names the members to keep. One that maps to nil is kept whole.
type selection map[string]selection

func newShaper(c config) shaper {
	s := shaper{mode: c.mode}
	if c.fields != nil {
		s.fields = selection{}
	}
	for _, path := range c.fields {
		s.fields.add(strings.TrimSpace(path))
	}
	return s
}

func (s selection) add(path string) {
	name, rest, deeper := strings.Cut(path, ".")
	inner, known := s[name]
	switch {
	case !deeper:
		s[name] = nil
	case !known:
		s[name] = selection{}
		s[name].add(rest)
	case inner != nil:
		inner.add(rest)
	}
}

func (s shaper) shape(_ context.Context, cp *route.Exchange) error {
	if s.mode == PayloadOnly {
		cp.Headers = slices.DeleteFunc(cp.Headers, func(h route.Header) bool {
			return !isMetadata(h.Name) && !isHopCount(h) && h.Name != route.KeyHeader && h.Name != route.FileNameHeader
		})
	}
	switch {
	case cp.IsNull():
		return nil
	case s.mode == HeadersOnly:
		return cp.SetBody("") // null would be a tombstone, and delete the key from a compacted topic
	case s.fields == nil:
		return nil
	}
	root, err := jsondoc.Parse(cp.Text(), cp.Limits().Depth)
	if err != nil {
		return fmt.Errorf("fields: body: %w", err)
	}
	edit := jsondoc.Edit(root)
	if !s.fields.apply(edit, root) {
		return errors.New("fields: the body is neither a JSON object nor an array")
	}
	return cp.SetBody(edit.String())
}

// apply removes from v what is not selected. It returns false for a value that has no members.
func (s selection) apply(edit *jsondoc.Editor, v jsondoc.Value) bool {
	for child := range v.Children() {
		inner, selected := s, true
		if v.Kind() == jsondoc.Object {
			inner, selected = s[child.Key()]
		}
		if !selected || inner != nil && !inner.apply(edit, child) {
			edit.Remove(child)
		}
	}
	return v.Kind() == jsondoc.Object || v.Kind() == jsondoc.Array
}
