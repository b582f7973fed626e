package yaml

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/route"
)

// Step is a team's own step for route files. [NewStep] makes one.
type Step struct {
	name, summary string
	blank         func() step
	mistake       error
}

// NewStep returns a step that files write as name, with the keys that O declares. They are checked when a file is loaded, and
// are in the reference and the editor schema, as a built-in step's are. build is then called for each use. It should connect to
// nothing, and its error is reported at that place in the file.
//
// O is a struct with the tags of [route.Endpoints], but yaml:"name" in the place of uri and no env. yaml:"name,required" must be
// given, and yaml:"name,short" is the key that a single value stands for. A field is a string, []string, bool, int, float64,
// time.Duration, encoding.TextUnmarshaler or [route.Expression]. Give one of the last the tag of:"predicate" to read it as a condition.
func NewStep[O any](name, summary string, build func(O) (route.Processor, error)) Step {
	s := Step{name: name, summary: summary, blank: func() step { return &ownStep[O]{name: name, build: build} }}
	switch t := reflect.TypeFor[O](); {
	case !regexp.MustCompile(`^[a-z][a-zA-Z0-9]*$`).MatchString(name) || isTaken(name):
		s.mistake = errors.New("its name must be in camel case, and none that route files have already")
	case t.Kind() != reflect.Struct || build == nil:
		s.mistake = errors.New("it needs a struct for its keys, and a function that builds it")
	default:
		s.mistake = option.CheckFields(t, "yaml", common, reflect.TypeFor[route.Expression]())
	}
	if s.mistake != nil {
		s.mistake = fmt.Errorf("the runner's step %s: %w", name, s.mistake)
	}
	return s
}

// isTaken reports whether the schema has a definition of that name. A runner may have had a step named transacted or method
// before route files did, so its own takes their place.
func isTaken(name string) bool {
	defined := patterns()[name] != nil || sections[name] != nil || isLanguage(name) || formats()[name] != nil
	return defined && name != "transacted" && name != "method" || slices.Contains([]string{"steps", "endpoint", "beans", "expression"}, name)
}

func (c Config) hasStep(name string) bool {
	return slices.ContainsFunc(c.Steps, func(s Step) bool { return s.name == name })
}

type ownStep[O any] struct {
	stepKeys
	Keys O `within:""`

	name  string
	build func(O) (route.Processor, error)
}

func (s *ownStep[O]) addTo(l *loader, c *dsl.Chain) {
	if !s.decoded { // build may count on what the tags promise
		return
	}
	p, err := s.build(s.Keys)
	if s.ID == "" {
		c.Named(s.name)
	}
	if err != nil {
		l.failf(s.node, "%s: %w", s.name, err)
		c.Named("")
		return
	}
	l.process(c, s.name, p)
}

// patterns returns a blank step for each name, the team's own among them.
func (c Config) patterns() map[string]step {
	all := patterns()
	for _, s := range c.Steps {
		if s.mistake == nil && s.blank != nil {
			all[s.name] = s.blank()
		}
	}
	return all
}

// CheckSteps returns the mistakes in the Steps themselves, and in Pure. [Load] reports them too.
func (c Config) CheckSteps() error {
	var errs []error
	for i, s := range c.Steps {
		if errs = append(errs, s.mistake); slices.ContainsFunc(c.Steps[:i], func(other Step) bool { return other.name == s.name }) {
			errs = append(errs, fmt.Errorf("the runner has two steps named %s", s.name))
		}
	}
	for _, name := range c.Pure {
		if _, isStrategy := c.Strategies[name]; !isStrategy && c.Processors[name] == nil && c.Expressions[name] == nil && !c.hasStep(name) {
			errs = append(errs, fmt.Errorf("the runner's Pure names %q, which is none of its processors, expressions, steps or strategies", name))
		}
	}
	return errors.Join(errs...)
}
