// Package jsonvalidator is the component for json-validator: URIs, which validate the body against a JSON Schema and
// fail the message if it is invalid. The schema may refer to other files, but not to the network. Start with [New].
package jsonvalidator

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/sakia-go/sakia/internal/files"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/validation"
	"github.com/sakia-go/sakia/route"
)

type options struct {
	Schema string `uri:"resourceUri,path" doc:"Path of the JSON Schema file. In a route file, a relative path starts from that file's folder."`
}

// New returns the component for json-validator: URIs. A schema is read when its route is added.
func New() route.Component {
	return route.NewComponent("json-validator", route.Endpoints[options]{To: newValidator})
}

// loader reads schema files in any encoding that files.ReadText accepts.
type loader struct{}

func (loader) Load(url string) (any, error) {
	path, err := jsonschema.FileLoader{}.ToFile(url)
	if err != nil {
		return nil, err
	}
	text, err := files.ReadText(path)
	if err != nil {
		return nil, err
	}
	root, err := jsondoc.Parse(text, 1000)
	if err != nil {
		return nil, err
	}
	return jsonschema.UnmarshalJSON(strings.NewReader(root.Raw()))
}

func newValidator(_ *route.Scope, o options) (route.Processor, error) {
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(loader{})
	path, err := filepath.Abs(strings.TrimPrefix(o.Schema, "file:"))
	if err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(path)
	if err != nil {
		return nil, errors.New(strings.Join(strings.Fields(err.Error()), " "))
	}
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		view, err := ex.View(ctx)
		if err != nil {
			return err
		}
		body, err := jsondoc.Parse(view.Text(), ex.Limits().Depth)
		if err != nil {
			return java.Raise(java.JSONParse, fmt.Errorf("body: %w", err))
		} else if err := validation.Check(schema, body.Raw()); err != nil {
			return java.Raise(java.JSONValidation, err)
		}
		return nil
	}), nil
}
