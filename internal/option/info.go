package option

import (
	"encoding"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Info describes a field.
type Info struct {
	Name    string   `json:"name"`
	Alias   string   `json:"alias,omitempty"`
	Doc     string   `json:"doc"`
	Default string   `json:"default,omitempty"`
	Env     string   `json:"env,omitempty"`
	Enum    []string `json:"enum,omitempty"`
	// Type is text, texts, boolean, integer, number, duration, or what the tag "of" says.
	Type     string `json:"type"`
	Required bool   `json:"required,omitempty"`
}

// Describe describes the fields that have a name.
func Describe(fields []Field) (all []Info) {
	for _, f := range fields {
		if f.Name != "" && f.Role != "rest" {
			all = append(all, Info{
				Name: f.Name, Alias: f.Alias, Doc: f.Get("doc"), Default: f.Default, Env: f.Env, Type: f.typeName(),
				Enum: slices.Collect(strings.FieldsFuncSeq(f.Get("enum"), func(r rune) bool { return r == ',' })), Required: f.Is("required") || f.Is("path"),
			})
		}
	}
	return all
}

// Is reports whether the field has a role.
func (f Field) Is(role string) bool { return slices.Contains(strings.Fields(f.Role), role) }

func (f Field) typeName() string {
	if of := f.Get("of"); of != "" {
		return of
	}
	switch reflect.New(f.kind).Interface().(type) {
	case encoding.TextUnmarshaler:
	case *[]string:
		return "texts"
	case *bool:
		return "boolean"
	case *int:
		return "integer"
	case *float64:
		return "number"
	case *time.Duration:
		return "duration"
	}
	return "text"
}
