package processors

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"

	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route"
)

// Split sends each part of the value of e through steps, in order, as a copy of the exchange with
// that part as its body. Afterwards the exchange goes on unchanged.
//
// An array or slice has its elements as parts, nil has none, and other text is cut at its commas, as
// in Camel. A part that fails does not stop the others; the split then fails with the first error.
// The properties CamelSplitIndex, CamelSplitSize and CamelSplitComplete tell a part its place.
func Split(e route.Expression, steps route.Processor) route.Processor {
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		v, err := e.Evaluate(ctx, ex)
		if err != nil {
			return err
		}
		parts, err := partsOf(v, ex.Limits().Depth)
		if err != nil {
			return route.Permanent(err)
		}
		var failed atomic.Pointer[error]
		fail := func(err error) {
			if err != nil {
				failed.CompareAndSwap(nil, &err)
			}
		}
		whole, index := ex.Copy(), 0 // copies of a copy share their body, whatever its form
		next := func() *route.Exchange {
			if index == len(parts) || ctx.Err() != nil {
				return nil
			}
			part := whole.Copy()
			if err := part.SetBody(parts[index]); err != nil {
				fail(err)
				return nil
			}
			properties := part.Properties()
			properties["CamelSplitIndex"], properties["CamelSplitSize"] = index, len(parts)
			index++
			properties["CamelSplitComplete"] = index == len(parts)
			return part
		}
		route.Each(ctx, ex, next, func(part *route.Exchange) { fail(route.Try(ctx, steps, part)) })
		if err := failed.Load(); err != nil {
			return *err
		}
		return ctx.Err()
	})
}

func partsOf(v any, maxDepth int) ([]any, error) {
	switch v := v.(type) {
	case nil:
		return nil, nil
	case route.JSON:
		return jsonParts(string(v), maxDepth)
	case json.RawMessage:
		return jsonParts(string(v), maxDepth)
	case []byte:
		return partsOf(string(v), maxDepth)
	case string:
		// Cutting JSON at its commas would send on fragments that look like a success.
		if jsondoc.IsContainer(v) {
			return jsonParts(v, maxDepth)
		}
		if v == "" {
			return nil, nil
		}
		return partsOf(strings.Split(v, ","), maxDepth)
	}
	list := reflect.ValueOf(v)
	if list.Kind() != reflect.Slice && list.Kind() != reflect.Array {
		return []any{v}, nil
	}
	parts := make([]any, list.Len())
	for i := range parts {
		parts[i] = list.Index(i).Interface()
	}
	return parts, nil
}

func jsonParts(text string, maxDepth int) ([]any, error) {
	root, err := jsondoc.Parse(text, maxDepth)
	if err != nil {
		return nil, fmt.Errorf("the value to split: %w", err)
	}
	if root.Kind() != jsondoc.Array {
		return []any{route.JSON(root.Raw())}, nil
	}
	var parts []any
	for element := range root.Children() {
		if element.Kind() == jsondoc.String {
			parts = append(parts, element.Text())
		} else {
			parts = append(parts, route.JSON(element.Raw()))
		}
	}
	return parts, nil
}
