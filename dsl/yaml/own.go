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

// Step is a custom step that route files can use. Create one with [NewStep].
type Step struct {
	name, summary string
	blank         func() step
	mistake       error
}

// NewStep returns a custom step that route files can use under the given name, with the keys that O declares. The keys
// are checked when a file is loaded, and appear in the reference and the editor schema like those of a built-in step.
//
// build is called once for each use of the step. It should not open connections. If it returns an error, the error is
// reported with the step's location in the file.
//
// O is a struct with the tags that [route.Endpoints] describes, except that it uses yaml:"name" instead of uri and does
// not support env. A key tagged yaml:"name,required" must be given. A key tagged yaml:"name,short" receives the value
// when the step is written with a single value instead of a map.
//
// A field may be a string, []string, bool, int, float64, time.Duration, encoding.TextUnmarshaler or [route.Expression].
// Tag an expression with of:"predicate" to compile it as a condition.
func NewStep[O any](name, summary string, build func(O) (route.Processor, error)) Step {
	s := Step{name: name, summary: summary, blank: func() step { return &ownStep[O]{name: name, build: build} }}
	switch t := reflect.TypeFor[O](); {
	case !regexp.MustCompile(`^[a-z][a-zA-Z0-9]*$`).MatchString(name) || isTaken(name):
		s.mistake = errors.New("its name must be in camel case, and must not be a name that route files already use")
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

// isTaken reports whether the JSON Schema already has a definition with this name. The names transacted and method are
// exempt, for compatibility with runners that use them for custom steps. Such a step replaces the built-in definition.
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
	if !s.decoded { // build may rely on the keys being valid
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

// patterns returns a new, empty value of each step, by name, including the custom steps.
func (c Config) patterns() map[string]step {
	all := patterns()
	for _, s := range c.Steps {
		if s.mistake == nil && s.blank != nil {
			all[s.name] = s.blank()
		}
	}
	return all
}

// CheckSteps returns the errors in the definitions of c.Steps and in c.Pure. [Load] reports these errors too.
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
