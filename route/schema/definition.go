package schema

import (
	"path"
	"slices"
	"strings"
)

// Definition is the text of a schema, together with everything needed to parse it.
type Definition struct {
	Text string
	// References are the schemas that Text refers to, in dependency order.
	References []Reference
	// Tags are the field tags that a registry stores separately from the text.
	Tags Tags
}

// Reference is another schema, with the name by which it is referred to.
type Reference struct{ Name, Text string }

// Tags maps the full names of fields to their tags. In a name, * matches one part and ** matches any number of parts.
type Tags map[string][]string

// Trait returns [Personal] if the named field has the tag PII, PHI, PERSONAL, PRIVATE or SENSITIVE, either in t or in
// own. own contains the tags that the schema's text declares on the field.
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
