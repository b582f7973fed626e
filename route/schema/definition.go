package schema

import (
	"path"
	"slices"
	"strings"
)

// Definition is the text of a schema, with what it needs to be read.
type Definition struct {
	Text string
	// References are the schemas that it refers to, each after those that it refers to itself.
	References []Reference
	// Tags are those that a registry keeps apart from the text.
	Tags Tags
}

// Reference is another schema, under the name that it is referred to by.
type Reference struct{ Name, Text string }

// Tags gives fields their tags, by full name. In a name, * stands for one part and ** for any number.
type Tags map[string][]string

// Trait returns [Personal] if the field of that name has the tag PII, PHI, PERSONAL, PRIVATE or
// SENSITIVE, here or among its own.
func (t Tags) Trait(name string, own ...string) Trait {
	personal := slices.ContainsFunc(own, isPersonal)
	for pattern, tags := range t {
		personal = personal || slices.ContainsFunc(tags, isPersonal) && matches(strings.Split(pattern, "."), strings.Split(name, "."))
	}
	if personal {
		return Personal
	}
	return 0
}

func isPersonal(tag string) bool {
	return slices.Contains([]string{"PII", "PHI", "PERSONAL", "PRIVATE", "SENSITIVE"}, strings.ToUpper(strings.TrimSpace(tag)))
}

func matches(pattern, name []string) bool {
	switch {
	case len(pattern) == 0:
		return len(name) == 0
	case pattern[0] == "**":
		return matches(pattern[1:], name) || len(name) > 0 && matches(pattern, name[1:])
	case len(name) == 0:
		return false
	}
	same, _ := path.Match(pattern[0], name[0]) // a malformed pattern matches nothing
	return same && matches(pattern[1:], name[1:])
}
