package content

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/schema"
)

// Typed is a body or a key that has a schema, with what the schema has read. Nothing may edit it.
type Typed struct {
	schema.Value
	Schema schema.Schema
	// Data is its bytes.
	Data string

	limits schema.Limits
}

// Read returns data as a schema reads it.
func Read(s schema.Schema, data string, limits schema.Limits) (*Typed, error) {
	v, err := s.Decode(data, limits)
	if err != nil {
		return nil, errs.Permanent(fmt.Errorf("a value of %s: %w", s, err))
	}
	return &Typed{v, s, data, limits}, nil
}

// Revised returns the bytes of t with edits.
func (t *Typed) Revised(edits schema.Edits) (string, error) {
	data, err := t.Schema.Revise(t.Data, t.limits, edits)
	if err != nil {
		return "", errs.Permanent(fmt.Errorf("a value of %s: %w", t.Schema, err))
	}
	return data, nil
}

// Schemas is where an engine finds those of bodies and keys. A change to its routes works on a copy.
type Schemas struct {
	Finders  []schema.Finder
	Registry schema.Registry
	isRead   bool // some source uses the registry
}

// Any reports whether there is a place to look in.
func (s *Schemas) Any() bool { return s.Registry != nil || s.Finders != nil }

// Use takes the registry of a source, or else that of the first sink.
func (s *Schemas) Use(r schema.Registry, reads bool) error {
	if reads && s.isRead && s.Registry.String() != r.String() {
		return fmt.Errorf("another source uses the schema registry %s, and one engine reads with one registry", s.Registry)
	} else if reads && !s.isRead || s.Registry == nil {
		s.Registry, s.isRead = r, reads
	}
	return nil
}

// Read returns data as its schema reads it, or nil if it has none. It asks r first, unless that is nil, and waits for
// it as a send waits for a broker: for ever, unless there is a limit to its patience.
func (s *Schemas) Read(ctx context.Context, r schema.Registry, data string, patience time.Duration, limits schema.Limits) (_ *Typed, err error) {
	var found schema.Schema
	if r != nil && patience != 0 && r.Waits(data) {
		err = errs.Within(ctx, patience, "the schema registry", func(ctx context.Context) (err error) {
			found, err = r.Find(ctx, data)
			return err
		})
	} else if r != nil {
		found, err = r.Find(ctx, data)
	}
	for _, f := range s.Finders {
		if found == nil && err == nil {
			found, err = f.Find(ctx, data)
		}
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, errs.ErrNoAnswer) {
		return nil, errs.Permanent(err)
	} else if found == nil || err != nil {
		return nil, err
	}
	return Read(found, data, limits)
}
