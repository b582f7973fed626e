package redact

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sakia-go/sakia/internal/option"
)

// Profile is a built-in set of rules.
type Profile string

const (
	// ProfilePHI follows HIPAA's Safe Harbor rule. It redacts the data of patients and their relatives, and the names
	// of staff.
	ProfilePHI Profile = "phi"
	// ProfilePII redacts the data of private buyers and contact persons, and payment details.
	ProfilePII Profile = "pii"
	// ProfileTagged redacts the fields that the body's schema tags as personal. The other two profiles redact those
	// fields too.
	ProfileTagged Profile = "tagged"
)

// Dates selects how dates are redacted. By default, event times are kept and birth dates are removed.
type Dates string

const (
	// DatesYear leaves only the year of every date.
	DatesYear Dates = "year"
	// DatesShift moves all the dates of one patient back by the same secret number of days.
	DatesShift Dates = "shift"
)

// FreeText selects how notes, comments and other prose are redacted. By default, phi drops free text and pii scrubs it.
type FreeText string

const (
	// FreeTextDrop removes or masks the whole text.
	FreeTextDrop FreeText = "drop"
	// FreeTextScrub replaces only the personal data that a search finds in the text. The search may miss some.
	FreeTextScrub FreeText = "scrub"
)

// Unknown selects how to redact a field that no format, vocabulary, path or known word explains. By default the field's
// value decides.
type Unknown string

// UnknownMask masks every unknown field.
const UnknownMask Unknown = "mask"

// A Detector searches free text in addition to the built-in search, for example with a model or an external service.
type Detector interface {
	// Detect returns the parts of text to mask. It is called concurrently. An error fails the message.
	Detect(ctx context.Context, text string) ([]Span, error)
}

// A Span is the part text[Start:End] of a text. The offsets count bytes.
type Span struct{ Start, End int }

// Policy says what to redact. Its paths take precedence over the profile's rules.
//
// A path is a sequence of names separated by dots, and is not case-sensitive. The names are members in JSON, elements
// and attributes below the root in XML, and columns in CSV. In HL7, X12 and EDIFACT they are the segment, field and
// component, as in PID.5.1. Arrays and repeats need no index. A * matches any one name, and ** matches any number of
// names. A path that is a single name also applies to the header of that name.
type Policy struct {
	// Profile may be empty, and then only the paths are redacted.
	Profile Profile
	// Format is the format of every body. If it is empty, the format of each body is detected.
	Format Format
	// Dates, if not empty, truncates or shifts every date.
	Dates Dates

	// Remove lists the paths of values to remove.
	Remove []string
	// Mask replaces values with ***.
	Mask []string
	// Pseudonym replaces values with a keyed hash, so that they can still be joined.
	Pseudonym []string
	// Encrypt replaces values with ciphertext that [Keyring.Decrypt] can restore.
	Encrypt []string
	// Year leaves only the year of dates, and Shift moves them as [DatesShift] does.
	Year, Shift []string
	// Keep leaves values exactly as they are.
	Keep []string
	// Only, if not empty, lists the only paths to keep in the body. The listed values are still redacted.
	Only []string

	// Keyring has the keys for Encrypt.
	Keyring Keyring

	// FreeText, Unknown, Vocabularies and Detector are optional. They need the profile phi or pii.
	FreeText FreeText
	Unknown  Unknown
	// Vocabularies take precedence over the built-in vocabularies.
	Vocabularies []Vocabulary
	Detector     Detector
}

type pathRule struct {
	path  []string
	apply func(t *tree, i int32)
}

