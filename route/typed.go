package route

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/route/internal/content"
	"github.com/sakia-go/sakia/route/schema"
)

// WithSchemas lets the engine read bodies that identify their own schema, such as those of avro.Containers. A Kafka
// endpoint adds its schema registry automatically.
func WithSchemas(finders ...schema.Finder) Option {
	return func(e *Engine) {
		s := *e.schemas.Load()
		s.Finders = slices.Concat(s.Finders, finders)
		e.schemas.Store(&s)
	}
}

// UseRegistry makes the engine look up schema IDs in r. reads is true for a source's registry. An ID is meaningful in
// only one registry, so all sources must use the same one. A sink's registry is used only if no source has one.
func (s *Scope) UseRegistry(r schema.Registry, reads bool) error {
	if !s.defining() { // a dynamic destination, opened while the engine runs
		return nil
	}
	return s.schemas().Use(r, reads)
}

func (s *Scope) schemas() *content.Schemas {
	if c := s.planned(); c != nil {
		return &c.schemas
	}
	return s.engine.schemas.Load()
}

// Registry returns the engine's schema registry, or an error that says how to give it one.
func (s *Scope) Registry() (schema.Registry, error) {
	if s == nil || s.schemas().Registry == nil {
		return nil, errors.New("there is no schema registry; give a Kafka endpoint the option schemaRegistryURL")
	}
	return s.schemas().Registry, nil
}

// Typed returns the body decoded with its schema, or nil if it has no schema. It waits for a registry that is down. An
// unknown schema or a damaged value gives a [Permanent] error.
func (ex *Exchange) Typed(ctx context.Context) (*Typed, error) {
	if ex.body.Typed() != nil || ex.scope == nil || !ex.scope.schemas().Any() || ex.Stream() != nil {
		return ex.body.Typed(), nil
	}
	t, err := ex.find(ctx, ex.Text(), false)
	ex.body.KeepTyped(t)
	return t, err
}

// TypedKey is like [Exchange.Typed] for the message's key.
func (ex *Exchange) TypedKey(ctx context.Context) (*Typed, error) {
	if ex.scope == nil || !ex.scope.schemas().Any() {
		return nil, nil
	}
	return ex.find(ctx, Text(ex.Headers.Get(KeyHeader)), true)
}

// Registry is like [Scope.Registry], and returns the registry for the schema ID in this message's body, or in its key
// if key is true.
func (ex *Exchange) Registry(key bool) (schema.Registry, error) {
	r, err := ex.scope.Registry()
	// A Kafka record's position is TOPIC/PARTITION/OFFSET. Unlike the headers, the position is kept by every copy.
	topic, _, isRecord := strings.Cut(ex.Origin.Position, "/")
	if contextual, ok := r.(schema.Contextual); ok && isRecord && topic == ex.Origin.Channel {
		return contextual.For(topic, key), nil
	}
	return r, err
}

func (ex *Exchange) find(ctx context.Context, data string, key bool) (*Typed, error) {
	var r schema.Registry
	if ex.scope.schemas().Registry != nil {
		r, _ = ex.Registry(key)
	}
	t, err := ex.scope.schemas().Read(ctx, r, data, ex.policy.timeout, schema.Limits(ex.Limits()))
	if errors.Is(err, ErrNoAnswer) {
		err = classify(err)
	}
	return t, err
}

// AwaitsSchema reports whether reading the body or the key would wait for a registry.
func (ex *Exchange) AwaitsSchema() bool {
	if ex.scope == nil || ex.scope.schemas().Registry == nil || ex.Stream() != nil {
		return false
	}
	values, _ := ex.Registry(false)
	keys, _ := ex.Registry(true)
	return values.Waits(ex.Text()) || keys.Waits(Text(ex.Headers.Get(KeyHeader)))
}

// View returns a read-only view of the exchange as expressions see it. A body that has a schema appears as JSON, and
// any other body as the text from [Exchange.Decoded].
func (ex *Exchange) View(ctx context.Context) (*Exchange, error) {
	view, err := ex.schemaView(ctx)
	if err != nil {
		return view, err
	}
	return view.textView()
}

func (ex *Exchange) schemaView(ctx context.Context) (*Exchange, error) {
	t, err := ex.Typed(ctx)
	if t == nil || ex.body.IsJSON() {
		return ex, err
	}
	view := *ex
	view.SetTyped(t)
	return &view, nil
}

// Readable returns a read-only view for showing a message to a person, in which a body that has a schema appears as
// JSON. Unlike [Exchange.View], it never waits for a registry, and it leaves any other body unchanged.
func (ex *Exchange) Readable() *Exchange {
	if !ex.AwaitsSchema() {
		ex, _ = ex.schemaView(context.Background())
	}
	return ex
}

// Unmarshal decodes the body with s, and replaces it with the resulting JSON. [Exchange.Typed] keeps returning the
// schema until the body is replaced, so redaction keeps the value valid.
func (ex *Exchange) Unmarshal(s schema.Schema) error {
	t, err := content.Read(s, ex.Text(), schema.Limits(ex.Limits()))
	if err == nil {
		ex.SetTyped(t)
	}
	return err
}

// SetTyped replaces the body with t as JSON, as [Exchange.Unmarshal] does.
func (ex *Exchange) SetTyped(t *Typed) { ex.body = content.OfTyped(t) }

// Revise applies edits to the body, which t must have been decoded from. The body keeps its form: encoded bytes or
// JSON.
func (ex *Exchange) Revise(t *Typed, edits schema.Edits) error {
	return ex.body.Revise(t, edits, schema.Limits(ex.Limits()))
}
