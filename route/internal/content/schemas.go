package content

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/schema"
)

// Typed is a body or a key together with its schema and its decoded value. It must not be modified.
type Typed struct {
	schema.Value
	Schema schema.Schema
	// Data is the encoded value.
	Data string

	limits schema.Limits
}

// Read decodes data with the schema s.
func Read(s schema.Schema, data string, limits schema.Limits) (*Typed, error) {
	v, err := s.Decode(data, limits)
	if err != nil {
		return nil, errs.Permanent(fmt.Errorf("a value of %s: %w", s, err))
	}
	return &Typed{v, s, data, limits}, nil
}

// Revised returns the encoded value of t with the edits applied.
func (t *Typed) Revised(edits schema.Edits) (string, error) {
	data, err := t.Schema.Revise(t.Data, t.limits, edits)
	if err != nil {
		return "", errs.Permanent(fmt.Errorf("a value of %s: %w", t.Schema, err))
	}
	return data, nil
}

// Schemas lists the places where an engine looks up the schemas of bodies and keys. A change to the engine's routes
// works on a copy.
type Schemas struct {
	Finders  []schema.Finder
	Registry schema.Registry
	isRead   bool // some source uses the registry
}

// Any reports whether there is a registry or a finder.
func (s *Schemas) Any() bool { return s.Registry != nil || s.Finders != nil }

// Use offers a registry, which belongs to a source if reads is true and otherwise to a sink. A source's registry is
// preferred, and all sources must agree on it. If no source has one, the first sink's is used.
func (s *Schemas) Use(r schema.Registry, reads bool) error {
	if reads && s.isRead && s.Registry.String() != r.String() {
		return fmt.Errorf("another source uses the schema registry %s, and all sources of an engine must use the same registry", s.Registry)
	} else if reads && !s.isRead || s.Registry == nil {
		s.Registry, s.isRead = r, reads
	}
	return nil
}

// Read finds the schema of data and decodes it. It returns nil if data has no schema. It asks the registry r first,
// unless r is nil. An unavailable registry is waited for as a broker is: for up to timeout, or indefinitely if timeout
// is 0.
func (s *Schemas) Read(ctx context.Context, r schema.Registry, data string, timeout time.Duration, limits schema.Limits) (_ *Typed, err error) {
	var found schema.Schema
	if r != nil && timeout != 0 && r.Waits(data) {
		err = errs.Within(ctx, timeout, "the schema registry", func(ctx context.Context) (err error) {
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
