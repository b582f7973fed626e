// Package validation validates JSON against a JSON Schema. Its errors quote no value from the document.
package validation

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// Check validates json against s. Its error lists up to ten locations that violate the schema, or says that the text is
// not JSON.
func Check(s *jsonschema.Schema, json string) error {
	v, err := jsonschema.UnmarshalJSON(strings.NewReader(json))
	if err != nil {
		return errors.New("the body is not JSON")
	}
	invalid, ok := errors.AsType[*jsonschema.ValidationError](s.Validate(v))
	if !ok {
		return nil
	}
	const most = 10
	all := slices.Compact(slices.Sorted(slices.Values(faults(invalid))))
	return errors.New("the body does not meet its schema: " + strings.Join(all[:min(len(all), most)], "; "))
}

// faults returns the location and the schema keyword of each violation. The library's own error text is not used,
// because it quotes the values.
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
