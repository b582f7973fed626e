package option

import (
	"reflect"
	"slices"
	"strings"
)

// Inert has the options of Camel's that have nothing to do here, such as those that tune threads and caches. Each has
// the values that describe what Sakia does, or nil if no value would change a result.
type Inert map[string][]string

// InertOf reads the tags "inert" of a struct, and any further lists. An entry of a list is NAME, or NAME=a|b with the
// harmless values, or NAME= if there is none.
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

// Allows reports whether an inert option would make no difference with that value, and returns those that would not.
func (i Inert) Allows(name, value string) (harmless []string, ok bool) {
	harmless = i[CamelCase(name)]
	return harmless, harmless == nil || slices.ContainsFunc(harmless, func(h string) bool { return strings.EqualFold(h, value) })
}
