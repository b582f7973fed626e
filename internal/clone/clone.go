// Package clone copies the values that users put in headers, properties and variables.
package clone

import (
	"reflect"
	"time"
)

// Value returns a deep copy of v: the maps, slices and pointers that are reachable through exported fields are all
// copied. Errors and unexported fields remain shared, because they cannot be copied safely from outside their package.
func Value(v any) any {
	switch v.(type) {
	case nil, string, bool, int, int32, int64, float64, time.Time, error:
		return v
	}
	return copier{}.copy(reflect.ValueOf(v)).Interface()
}

// Map is like [Value] for a map. It returns nil for an empty map.
func Map(m map[string]any) map[string]any {
	if len(m) == 0 {
		return nil
	}
	return Value(m).(map[string]any)
}

// A copier remembers what it has copied, so that copying a cyclic value terminates.
type copier map[reference]reflect.Value

type reference struct {
	of     reflect.Type
	at     uintptr
	length int
}

func (c copier) copy(v reflect.Value) reflect.Value {
	switch v.Kind() {
	case reflect.Pointer, reflect.Map, reflect.Slice:
		return c.copyReferenced(v)
	case reflect.Interface:
		if _, isError := v.Interface().(error); v.IsNil() || isError {
			return v
		}
		return c.copy(v.Elem())
	case reflect.Struct:
		out := reflect.New(v.Type()).Elem()
		out.Set(v)
		for i := range v.NumField() {
			if field := out.Field(i); field.CanSet() {
				field.Set(c.copy(field))
			}
		}
		return out
	case reflect.Array:
		return c.copyElements(reflect.New(v.Type()).Elem(), v)
	default:
		return v
	}
}

func (c copier) copyReferenced(v reflect.Value) reflect.Value {
	if v.IsNil() || v.Kind() == reflect.Pointer && opaque(v.Type().Elem()) {
		return v
	}
	ref := reference{of: v.Type(), at: v.Pointer()}
	if v.Kind() == reflect.Slice {
		ref.length = v.Len()
	}
	if done, ok := c[ref]; ok {
		return done
	}
	switch v.Kind() {
	case reflect.Pointer:
		c[ref] = reflect.New(v.Type().Elem())
		c[ref].Elem().Set(c.copy(v.Elem()))
	case reflect.Map:
		c[ref] = reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			c[ref].SetMapIndex(key, c.copy(value))
		}
	default:
		c[ref] = reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		c.copyElements(c[ref], v)
	}
	return c[ref]
}

func (c copier) copyElements(out, v reflect.Value) reflect.Value {
	if v.Type().Elem().Kind() == reflect.Uint8 {
		reflect.Copy(out, v)
		return out
	}
	for i := range v.Len() {
		out.Index(i).Set(c.copy(v.Index(i)))
	}
	return out
}

// opaque reports whether t is a struct with no exported fields, such as sql.DB. A pointer to such a struct is a handle,
// and copying the struct would race with its owner.
func opaque(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	for field := range t.Fields() {
		if field.IsExported() {
			return false
		}
	}
	return true
}
