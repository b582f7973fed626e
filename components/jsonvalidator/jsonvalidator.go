// Package jsonvalidator is the component for json-validator: URIs, which fail a message that does not
// meet a JSON Schema. The schema may refer to other files, but not to the network. Start with [New].
package jsonvalidator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/sakia-go/sakia/internal/files"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route"
)

type options struct {
	Schema string `uri:"resourceUri,path" doc:"The schema's file. In a route file a relative path starts from that file's folder."`
}

// New returns the component for json-validator: URIs. A schema is read when its route is added.
func New() route.Component {
	return route.NewComponent("json-validator", route.Endpoints[options]{To: newValidator})
}

// loader reads schemas however they were saved.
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
	return decode(text, 1000)
}

func decode(text string, maxDepth int) (any, error) {
	root, err := jsondoc.Parse(text, maxDepth)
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
	return route.ProcessorFunc(func(_ context.Context, ex *route.Exchange) error {
		body, err := decode(ex.Text(), ex.Limits().Depth)
		if err != nil {
			return java.Raise(java.JSONParse, fmt.Errorf("body: %w", err))
		}
		if invalid, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(body)); ok {
			const most = 10
			all := slices.Compact(slices.Sorted(slices.Values(faults(invalid))))
			return java.Raise(java.JSONValidation, errors.New("the body does not meet its schema: "+strings.Join(all[:min(len(all), most)], "; ")))
		}
		return nil
	}), nil
}

// faults names each place and the keyword that it fails. The library's own text quotes the values.
func faults(e *jsonschema.ValidationError) (all []string) {
	for _, cause := range e.Causes {
		all = append(all, faults(cause)...)
	}
	if all != nil {
		return all
	}
	fault := "/" + strings.Join(e.InstanceLocation, "/") + " fails " + cmp.Or(strings.Join(e.ErrorKind.KeywordPath(), "/"), "the schema")
	if required, ok := e.ErrorKind.(*kind.Required); ok {
		fault += " " + strings.Join(required.Missing, ", ")
	}
	return []string{fault}
}
