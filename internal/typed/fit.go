package typed

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// Check returns an error if JSON can hold nothing of a type.
func Check(t reflect.Type) error {
	switch t = element(t); {
	case spellsItself(t):
	case slices.Contains([]reflect.Kind{reflect.Chan, reflect.Func, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer}, t.Kind()):
		return fmt.Errorf("a Go %s cannot be a body, since JSON has no such value", t)
	case t.Kind() == reflect.Struct && t.NumField() > 0 && len(members(t)) == 0:
		return fmt.Errorf("a Go %s cannot be a body, since it has no exported field", t)
	}
	return nil
}

// Mismatch returns an error if the JSON of one struct would leave another at its zero value. written may be nil.
func Mismatch(written, read reflect.Type) error {
	if written == nil || written == read {
		return nil
	}
	if have, want := members(element(written)), members(element(read)); len(have) > 0 && len(want) > 0 && len(lacking(have, want)) == len(want) {
		return fmt.Errorf("the body is a Go %s, and this takes a %s, which has none of its fields", written, read)
	}
	return nil
}

// Unfilled returns the members that stay zero when one struct is read as another, unless one only extends the other.
func Unfilled(written, read reflect.Type) []string {
	if written == nil {
		return nil
	}
	if have, want := members(element(written)), members(element(read)); len(lacking(want, have)) > 0 {
		return lacking(have, want)
	}
	return nil
}

func lacking(have, want []string) []string {
	return slices.DeleteFunc(slices.Clone(want), func(name string) bool {
		return slices.ContainsFunc(have, func(other string) bool { return strings.EqualFold(name, other) })
	})
}

// element returns what a pointer points to or a slice holds.
func element(t reflect.Type) reflect.Type {
	for seen := t; !spellsItself(t) && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice); {
		if t = t.Elem(); t == seen { // as in type Tree []Tree
			break
		}
	}
	return t
}

func spellsItself(t reflect.Type) bool {
	return slices.ContainsFunc([]reflect.Type{
		reflect.TypeFor[json.Marshaler](), reflect.TypeFor[json.Unmarshaler](), reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[encoding.TextUnmarshaler](),
	}, reflect.PointerTo(t).Implements)
}

var knownMembers sync.Map // by type

// members returns the names that a struct has in JSON, or nil if they cannot be told from its fields.
func members(t reflect.Type) (names []string) {
	if known, ok := knownMembers.Load(t); ok {
		return known.([]string)
	} else if t.Kind() == reflect.Struct && !spellsItself(t) {
		for _, f := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			if promotes := f.Anonymous && name == "" && element(f.Type).Kind() == reflect.Struct; f.IsExported() && !promotes && f.Tag.Get("json") != "-" {
				names = append(names, cmp.Or(name, f.Name))
			}
		}
	}
	knownMembers.Store(t, names)
	return names
}
