package yaml

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/route"
)

// A jsonSchema is a JSON Schema, limited to the keywords of draft 7 that this file needs.
type jsonSchema struct {
	Draft       string                 `json:"$schema,omitempty"`
	Ref         string                 `json:"$ref,omitempty"`
	Description string                 `json:"description,omitempty"`
	Type        []string               `json:"type,omitempty"`
	Enum        []string               `json:"enum,omitempty"`
	Pattern     string                 `json:"pattern,omitempty"`
	Properties  map[string]*jsonSchema `json:"properties,omitempty"`
	Others      *bool                  `json:"additionalProperties,omitempty"`
	Required    []string               `json:"required,omitempty"`
	Most        int                    `json:"maxProperties,omitempty"`
	Items       *jsonSchema            `json:"items,omitempty"`
	AnyOf       []*jsonSchema          `json:"anyOf,omitempty"`
	AllOf       []*jsonSchema          `json:"allOf,omitempty"`
	If          *jsonSchema            `json:"if,omitempty"`
	Then        *jsonSchema            `json:"then,omitempty"`
	Definitions map[string]*jsonSchema `json:"definitions,omitempty"`
}

var scalar = []string{"string", "number", "boolean"}

func ref(name string) *jsonSchema { return &jsonSchema{Ref: "#/definitions/" + name} }

func oneOrMore(s *jsonSchema) *jsonSchema {
	return &jsonSchema{AnyOf: []*jsonSchema{{Type: []string{"array"}, Items: s}, s}}
}

// oneOf returns the schema of a map whose keys are among names. Each name refers to the definition of the same name.
func oneOf(names []string, types ...string) *jsonSchema {
	s := &jsonSchema{Type: append(types, "object"), Properties: map[string]*jsonSchema{}, Others: new(false)}
	for _, name := range names {
		s.Properties[name] = ref(name)
	}
	return s
}

// JSONSchema returns a JSON Schema of route, tap and governance files, for editors. The schema knows keys only in camel
// case, and accepts some files that [Load] rejects.
func JSONSchema(components []route.Component) []byte {
	return Config{Components: components}.JSONSchema()
}

// JSONSchema is like the package-level [JSONSchema], for c.Components. It also covers the custom steps in c.Steps.
func (c Config) JSONSchema() []byte {
	definitions, endpoint := map[string]*jsonSchema{}, &jsonSchema{}
	steps := []string{"doCatch", "doFinally", "onFallback"} // these may appear among the steps of their pattern
	steps = append(steps, ruleNames[1:]...)                 // these may appear among the steps of a route
	for _, t := range c.Reference() {
		if t.Kind == "component" {
			endpoint.AllOf = append(endpoint.AllOf, parametersOf(t))
			continue
		} else if t.Kind == "pattern" {
			steps = append(steps, t.Name)
		}
		if definitions[t.Name] == nil { // a custom step takes precedence over another topic of the same name
			definitions[t.Name] = keysOf(t)
		}
	}
	definitions["endpoint"], definitions["beans"] = endpoint, oneOrMore(ref("beans.bean"))
	definitions["steps"] = oneOrMore(oneOf(steps, "string", "null"))
	definitions["steps"].AnyOf[1].Most = 1
	definitions["expression"] = oneOf(append(languageNames(), "expression"), scalar...)
	definitions["expression"].Properties["id"], definitions["expression"].Properties["description"] = &jsonSchema{}, &jsonSchema{}
	for _, name := range ruleNames { // in a routeConfiguration, each list entry may repeat the rule's name as its key
		definitions["routeConfiguration"].Properties[name].AllOf[0] = oneOrMore(&jsonSchema{AnyOf: []*jsonSchema{ref(name), oneOf([]string{name})}})
	}
	file := oneOrMore(oneOf(entryNames))
	file.Draft, file.Description, file.Definitions = "http://json-schema.org/draft-07/schema#", "A route, tap or governance file of Sakia.", definitions
	text, _ := json.Marshal(file) // cannot fail: the schema contains only strings, booleans and numbers
	return text
}

func keysOf(t Topic) *jsonSchema {
	s := &jsonSchema{Description: t.Summary, Type: []string{"object", "null"}, Properties: map[string]*jsonSchema{}, Others: new(false)}
	for name := range option.InertOf(t.keys) {
		s.Properties[name] = &jsonSchema{Description: "Has no effect. Accepted for compatibility with Camel."}
	}
	fields := option.Fields(t.keys, "yaml")
	for _, o := range t.Options {
		f, _ := option.Find(fields, o.Name)
		if s.Properties[o.Name] = valueOf(o); f.Is("short") {
			s.Type = append(s.Type, scalar...)
		}
		if f.Is("blank") {
			s.Properties[o.Name].AllOf[0] = &jsonSchema{AnyOf: []*jsonSchema{s.Properties[o.Name].AllOf[0], {Type: []string{"null"}}}}
		}
		if f.Is("expression") {
			for _, name := range languageNames() {
				s.Properties[name] = ref(name)
			}
		} else if o.Required {
			s.Required = append(s.Required, o.Name)
		}
	}
	if s.Properties["uri"] != nil && s.Properties["parameters"] != nil {
		s.AllOf = []*jsonSchema{ref("endpoint")}
	}
	return s
}

// parametersOf returns a conditional schema that offers a component's options under parameters when uri has the
// component's scheme.
func parametersOf(t Topic) *jsonSchema {
	options := &jsonSchema{Properties: map[string]*jsonSchema{}}
	for _, o := range t.Options {
		options.Properties[o.Name] = valueOf(o)
		if o.Type == "text" && o.Enum == nil { // also allow a list, which the loader joins with commas
			options.Properties[o.Name].AllOf = nil
		}
	}
	return &jsonSchema{
		If:   &jsonSchema{Required: []string{"uri"}, Type: []string{"object"}, Properties: map[string]*jsonSchema{"uri": {Pattern: "^" + regexp.QuoteMeta(t.Name) + "(:|$)"}}},
		Then: &jsonSchema{Properties: map[string]*jsonSchema{"parameters": options}},
	}
}

func valueOf(o route.OptionInfo) *jsonSchema {
	// Any value may be a placeholder, and a boolean or a number may be quoted.
	orText := func(s *jsonSchema, pattern string) *jsonSchema {
		return &jsonSchema{AnyOf: []*jsonSchema{s, {Type: []string{"string"}, Pattern: `\{\{|\$\{` + pattern}}}
	}
	var s *jsonSchema
	switch name, many := strings.CutPrefix(o.Type, "[]"); {
	case slices.Contains(o.Enum, "true") || name == "boolean":
		s = orText(&jsonSchema{Type: []string{"boolean"}}, "|^(true|false|yes|no|on|off|enabled|disabled)$")
	case o.Enum != nil:
		s = orText(&jsonSchema{Enum: o.Enum}, "")
	case name == "integer" || name == "number":
		s = orText(&jsonSchema{Type: []string{name}}, `|^-?[0-9.]+$`)
	case name == "text" || name == "duration":
		s = &jsonSchema{Type: scalar}
	case name == "texts":
		s = oneOrMore(&jsonSchema{Type: scalar})
	case name == "values":
		s = &jsonSchema{Type: []string{"object", "array"}}
	case many:
		s = oneOrMore(ref(name))
	default:
		s = ref(name)
	}
	// Draft 7 ignores a description beside a $ref.
	return &jsonSchema{Description: o.Doc, AllOf: []*jsonSchema{s}}
}
