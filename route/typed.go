package route

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sakia-go/sakia/route/internal/content"
	"github.com/sakia-go/sakia/route/schema"
)

// WithSchemas lets the engine read bodies that name their schema, such as those of avro.Containers.
// A Kafka endpoint brings its registry by itself.
func WithSchemas(finders ...schema.Finder) Option {
	return func(e *Engine) { e.finders = append(e.finders, finders...) }
}

// UseRegistry has the engine look up schema IDs in r. An ID means something in one registry only, so
// all that read must agree. One that is only written to is used if none is read.
func (s *Scope) UseRegistry(r schema.Registry, reads bool) error {
	switch e := s.engine; {
	case s.route == nil: // a dynamic destination, opened while the engine runs
	case reads && e.readsRegistry && e.registry.String() != r.String():
		return fmt.Errorf("another source uses the schema registry %s, and one engine reads with one registry", e.registry)
	case reads && !e.readsRegistry, e.registry == nil:
		e.registry, e.readsRegistry = r, reads
	}
	return nil
}

// Registry returns the engine's schema registry, or an error that says how to give it one.
func (s *Scope) Registry() (schema.Registry, error) {
	if s == nil || s.engine.registry == nil {
		return nil, errors.New("there is no schema registry; give a Kafka endpoint the option schemaRegistryURL")
	}
	return s.engine.registry, nil
}

// Typed returns the body as its schema reads it, or nil if it has none. A registry that is down is
// waited for. The error of an unknown schema or a damaged value is [Permanent].
func (ex *Exchange) Typed(ctx context.Context) (*Typed, error) {
	if ex.body.Typed() != nil || ex.scope == nil || !ex.scope.engine.findsSchemas() || ex.Stream() != nil {
		return ex.body.Typed(), nil
	}
	t, err := ex.find(ctx, ex.Text(), false)
	ex.body.KeepTyped(t)
	return t, err
}

// TypedKey is [Exchange.Typed] for the message's key.
func (ex *Exchange) TypedKey(ctx context.Context) (*Typed, error) {
	if ex.scope == nil || !ex.scope.engine.findsSchemas() {
		return nil, nil
	}
	return ex.find(ctx, Text(ex.Headers.Get(KeyHeader)), true)
}

func (e *Engine) findsSchemas() bool { return e.registry != nil || e.finders != nil }

// Registry is [Scope.Registry] for the schema IDs of this message's body, or of its key.
func (ex *Exchange) Registry(key bool) (schema.Registry, error) {
	r, err := ex.scope.Registry()
	// A record's position is TOPIC/PARTITION/OFFSET. Unlike its headers, that stays with every copy.
	topic, _, isRecord := strings.Cut(ex.Origin.Position, "/")
	if contextual, ok := r.(schema.Contextual); ok && isRecord && topic == ex.Origin.Channel {
		return contextual.For(topic, key), nil
	}
	return r, err
}

func (ex *Exchange) find(ctx context.Context, data string, key bool) (*Typed, error) {
	var found schema.Schema
	var err error
	if ex.scope.engine.registry != nil {
		r, _ := ex.Registry(key)
		found, err = ex.patiently(ctx, r, data)
	}
	for _, f := range ex.scope.engine.finders {
		if found == nil && err == nil {
			found, err = f.Find(ctx, data)
		}
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, ErrNoAnswer) {
		return nil, Permanent(err)
	} else if found == nil || err != nil {
		return nil, err
	}
	return content.Read(found, data, schema.Limits(ex.Limits()))
}

// patiently waits for a registry as a send waits for a broker: for ever, unless there is a fallback.
func (ex *Exchange) patiently(ctx context.Context, r schema.Registry, data string) (schema.Schema, error) {
	if ex.policy.patience == 0 || !r.Waits(data) {
		return r.Find(ctx, data)
	}
	brief, cancel := context.WithTimeout(ctx, ex.policy.patience)
	defer cancel()
	found, err := r.Find(brief, data)
	if err != nil && brief.Err() != nil && ctx.Err() == nil {
		err = classify(fmt.Errorf("the schema registry: %w within %v", ErrNoAnswer, ex.policy.patience))
	}
	return found, err
}

// AwaitsSchema reports whether reading the body or the key would wait for a registry.
func (ex *Exchange) AwaitsSchema() bool {
	if ex.scope == nil || ex.scope.engine.registry == nil || ex.Stream() != nil {
		return false
	}
	values, _ := ex.Registry(false)
	keys, _ := ex.Registry(true)
	return values.Waits(ex.Text()) || keys.Waits(Text(ex.Headers.Get(KeyHeader)))
}

// View returns the exchange as expressions see it, for reading only: a body that has a schema is JSON,
// and any other is [Exchange.Decoded].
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

// Readable is [Exchange.View] for showing a message to a person: it never waits, and a body that no
// schema can read keeps its bytes.
func (ex *Exchange) Readable() *Exchange {
	if !ex.AwaitsSchema() {
		ex, _ = ex.schemaView(context.Background())
	}
	return ex
}

// Unmarshal makes the body the JSON that a schema reads in it. It stays [Exchange.Typed] until it is
// replaced, so redaction keeps it valid.
func (ex *Exchange) Unmarshal(s schema.Schema) error {
	t, err := content.Read(s, ex.Text(), schema.Limits(ex.Limits()))
	if err == nil {
		ex.SetTyped(t)
	}
	return err
}

// SetTyped makes the body the JSON of t, as [Exchange.Unmarshal] does.
func (ex *Exchange) SetTyped(t *Typed) { ex.body = content.OfTyped(t) }

// Revise edits the body, which t is of. It stays bytes or JSON, whichever it was.
func (ex *Exchange) Revise(t *Typed, edits schema.Edits) error {
	return ex.body.Revise(t, edits, schema.Limits(ex.Limits()))
}
