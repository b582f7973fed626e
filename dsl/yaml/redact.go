package yaml

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/route"
)

type policyKeys struct {
	Profile   string   `yaml:"profile,short" doc:"The built-in rules to apply, or the name of a policy file (.yaml or .yml) to extend. phi is for health data, pii is for business messages, and tagged redacts the fields that a schema tags as personal. Without a profile, only the other options apply."`
	Format    string   `yaml:"format" doc:"The format that every body must have: json, ndjson, fhir, xml, ccda, ubl, cii, hl7v2, x12, edifact, csv or text. By default the format of each body is detected."`
	Dates     string   `yaml:"dates" enum:"year,shift" doc:"How to redact all dates. year keeps only the year, and shift moves each patient's dates back by the same secret number of days. By default, event dates are kept and birth dates are removed."`
	Remove    []string `yaml:"remove" doc:"Paths of the fields to remove, such as patient.name or PID.5."`
	Mask      []string `yaml:"mask" doc:"Paths of the fields whose values are replaced with ***."`
	Pseudonym []string `yaml:"pseudonym" doc:"Paths of the fields whose values are replaced with a pseudonym. A pseudonym is a keyed hash, so equal values can still be joined."`
	Encrypt   []string `yaml:"encrypt" doc:"Paths of the fields whose values are encrypted, with the first key in SAKIA_ENCRYPTION_KEYS. sakia redact --decrypt restores them."`
	Year      []string `yaml:"year" doc:"Paths of the dates that are reduced to their year."`
	Shift     []string `yaml:"shift" doc:"Paths of the dates that are moved back by a secret number of days, which is the same for all of a patient's dates."`
	Keep      []string `yaml:"keep" doc:"Paths of the fields to keep unchanged, even if the profile would redact them."`
	Only      []string `yaml:"only" doc:"Paths of the only fields to keep in the body. All other fields are removed, and the listed fields are still redacted."`

	FreeText     string   `yaml:"freeText" enum:"drop,scrub" doc:"How to redact free text, such as notes and comments. drop removes the whole text. scrub removes only the personal data that a search finds, and can miss some. The default is drop for phi and scrub for pii. Needs one of those profiles."`
	Unknown      string   `yaml:"unknown" enum:"mask" doc:"Set to mask to mask every field that no format, vocabulary, path or known field name identifies. By default, such a field is redacted according to its value. Needs the profile phi or pii."`
	Vocabularies []string `yaml:"vocabularies" doc:"The vocabulary files that describe which fields of your own document types contain personal data. They take precedence over the built-in vocabularies. Needs the profile phi or pii."`
}

// extend returns the policy p with the keys in k applied on top. ok is false if a vocabulary file has an error.
func (l *loader) extend(p redact.Policy, k policyKeys) (_ redact.Policy, ok bool) {
	before := len(l.errs)
	vocabularies := make([]redact.Vocabulary, len(k.Vocabularies))
	for i, path := range k.Vocabularies {
		l.sideFile("vocabulary", path, &vocabularies[i], func() {
			if err := vocabularies[i].Check(); err != nil {
				l.errs = append(l.errs, route.At(l.file, err))
			}
		})
	}
	return redact.Policy{
		FreeText: cmp.Or(redact.FreeText(k.FreeText), p.FreeText), Unknown: cmp.Or(redact.Unknown(k.Unknown), p.Unknown),
		Vocabularies: slices.Concat(vocabularies, p.Vocabularies),
		Profile:      cmp.Or(redact.Profile(strings.ToLower(k.Profile)), p.Profile),
		Format:       cmp.Or(redact.Format(strings.ToLower(k.Format)), p.Format),
		Dates:        cmp.Or(redact.Dates(k.Dates), p.Dates),
		Remove:       append(k.Remove, p.Remove...), Mask: append(k.Mask, p.Mask...), Pseudonym: append(k.Pseudonym, p.Pseudonym...),
		Encrypt: append(k.Encrypt, p.Encrypt...), Year: append(k.Year, p.Year...), Shift: append(k.Shift, p.Shift...),
		Keep: append(k.Keep, p.Keep...), Only: append(k.Only, p.Only...),
	}, len(l.errs) == before
}

// LoadPolicy reads a redaction policy from a file.
func LoadPolicy(path string) (redact.Policy, error) {
	l := newLoader(Config{})
	policy, _ := l.policyFile(path)
	return policy, errors.Join(l.errs...)
}

// isPolicy reports whether a document is a redaction policy or a vocabulary.
func (l *loader) isPolicy(mapping *yaml.Node) bool {
	_, ok := option.Find(option.Fields(reflect.TypeFor[policyKeys](), "yaml"), mapping.Content[0].Value)
	return ok || l.member(mapping, "vocabulary") != nil
}

type redactStep struct {
	stepKeys
	policyKeys
}

func (s *redactStep) addTo(l *loader, c *dsl.Chain) {
	if r, err := l.redactor(s.policyKeys); !l.fail(s.node, err) {
		c.Process(r)
	}
}

// redactor returns the redactor for a policy. If the profile is the name of a policy file, the other keys extend that
// file's policy.
func (l *loader) redactor(keys policyKeys) (*redact.Redactor, error) {
	var policy redact.Policy
	if ext := strings.ToLower(filepath.Ext(keys.Profile)); ext == ".yaml" || ext == ".yml" {
		var ok bool
		if policy, ok = l.policyFile(keys.Profile); !ok {
			return nil, errors.New("redact: the policy file cannot be used")
		}
		keys.Profile = ""
	}
	policy, ok := l.extend(policy, keys)
	if !ok {
		return nil, errors.New("redact: a vocabulary cannot be used")
	}
	policy.Keyring = l.Keyring
	if l.Key == nil {
		return nil, errors.New("redact: there is no key for pseudonyms")
	}
	key, err := l.Key()
	if err != nil {
		return nil, err
	}
	r := redact.New(policy, key)
	return r, r.Check()
}

func (l *loader) policyFile(path string) (policy redact.Policy, ok bool) {
	var keys policyKeys
	l.sideFile("policy", path, &keys, func() { policy, ok = l.extend(policy, keys) })
	return policy, ok
}

// sideFile decodes into target a file that the current file refers to. If decoding succeeds, sideFile calls then while
// the decoded file is still the current one.
func (l *loader) sideFile(what, path string, target any, then func()) {
	defer func(file string, budget int) { l.file, l.budget = file, budget }(l.file, l.budget)
	path = l.beside(path)
	l.policies[path] = true
	documents, ok := l.open(path)
	if ok && len(documents) != 1 {
		l.errs = append(l.errs, route.At(path, fmt.Errorf("a %s file is one YAML document, and this has %d", what, len(documents))))
	} else if ok && l.decode(what, documents[0], target) {
		then()
	}
}
