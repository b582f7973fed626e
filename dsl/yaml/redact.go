package yaml

import (
	"errors"
	"path/filepath"
	"reflect"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/processors/redact"
)

type policyKeys struct {
	Profile   string   `yaml:"profile,short" doc:"phi or pii, or the name of a policy file."`
	Remove    []string `yaml:"remove" doc:"Paths to take out."`
	Mask      []string `yaml:"mask" doc:"Paths to replace with ***."`
	Pseudonym []string `yaml:"pseudonym" doc:"Paths to replace with a keyed hash."`
	Keep      []string `yaml:"keep" doc:"Paths to leave as they are."`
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
	policy := redact.Policy{Remove: keys.Remove, Mask: keys.Mask, Pseudonym: keys.Pseudonym, Keep: keys.Keep}
	if ext := strings.ToLower(filepath.Ext(keys.Profile)); ext == ".yaml" || ext == ".yml" {
		var ok bool
		if keys, ok = l.policyFile(keys.Profile); !ok {
			return nil, errors.New("redact: the policy file cannot be used")
		}
		policy.Remove, policy.Mask = append(policy.Remove, keys.Remove...), append(policy.Mask, keys.Mask...)
		policy.Pseudonym, policy.Keep = append(policy.Pseudonym, keys.Pseudonym...), append(policy.Keep, keys.Keep...)
	}
	policy.Profile = redact.Profile(strings.ToLower(keys.Profile))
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

func (l *loader) policyFile(path string) (keys policyKeys, ok bool) {
	defer func(file string, budget int) { l.file, l.budget = file, budget }(l.file, l.budget)
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(l.file), path)
	}
	l.policies[path] = true
	documents, _ := l.open(path)
	ok = len(documents) == 1 && l.decode("policy", documents[0], &keys)
	return keys, ok
}
