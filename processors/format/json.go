package format

import (
	"context"
	"fmt"
	"strings"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route"
)

// JSON is the JSON format. It keeps the order of members, and keeps numbers exactly as they were written. As in Camel,
// Marshal writes a text body as one JSON string, even if that text is itself JSON.
type JSON struct {
	// Pretty indents the output as Jackson does.
	Pretty bool
	// NoContentType keeps Marshal from setting the header Content-Type.
	NoContentType bool
}

// Unmarshal reads the body.
func (JSON) Unmarshal(ctx context.Context, ex *route.Exchange) error {
	if t, err := ex.Typed(ctx); err != nil || ex.IsNull() {
		return err
	} else if t != nil {
		ex.SetTyped(t)
		return nil
	}
	root, err := parse(ex)
	if err != nil {
		return err
	}
	return ex.SetValue(java.Export(java.Of(root)))
}

func parse(ex *route.Exchange) (jsondoc.Value, error) {
	text, err := ex.Decoded()
	if err != nil {
		return jsondoc.Value{}, err
	}
	root, err := jsondoc.Parse(text, ex.Limits().Depth)
	if err != nil {
		err = java.Raise(java.JSONParse, fmt.Errorf("body: %w", err))
	}
	return root, err
}

// Marshal writes the body.
func (j JSON) Marshal(ctx context.Context, ex *route.Exchange) error {
	view, err := ex.View(ctx)
	if err != nil {
		return err
	}
	var out strings.Builder
	if v, ok := java.Of(view.Value()).(jsondoc.Value); ok {
		j.write(&out, v, "\n")
	} else {
		out.WriteString(java.JSON(view.Value()))
	}
	if !j.NoContentType {
		ex.Headers.Set(contentTypeHeader, "application/json")
	}
	return ex.SetValue(out.String())
}

func (j JSON) write(out *strings.Builder, v jsondoc.Value, newLine string) {
	brackets, first, last, inner, colon := "[]", " ", " ", newLine, " : "
	switch v.Kind() {
	case jsondoc.String:
		out.WriteString(jsondoc.Quote(v.Text()))
		return
	case jsondoc.Object:
		brackets, first, last, inner = "{}", newLine+"  ", newLine, newLine+"  "
	case jsondoc.Array:
	default:
		out.WriteString(v.Raw())
		return
	}
	if !j.Pretty {
		first, last, colon = "", "", ":"
	}
	out.WriteString(brackets[:1])
	comma := ""
	for child := range v.Children() {
		if out.WriteString(comma + first); v.Kind() == jsondoc.Object {
			out.WriteString(jsondoc.Quote(child.Key()) + colon)
		}
		j.write(out, child, inner)
		comma = ","
	}
	if comma == "" && j.Pretty {
		last = " "
	}
	out.WriteString(last + brackets[1:])
}
