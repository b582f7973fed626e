package content

import (
	"fmt"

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

// OfTyped returns the body that is the JSON of t.
func OfTyped(t *Typed) Body { return Body{form: formJSON, text: t.JSON, typed: t} }

// IsJSON reports whether the body was set from a value, and not from bytes or text.
func (b *Body) IsJSON() bool { return b.form == formJSON }

// Typed returns what a schema has read of the body, if that is known.
func (b *Body) Typed() *Typed { return b.typed }

// KeepTyped is [Body.KeepParsed] for what a schema has read.
func (b *Body) KeepTyped(t *Typed) {
	if b.form != formBytes {
		b.typed = t
	}
}

// Revise edits the body, which t is of. It stays bytes or JSON, whichever it was.
func (b *Body) Revise(t *Typed, edits schema.Edits, limits schema.Limits) error {
	data, err := t.Revised(edits)
	if err != nil {
		return err
	} else if b.form != formJSON {
		return b.Set(data)
	}
	if t, err = Read(t.Schema, data, limits); err == nil {
		*b = OfTyped(t)
	}
	return err
}
