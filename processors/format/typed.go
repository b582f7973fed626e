package format

import (
	"context"
	"errors"
	"fmt"

	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/schema"
)

// Typed is a format with a schema: Avro, Protobuf, or JSON with a JSON Schema from a registry.
//
// If neither Schema nor Subject is set, Unmarshal reads a body that identifies its own schema, and Marshal writes the
// body in the schema that it was unmarshalled with.
type Typed struct {
	// Schema is used for bodies that do not identify their own. Get one from avro.Load or protobuf.Load.
	Schema schema.Schema
	// Subject makes Marshal write Confluent's wire format, with the subject's newest schema in the engine's registry.
	// Message selects a message type from a Protobuf schema. The default is the first type.
	Subject, Message string
}

// Unmarshal reads the body. If the body identifies its own schema, that schema is used instead of f.Schema.
func (f Typed) Unmarshal(ctx context.Context, ex *route.Exchange) error {
	t, err := ex.Typed(ctx)
	switch {
	case t != nil:
		ex.SetTyped(t)
		return nil
	case ex.IsNull():
		return nil
	case f.Schema != nil && (err == nil || route.IsPermanent(err)): // a plain body may start with the wire format's zero byte by chance
		return ex.Unmarshal(f.Schema)
	case err == nil:
		_, err = ex.Scope().Registry()
		err = route.Permanent(errors.Join(errors.New("the body does not name its schema, and the step has no schema of its own"), err))
	}
	return err
}

// Marshal writes the body, which is JSON.
func (f Typed) Marshal(ctx context.Context, ex *route.Exchange) error {
	if ex.IsNull() {
		return nil
	}
	t, err := ex.Typed(ctx)
	target, json := f.Schema, ex.Text()
	if err == nil && f.Subject != "" {
		target, err = f.latest(ctx, ex)
	}
	switch {
	case err != nil:
		return err
	case t != nil && (target == nil || target == t.Schema):
		return ex.SetBody(t.Data)
	case t != nil:
		json = t.JSON
	case target == nil:
		return route.Permanent(errors.New("the body has been replaced since it was read, so give the step a schema or a subject"))
	}
	data, err := target.Encode(json, schema.Limits(ex.Limits()))
	if err != nil {
		return route.Permanent(fmt.Errorf("writing %s: %w", target, err))
	}
	return ex.SetBody(data)
}

func (f Typed) latest(ctx context.Context, ex *route.Exchange) (schema.Schema, error) {
	registry, err := ex.Scope().Registry()
	if err != nil {
		return nil, err
	}
	return registry.Latest(ctx, f.Subject, f.Message)
}
