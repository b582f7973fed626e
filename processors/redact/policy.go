package redact

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Profile is a built-in set of rules.
type Profile string

const (
	// ProfilePHI is for patients, their relatives and the names of staff.
	ProfilePHI Profile = "phi"
	// ProfilePII is for private buyers, contact persons and payment details.
	ProfilePII Profile = "pii"
)

// Policy says what to redact. Its paths come before the profile's rules.
//
// A path is names with dots between them, in any letter case. It steps through arrays as if they
// were not there; * is any one name and ** any number of them. A path of one name also applies to
// the header of that name.
type Policy struct {
	// Profile may be empty, and then only the paths are redacted.
	Profile Profile
	// Remove takes members out.
	Remove []string
	// Mask replaces values with ***.
	Mask []string
	// Pseudonym replaces values with a keyed hash, so that they can still be joined.
	Pseudonym []string
	// Keep leaves values exactly as they are.
	Keep []string
}

type action uint8

const (
	inspect action = iota // nothing is known of the value: look inside it
	keep
	remove
	mask
	pseudonymise
)

const masked = "***"

type rule struct {
	path   []string
	action action
}

func (p Policy) compile() ([]rule, error) {
	var rules []rule
	var errs []error
	add := func(a action, paths []string) {
		for _, path := range paths {
			names := strings.Split(strings.TrimPrefix(strings.TrimSpace(path), "$."), ".")
			if slices.Contains(names, "") || strings.ContainsAny(path, "[]") {
				errs = append(errs, fmt.Errorf("redact: path %q: use names with dots between them, as in result.value; arrays need no index", path))
			}
			rules = append(rules, rule{names, a})
		}
	}
	// Where two paths match, the stricter one wins.
	add(remove, p.Remove)
	add(mask, p.Mask)
	add(pseudonymise, p.Pseudonym)
	if p.Profile == "" && len(rules) == 0 {
		errs = append(errs, errors.New("redact: the policy redacts nothing; give a profile or some paths"))
	}
	add(keep, p.Keep)
	if p.Profile != "" && p.Profile != ProfilePHI && p.Profile != ProfilePII {
		errs = append(errs, fmt.Errorf("redact: profile is %q; use phi or pii", p.Profile))
	}
	return rules, errors.Join(errs...)
}

// decide returns what to do with the value at path, a member of an object of the given kind.
func (r *Redactor) decide(path []string, in subject) action {
	for _, rule := range r.rules {
		if matches(rule.path, path) {
			return rule.action
		}
	}
	return r.profile.decide(path[len(path)-1], in)
}

func matches(pattern, path []string) bool {
	switch {
	case len(pattern) == 0:
		return len(path) == 0
	case pattern[0] == "**":
		return matches(pattern[1:], path) || len(path) > 0 && matches(pattern, path[1:])
	default:
		return len(path) > 0 && (pattern[0] == "*" || strings.EqualFold(pattern[0], path[0])) && matches(pattern[1:], path[1:])
	}
}
