package lake

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/archive"
	"github.com/sakia-go/sakia/route/schema"
)

// These properties store, with each row in the journal, the row's layout or the reason why its schema could not decode
// it. Writing a file therefore never waits for a schema registry.
const layoutProperty, misfitProperty = "SakiaLakeLayout", "SakiaLakeMisfit"

// A layout lists the columns that one schema produces.
type layout struct {
	Schema  string          `json:"schema"`
	Columns []schema.Column `json:"columns"`
}

// entry returns the form of ex that the journal stores. A body or a key that has a schema is converted to JSON.
func (l *lake) entry(ctx context.Context, ex *route.Exchange) (*route.Exchange, error) {
	kept := archive.Keep(ex, l.scope.Now())
	if key, _ := ex.TypedKey(ctx); key != nil { // ignore an error: a plain key can look like one with a schema
		kept.Headers.Set(route.KeyHeader, key.JSON)
	}
	typed, err := ex.Typed(ctx)
	if route.IsPermanent(err) {
		kept.Properties()[misfitProperty] = err.Error()
		return kept, nil
	} else if typed == nil {
		return kept, err
	}
	if kept.SetTyped(typed); l.Columns == "" {
		kept.Properties()[layoutProperty] = l.layoutOf(typed.Schema)
	}
	return kept, nil
}

func (l *lake) layoutOf(s schema.Schema) string {
	last := l.lastLayout.Load()
	if last == nil || last.schema != s {
		last = &spelledLayout{s, route.Text(layout{s.String(), s.Columns()})}
		l.lastLayout.Store(last)
	}
	return last.text
}

// A spelledLayout caches a schema's layout as JSON text.
type spelledLayout struct {
	schema schema.Schema
	text   string
}

// A shape is the columns of a file, and the file name suffix that identifies its schema.
type shape struct {
	columns []column
	suffix  string
}

func (r *roll) shapeOf(ex *route.Exchange) (shape, error) {
	text, ok := ex.Properties()[layoutProperty].(string)
	if !ok {
		return shape{columns: r.columns}, nil
	} else if known, ok := r.shapes[text]; ok {
		return known, nil
	}
	var l layout
	if err := json.Unmarshal([]byte(text), &l); err != nil {
		return shape{}, err
	}
	sum := sha256.Sum256([]byte(text))
	s := shape{slices.Clone(r.columns), fmt.Sprintf("-%x", sum[:6])}
	for _, c := range l.Columns {
		s.columns = addColumn(s.columns, c.Path, c.Type)
	}
	r.shapes[text] = s
	return s, nil
}
