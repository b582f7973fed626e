// Package typed converts between a body and the user's own Go types. It also detects when the type that one step writes
// cannot be read as the type that another step expects.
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

// Write sets the body to v. A string or []byte is used unchanged, and any other value is written as JSON.
func Write[T any](ex *route.Exchange, v T) error {
	if err := ex.SetValue(v); err != nil {
		return route.Permanent(err)
	}
	route.Internal(private.Key).SetGoType(ex, reflect.TypeOf(v))
	return nil
}

// Read returns the body as a T. An error caused by the body's content is [route.Permanent], and never quotes the body.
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
	// Text that a Go step has written is not decoded as a JSON string or null, even if it looks like one.
	text, plain := view.Text(), written == stringType || written == bytesType || want == reflect.TypeFor[route.JSON]()
	if trimmed := strings.TrimSpace(text); ex.IsNull() || trimmed == "null" && !plain {
		// A null body, such as a Kafka tombstone, is not an empty map or slice. The JSON text null is accepted for
		// those types, because that is how a nil map or slice is written.
		if k := want.Kind(); k == reflect.Pointer || k == reflect.Interface || want == bytesType || !ex.IsNull() && (k == reflect.Map || k == reflect.Slice) {
			return v, nil
		}
		return v, route.Permanent(fmt.Errorf("the body is null, which a Go %s cannot be; use a pointer type to receive nil", want))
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

// Part wraps a Go value that a split must set as a part's body with [Write].
type Part struct{ Value any }

// MarshalJSON encodes the wrapped value. It is used when a split groups its parts into lists.
func (p Part) MarshalJSON() ([]byte, error) { return json.Marshal(p.Value) }