func (p Policy) compile(r *Redactor) error {
	var errs []error
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			errs = append(errs, fmt.Errorf("redact: "+format, args...))
		}
	}
	split := func(path string) []string {
		names := strings.Split(strings.ReplaceAll(strings.TrimPrefix(strings.TrimSpace(path), "$."), ".@", "."), ".")
		refuse(slices.Contains(names, "") || strings.ContainsAny(path, "[]"), "path %q: use names with dots between them, as in result.value; arrays need no index", path)
		// People write an HL7 field as PID-5.
		if segment, field, ok := strings.Cut(names[0], "-"); ok && isSegmentName(segment) && isDigits(field) {
			return append([]string{segment, field}, names[1:]...)
		}
		return names
	}
	add := func(paths []string, apply func(*tree, int32)) {
		for _, path := range paths {
			r.paths = append(r.paths, pathRule{split(path), apply})
		}
	}
	// Where two paths match, the stricter one wins.
	add(p.Remove, func(t *tree, i int32) { t.remove(i, byPolicy) })
	add(p.Mask, func(t *tree, i int32) { t.mask(i, byPolicy) })
	add(p.Pseudonym, func(t *tree, i int32) { t.pseudonymise(i, byPolicy) })
	add(p.Encrypt, (*tree).encrypt)
	add(p.Year, func(t *tree, i int32) { t.classify(i, toYear) })
	add(p.Shift, func(t *tree, i int32) { t.classify(i, toShift) })
	refuse(p.Profile == "" && p.Dates == "" && len(r.paths)+len(p.Only) == 0, "the policy redacts nothing; give a profile or some paths")
	add(p.Keep, func(t *tree, i int32) { t.classify(i, kept) })
	for _, path := range p.Only {
		r.only = append(r.only, split(path))
	}
	refuse(!slices.Contains([]Profile{"", ProfilePHI, ProfilePII, ProfileTagged}, p.Profile), "profile is %q; use phi, pii or tagged", p.Profile)
	refuse(p.Dates != "" && p.Dates != DatesYear && p.Dates != DatesShift, "dates is %q; use year or shift", p.Dates)
	refuse(len(p.Encrypt) > 0 && len(p.Keyring.keys) == 0, "encrypt needs a key; the runner takes them from $SAKIA_ENCRYPTION_KEYS")
	refuse(p.Format != "" && readerOf(p.Format) == nil, "%w", option.Unknown("format", string(p.Format), formatNames))
	refuse(p.FreeText != "" && p.FreeText != FreeTextDrop && p.FreeText != FreeTextScrub, "freeText is %q; use drop or scrub", p.FreeText)
	refuse(p.Unknown != "" && p.Unknown != UnknownMask, "unknown is %q; use mask, or leave it out", p.Unknown)
	refuse(!r.guided() && (p.FreeText != "" || p.Unknown != "" || len(p.Vocabularies) > 0 || p.Detector != nil),
		"freeText, unknown, vocabularies and a detector need the profile phi or pii")
	refuse(p.Detector != nil && r.dropsProse, "the detector would see no free text, since that is dropped; set freeText to scrub")
	refuse(len(p.Vocabularies) > mostVocabularies, "there are %d vocabularies, and the limit is %d", len(p.Vocabularies), mostVocabularies)
	for _, v := range p.Vocabularies {
		compiled, err := v.compile()
		r.vocabularies, errs = append(r.vocabularies, compiled), append(errs, err)
	}
	r.forAll = uint8(1 + slices.IndexFunc(r.vocabularies, (*vocabulary).isForAll))
	refuse(r.forAll > 0 && slices.ContainsFunc(r.vocabularies[r.forAll:], (*vocabulary).isForAll), "only one vocabulary can have neither roots nor namespaces")
	r.vocabularies = append(r.vocabularies, builtIn()...)
	return errors.Join(errs...)
}

// path returns the names that lead to a node.
func (t *tree) path(i int32, names []string) []string {
	if i == root {
		return names
	}
	n := &t.nodes[i]
	names = t.path(n.parent, names)
	switch {
	case n.position > 0:
		return append(names, strconv.Itoa(int(n.position)))
	case n.nameEnd > n.nameStart && !n.unnamed:
		return append(names, t.name(i))
	}
	return names
}

// applyPaths applies the policy's path rules, and pins the matching nodes so that the profile does not override them.
func (t *tree) applyPaths() {
	if len(t.paths) == 0 {
		return
	}
	var buffer [16]string
	// Children come first, so that a longer path overrules a shorter one.
	for i := int32(len(t.nodes)) - 1; i > root; i-- {
		if n := &t.nodes[i]; n.position == 0 && (n.nameEnd == n.nameStart || n.unnamed) {
			continue // it has the path of its parent
		}
		path := t.path(i, buffer[:0])
		for _, rule := range t.paths {
			if t.matches(i, rule.path, path) {
				if rule.apply(t, i); t.nodes[i].fate != removed {
					t.pin(i)
				}
				break
			}
		}
	}
}

// matches reports whether pattern matches node i, whose path is given. In HL7 and EDI, a field without components also
// matches as its own first component.
func (t *tree) matches(i int32, pattern, path []string) bool {
	_, delimited := t.syntax.(*delimiters)
	for delimited && t.nodes[i].isValue() && len(pattern) > len(path) && pattern[len(pattern)-1] == "1" {
		pattern = pattern[:len(pattern)-1]
	}
	return len(path) > 0 && matches(pattern, path)
}

// applyOnly removes everything that Policy.Only does not list, and reports whether any part of node i remains. It runs
// after the profile, so that the profile can learn personal values from the fields that are removed.
func (t *tree) applyOnly(i int32) bool {
	n := &t.nodes[i]
	path := t.path(i, nil)
	if n.envelope || n.kind == remark && n.class == kept || slices.ContainsFunc(t.only, func(pattern []string) bool { return t.matches(i, pattern, path) }) {
		return true
	}
	left := false
	for child := range t.children(i) {
		left = t.applyOnly(child) || left
	}
	if !left && (n.isValue() || len(path) > 0 && n.kind != segment) {
		t.setFate(i, removed, "", notListed)
	}
	return left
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
