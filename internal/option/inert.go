package option

import (
	"reflect"
	"slices"
	"strings"
)

// Inert lists the Camel options that Sakia accepts and ignores, such as those that tune threads and caches. It maps
// each option to the values that match Sakia's behaviour, or to nil if no value would change a result.
type Inert map[string][]string

// InertOf returns the inert options from the "inert" tags of struct type t, which may be nil, and from lists. Each tag
// or list has entries separated by spaces. An entry is NAME if every value is harmless, NAME=a|b if only a and b are,
// or NAME= if no value is.
func InertOf(t reflect.Type, lists ...string) Inert {
	if t != nil {
		for _, f := range Fields(t, "inert") {
			lists = append(lists, f.Name)
		}
	}
	all := Inert{}
	for entry := range strings.FieldsSeq(strings.Join(lists, " ")) {
		name, values, matters := strings.Cut(entry, "=")
		if all[name] = nil; matters {
			all[name] = append([]string{}, strings.FieldsFunc(values, func(r rune) bool { return r == '|' })...)
		}
	}
	return all
}

// Has reports whether an option, which may be in kebab case, is inert.
func (i Inert) Has(name string) bool {
	_, ok := i[CamelCase(name)]
	return ok
}

// Allows reports whether ignoring an inert option with the given value is harmless. It also returns the harmless
// values, or nil if every value is harmless.
func (i Inert) Allows(name, value string) (harmless []string, ok bool) {
	harmless = i[CamelCase(name)]
	return harmless, harmless == nil || slices.ContainsFunc(harmless, func(h string) bool { return strings.EqualFold(h, value) })
}
