package yaml

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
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
}

// extend returns p with these keys on top of it.
func (k policyKeys) extend(p redact.Policy) redact.Policy {
	return redact.Policy{
		Profile: cmp.Or(redact.Profile(strings.ToLower(k.Profile)), p.Profile),
		Format:  cmp.Or(redact.Format(strings.ToLower(k.Format)), p.Format),
		Dates:   cmp.Or(redact.Dates(k.Dates), p.Dates),
		Remove:  append(k.Remove, p.Remove...), Mask: append(k.Mask, p.Mask...), Pseudonym: append(k.Pseudonym, p.Pseudonym...),
		Encrypt: append(k.Encrypt, p.Encrypt...), Year: append(k.Year, p.Year...), Shift: append(k.Shift, p.Shift...),
		Keep: append(k.Keep, p.Keep...), Only: append(k.Only, p.Only...),
	}
}

// LoadPolicy reads a redaction policy from a file.
func LoadPolicy(path string) (redact.Policy, error) {
	l := newLoader(Config{})
	policy, _ := l.policyFile(path)
	return policy, errors.Join(l.errs...)
}

func isPolicy(mapping *yaml.Node) bool {
	_, ok := option.Find(option.Fields(reflect.TypeFor[policyKeys](), "yaml"), mapping.Content[0].Value)
	return ok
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
	policy = keys.extend(policy)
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

func (l *loader) policyFile(path string) (redact.Policy, bool) {
	defer func(file string, budget int) { l.file, l.budget = file, budget }(l.file, l.budget)
	path = l.beside(path)
	l.policies[path] = true
	documents, ok := l.open(path)
	if ok && len(documents) != 1 {
		l.errs = append(l.errs, route.At(path, fmt.Errorf("a policy file is one YAML document, and this has %d", len(documents))))
	}
	var keys policyKeys
	ok = len(documents) == 1 && l.decode("policy", documents[0], &keys)
	return keys.extend(redact.Policy{}), ok
}
