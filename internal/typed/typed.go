// Package typed reads a body as a value of the user's own Go type and writes one back, and tells which types cannot
// stand for one another.
package typed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

// Write makes v the body. A string or []byte is taken as it is, and any other value is written as JSON.
func Write[T any](ex *route.Exchange, v T) error {
	if err := ex.SetValue(v); err != nil {
		return route.Permanent(err)
	}
	route.Internal(private.Key).SetGoType(ex, reflect.TypeOf(v))
	return nil
}

// Read returns the body as a T. An error that lies in the body is [route.Permanent], and never quotes it.
func Read[T any](ctx context.Context, ex *route.Exchange) (v T, err error) {
	want, written := reflect.TypeFor[T](), route.Internal(private.Key).GoType(ex)
	if err := Mismatch(written, want); err != nil {
		return v, route.Permanent(err)
	}
	view := ex
	if want != bytesType {
		if view, err = ex.View(ctx); err != nil {
			return v, err
		}
	}
	// What a Go step has written as text is no JSON, whatever it looks like.
	text, plain := view.Text(), written == stringType || written == bytesType || want == reflect.TypeFor[route.JSON]()
	if trimmed := strings.TrimSpace(text); ex.IsNull() || trimmed == "null" && !plain {
		// A tombstone is no empty list, but null is how a nil one is written.
		if k := want.Kind(); k == reflect.Pointer || k == reflect.Interface || want == bytesType || !ex.IsNull() && (k == reflect.Map || k == reflect.Slice) {
			return v, nil
		}
		return v, route.Permanent(fmt.Errorf("the body is null, which a Go %s cannot be; take a pointer to get nil", want))
	} else if quoted := !plain && strings.HasPrefix(trimmed, `"`); quoted && json.Unmarshal([]byte(trimmed), &v) == nil {
		return v, nil
	}
	switch p := any(&v).(type) {
	case *string:
		*p = text
	case *[]byte:
		*p = []byte(text)
	case *route.JSON:
		*p = route.JSON(text)
	case *time.Time:
		if p.UnmarshalText([]byte(text)) != nil {
			err = route.Permanent(errors.New("the body is not a time as in RFC 3339"))
		}
	default:
		err = view.Decode(ctx, p)
	}
	return v, err
}

var stringType, bytesType = reflect.TypeFor[string](), reflect.TypeFor[[]byte]()

// Part is a Go value that a split is to [Write].
type Part struct{ Value any }

// MarshalJSON is for a split that groups its parts.
func (p Part) MarshalJSON() ([]byte, error) { return json.Marshal(p.Value) }
