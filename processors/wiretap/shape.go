package wiretap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/edi"
	"github.com/sakia-go/sakia/internal/edi/edibody"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/schema"
)

// A shaper reduces a copy to its payload, or to the selected fields.
type shaper struct {
	mode   CopyMode
	fields selection
	// paths are the fields parsed as HL7, EDIFACT or X12 paths. notPath is the error if a field is not such a path,
	// which is normal for fields that are meant for JSON.
	paths   []edi.Path
	notPath error
}

// A selection is a tree of the member names to keep. A name that maps to nil is kept with all its content.
type selection map[string]selection

func newShaper(c config) shaper {
	s := shaper{mode: c.mode}
	if c.fields != nil {
		s.fields = selection{}
	}
	for _, path := range c.fields {
		s.fields.add(strings.TrimSpace(path))
		p, err := edi.ParsePath(strings.TrimSpace(path))
		if s.paths = append(s.paths, p); err != nil {
			s.notPath = fmt.Errorf("%q is not a valid path for an HL7, EDIFACT or X12 message: %w", path, err)
		}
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

func (s shaper) shape(ctx context.Context, cp *route.Exchange) error {
	if s.mode == PayloadOnly {
		cp.Headers = slices.DeleteFunc(cp.Headers, func(h route.Header) bool {
			return !isMetadata(h.Name) && !isHopCount(h) && h.Name != route.KeyHeader && h.Name != route.FileNameHeader
		})
	}
	if cp.IsNull() || s.fields == nil {
		return nil
	}
	typed, err := cp.Typed(ctx)
	if err != nil {
		return fmt.Errorf("fields: %w", err)
	}
	view, err := cp.View(ctx)
	if err != nil {
		return fmt.Errorf("fields: %w", err)
	}
	if edi.Detect(view.Text()) != "" {
		if err := s.keepPaths(ctx, cp); err != nil {
			return fmt.Errorf("fields: %w", err)
		}
		return nil
	}
	root, err := jsondoc.Parse(view.Text(), cp.Limits().Depth)
	if err != nil {
		return fmt.Errorf("fields: body: %w", err)
	} else if root.Kind() != jsondoc.Object && root.Kind() != jsondoc.Array {
		return errors.New("fields: the body is neither a JSON object nor an array")
	}
	if typed != nil {
		edits := schema.Edits{}
		s.fields.apply(func(v jsondoc.Value) { edits[v.Index()] = schema.Edit{Remove: true} }, root)
		return cp.Revise(typed, edits)
	}
	edit := jsondoc.Edit(root)
	s.fields.apply(edit.Remove, root)
	return cp.SetValue(edit.String())
}

func (s shaper) keepPaths(ctx context.Context, cp *route.Exchange) error {
	m, err := edibody.Read(ctx, cp)
	if err = cmp.Or(s.notPath, err); err != nil {
		return err
	}
	kept, err := m.Keep(s.paths)
	if err != nil {
		return err
	}
	return edibody.Write(cp, m, kept)
}

// apply removes the unselected members from v. It returns false if v is neither an object nor an array.
func (s selection) apply(remove func(jsondoc.Value), v jsondoc.Value) bool {
	for child := range v.Children() {
		inner, selected := s, true
		if v.Kind() == jsondoc.Object {
			inner, selected = s[child.Key()]
		}
		if !selected || inner != nil && !inner.apply(remove, child) {
			remove(child)
		}
	}
	return v.Kind() == jsondoc.Object || v.Kind() == jsondoc.Array
}
