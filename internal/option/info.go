package option

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Info describes an option, for the reference documentation and the editor schema.
type Info struct {
	Name    string   `json:"name"`
	Alias   string   `json:"alias,omitempty"`
	Doc     string   `json:"doc"`
	Default string   `json:"default,omitempty"`
	Env     string   `json:"env,omitempty"`
	Enum    []string `json:"enum,omitempty"`
	// Type is text, texts, boolean, integer, number, duration, expression, or the value of the "of" tag.
	Type     string `json:"type"`
	Required bool   `json:"required,omitempty"`
}

// Describe returns an [Info] for each field that has a name.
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

// Is reports whether the field has the given role, such as required.
func (f Field) Is(role string) bool { return slices.Contains(strings.Fields(f.Role), role) }

func (f Field) typeName() string {
	if of := f.Get("of"); of != "" && of != "predicate" {
		return of
	} else if f.kind.Kind() == reflect.Interface {
		return "expression"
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

// CheckFields validates a struct of options that a user has declared with the tag key. An option's name must not be in
// taken. Each field must have a type that [Field.Set] supports, or the type other.
func CheckFields(t reflect.Type, key string, taken []string, other reflect.Type) error {
	var errs []error
	for _, f := range reflect.VisibleFields(t) {
		if _, tagged := f.Tag.Lookup(key); tagged != f.IsExported() && !f.Anonymous {
			errs = append(errs, fmt.Errorf("the field %s must be exported and have the tag %s, or neither", f.Name, key))
		}
	}
	if errs != nil {
		return errors.Join(errs...)
	}
	owner := reflect.New(t).Elem()
	for _, f := range Fields(t, key) {
		_, parses := reflect.New(f.kind).Interface().(encoding.TextUnmarshaler)
		switch known := parses || f.kind == reflect.TypeFor[string]() || f.kind.Kind() != reflect.Interface && (Field{kind: f.kind}).typeName() != "text"; {
		case slices.Contains(taken, f.Name):
			errs = append(errs, fmt.Errorf("the key %s is taken", f.Name))
		case !known && (f.kind != other || f.Default != ""):
			errs = append(errs, fmt.Errorf("the key %s is a %s, which cannot be read from text", f.Name, f.kind))
		case f.Default != "" && f.Set(owner, f.Default) != nil:
			errs = append(errs, fmt.Errorf("the default of %s is wrong; %w", f.Name, f.Set(owner, f.Default)))
		}
		taken = append(slices.Clip(taken), f.Name)
	}
	return errors.Join(errs...)
}
