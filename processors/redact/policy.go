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
	// ProfilePHI follows HIPAA's Safe Harbor, for patients, their relatives and the names of staff.
	ProfilePHI Profile = "phi"
	// ProfilePII is for private buyers, contact persons and payment details.
	ProfilePII Profile = "pii"
	// ProfileTagged goes by the tags in a body's schema alone. The other two heed those as well.
	ProfileTagged Profile = "tagged"
)

// Dates says what becomes of dates. By default event times stay and birth dates go.
type Dates string

const (
	// DatesYear leaves only the year of every date.
	DatesYear Dates = "year"
	// DatesShift moves all the dates of one patient back by the same secret number of days.
	DatesShift Dates = "shift"
)

// FreeText says what becomes of notes, comments and other text in sentences. By default phi drops it and pii scrubs it.
type FreeText string

const (
	// FreeTextDrop takes it out whole.
	FreeTextDrop FreeText = "drop"
	// FreeTextScrub takes out what is found in it, which may not be all that is there.
	FreeTextScrub FreeText = "scrub"
)

// Unknown says what becomes of a field that no format, vocabulary, path or known word explains. By default
// it is judged by its value.
type Unknown string

// UnknownMask masks every such field.
const UnknownMask Unknown = "mask"

// A Detector searches free text beside the built-in search, as a model or a service may.
type Detector interface {
	// Detect returns the parts of text that have to go. It is called from many goroutines. An error fails the message.
	Detect(ctx context.Context, text string) ([]Span, error)
}

// A Span is a part of a text, from the byte at Start up to that at End.
type Span struct{ Start, End int }

// Policy says what to redact. Its paths come before the profile's rules.
//
// A path is names with dots between them, in any letter case: members in JSON, elements and
// attributes below the root in XML, a column in CSV, and segment, field and component in HL7, X12
// and EDIFACT, as in PID.5.1. It steps through arrays and repeats as if they were not there; * is any
// one name and ** any number of them. A path of one name also applies to the header of that name.
type Policy struct {
	// Profile may be empty, and then only the paths are redacted.
	Profile Profile
	// Format is that of every body. If it is empty, each body's is detected.
	Format Format
	// Dates may be empty.
	Dates Dates

	// Remove takes values out.
	Remove []string
	// Mask replaces values with ***.
	Mask []string
	// Pseudonym replaces values with a keyed hash, so that they can still be joined.
	Pseudonym []string
	// Encrypt replaces values with what [Keyring.Decrypt] can turn back.
	Encrypt []string
	// Year leaves only the year of dates, and Shift moves them as [DatesShift] does.
	Year, Shift []string
	// Keep leaves values exactly as they are.
	Keep []string
	// Only, if it is not empty, removes all else from the body. What it lists is still redacted.
	Only []string

	// Keyring has the keys for Encrypt.
	Keyring Keyring

	// FreeText, Unknown, Vocabularies and Detector may be empty. They need the profile phi or pii.
	FreeText FreeText
	Unknown  Unknown
	// Vocabularies come before the built-in ones.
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

// applyPaths carries out the policy's paths, and shields those nodes from the profile.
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

// matches reports whether a pattern names node i, which is at path. A field with no components is
// its own first one.
func (t *tree) matches(i int32, pattern, path []string) bool {
	_, delimited := t.syntax.(*delimiters)
	for delimited && t.nodes[i].isValue() && len(pattern) > len(path) && pattern[len(pattern)-1] == "1" {
		pattern = pattern[:len(pattern)-1]
	}
	return len(path) > 0 && matches(pattern, path)
}

// applyOnly removes what the policy does not list, and reports whether anything is left of node i.
// It runs after the profile, which learns from what goes.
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
