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

// Check returns an error if JSON cannot represent any part of a value of type t.
func Check(t reflect.Type) error {
	switch t = element(t); {
	case hasOwnEncoding(t):
	case slices.Contains([]reflect.Kind{reflect.Chan, reflect.Func, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer}, t.Kind()):
		return fmt.Errorf("a Go %s cannot be a body, since JSON has no such value", t)
	case t.Kind() == reflect.Struct && t.NumField() > 0 && len(members(t)) == 0:
		return fmt.Errorf("a Go %s cannot be a body, since it has no exported field", t)
	}
	return nil
}

// Mismatch returns an error if the JSON of the type written can never be decoded into the type read, or if decoding it
// would always give the zero value. written may be nil.
func Mismatch(written, read reflect.Type) error {
	if written == nil || written == read {
		return nil
	}
	known, ok := mismatches.Load([2]reflect.Type{written, read})
	if !ok {
		known = mismatch(written, read)
		mismatches.Store([2]reflect.Type{written, read}, known)
	}
	err, _ := known.(error)
	return err
}

var mismatches sync.Map // caches the result for each pair of types, since Mismatch runs for every message

func mismatch(written, read reflect.Type) error {
	if have, want := shape(written), shape(read); have != "" && want != "" && have != want {
		return fmt.Errorf("the body is a Go %s, which is a JSON %s, and this takes a %s", written, have, read)
	}
	if have, want := members(element(written)), members(element(read)); len(have) > 0 && len(want) > 0 && len(lacking(have, want)) == len(want) {
		return fmt.Errorf("the body is a Go %s, and this takes a %s, which has none of its fields", written, read)
	}
	return nil
}

// shape returns the kind of JSON value that t is encoded as. It returns "" if t is text, or if the kind can vary.
func shape(t reflect.Type) string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch k := t.Kind(); {
	case hasOwnEncoding(t) || k == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
	case k == reflect.Struct || k == reflect.Map:
		return "object"
	case k == reflect.Slice || k == reflect.Array:
		return "array"
	case k == reflect.Bool:
		return "boolean"
	case k >= reflect.Int && k <= reflect.Float64:
		return "number"
	}
	return ""
}

// Unfilled returns the JSON members of the struct read that remain zero when it is decoded from the struct written.
// The result is empty if read only adds members to those of written, or only omits some.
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

// element returns the type that t points to or contains, through any number of pointers and slices.
func element(t reflect.Type) reflect.Type {
	for seen := t; !hasOwnEncoding(t) && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice); {
		if t = t.Elem(); t == seen { // as in type Tree []Tree
			break
		}
	}
	return t
}

func hasOwnEncoding(t reflect.Type) bool {
	return slices.ContainsFunc([]reflect.Type{
		reflect.TypeFor[json.Marshaler](), reflect.TypeFor[json.Unmarshaler](), reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[encoding.TextUnmarshaler](),
	}, reflect.PointerTo(t).Implements)
}

// members returns the JSON member names of a struct. It returns nil if t is not a struct, or has its own encoding.
func members(t reflect.Type) (names []string) {
	if t.Kind() == reflect.Struct && !hasOwnEncoding(t) {
		for _, f := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			if promotes := f.Anonymous && name == "" && element(f.Type).Kind() == reflect.Struct; f.IsExported() && !promotes && f.Tag.Get("json") != "-" {
				names = append(names, cmp.Or(name, f.Name))
			}
		}
	}
	return names
}
