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
	Profile   string   `yaml:"profile,short" doc:"phi, pii or tagged, or the name of a policy file."`
	Format    string   `yaml:"format" doc:"The format of every body, if it is not to be detected."`
	Dates     string   `yaml:"dates" enum:"year,shift" doc:"The strict form: every date is cut to its year, or shifted."`
	Remove    []string `yaml:"remove" doc:"Paths to take out."`
	Mask      []string `yaml:"mask" doc:"Paths to replace with ***."`
	Pseudonym []string `yaml:"pseudonym" doc:"Paths to replace with a keyed hash."`
	Encrypt   []string `yaml:"encrypt" doc:"Paths to encrypt."`
	Year      []string `yaml:"year" doc:"Paths of dates to cut to their year."`
	Shift     []string `yaml:"shift" doc:"Paths of dates to shift."`
	Keep      []string `yaml:"keep" doc:"Paths to leave as they are."`
	Only      []string `yaml:"only" doc:"The only paths to keep of the body."`

	FreeText     string   `yaml:"freeText" enum:"drop,scrub" doc:"What becomes of text in sentences. By default phi drops it and pii scrubs it."`
	Unknown      string   `yaml:"unknown" enum:"mask" doc:"What becomes of unknown fields, in place of being judged by their values."`
	Vocabularies []string `yaml:"vocabularies" doc:"Files that say what the fields of your own documents hold."`
}

// extend returns p with some keys on top of it, and whether their files can be used.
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

// isPolicy reports whether a file is a policy or a vocabulary.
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

// redactor returns the redactor for a policy, which may name a file with more of it.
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

// sideFile decodes a file that the current one names. If that succeeds it calls then, with that file as the current one.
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
