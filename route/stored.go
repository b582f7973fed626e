package route

import (
	"maps"
	"slices"

	"github.com/sakia-go/sakia/route/internal/content"
)

// partProperty is the property in which a stored part of a split keeps the number that its UUID is derived from.
const partProperty = "SakiaPart"

// AppendBinary appends the exchange in the format that the state layer stores. Text, bytes, numbers, booleans, times,
// and lists and maps of those keep their types. Any other value is stored as its [Text].
func (ex *Exchange) AppendBinary(b []byte) ([]byte, error) {
	headers := ex.Headers
	if ex.failure != nil {
		headers = slices.Clone(headers)
		for _, h := range ex.letterHeaders() {
			headers.Set(h.Name, h.Value)
		}
	}
	properties := ex.properties
	if ex.part != 0 {
		properties = map[string]any{partProperty: int64(ex.part)}
		maps.Copy(properties, ex.properties)
	}
	return content.Stored{Origin: ex.Origin, Body: ex.body, Headers: headers, Properties: properties, Variables: ex.variables}.Append(b), nil
}

// UnmarshalBinary replaces ex with the exchange that [Exchange.AppendBinary] wrote.
func (ex *Exchange) UnmarshalBinary(data []byte) error {
	s, err := content.ParseStored(data)
	*ex = Exchange{Origin: s.Origin, body: s.Body, Headers: s.Headers, properties: s.Properties, variables: s.Variables}
	if part, ok := ex.properties[partProperty].(int64); ok {
		ex.part = uint64(part)
		delete(ex.properties, partProperty)
	}
	return err
}

// decode decodes a stored exchange, and assigns it to this scope.
func (s *Scope) decode(data []byte) (*Exchange, error) {
	ex := &Exchange{}
	err := ex.UnmarshalBinary(data)
	ex.scope = s
	return ex, err
}
