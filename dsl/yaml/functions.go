package yaml

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/dsl/yaml/internal/kamelet"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/route"
)

type process struct {
	stepKeys
	Ref string `yaml:"ref,short required" doc:"The name of a Go processor that is built into the runner."`
}

func (s *process) addTo(l *loader, c *dsl.Chain) {
	switch p := l.Processors[routefile.Referred(s.Ref)]; {
	case l.instance != nil && l.instance.builtIn != "":
		if action, err := kamelet.Action(l.instance.builtIn, l.instance.parameters); !l.fail(s.node, prefixed(l.instance.builtIn, err)) {
			c.Named(l.instance.builtIn).Process(action)
		}
	case p != nil:
		l.process(c, routefile.Referred(s.Ref), p)
	case s.Ref != "":
		l.fail(s.node, option.Unknown("processor", s.Ref, slices.Collect(maps.Keys(l.Processors))))
	}
}

// callKeys are the keys that name a method of a Java bean.
type callKeys struct {
	Method string   `yaml:"method" doc:"The name of the bean's method. Sakia calls the runner's Go function named BEAN.METHOD, or BEAN if no method is given."`
	Class  string   `yaml:"beanType" doc:"The bean's Java class, as an alternative to ref. The class name without its package is used as the bean's name."`
	Tuning struct{} `inert:"scope cache validate"`
}

// function returns the name of the Go function that replaces the method.
func (k callKeys) function(ref string) string {
	return routefile.FunctionName(cmp.Or(ref, k.Class), k.Method)
}

// mustNotRun reports whether a custom Go function must be disabled, because the routes are being loaded for a shadow
// and the function is not listed in [Config.Pure].
func (l *loader) mustNotRun(name string) bool { return l.sandboxed && !slices.Contains(l.Pure, name) }

// process adds a step that runs a custom Go processor. The step is marked as having side effects, unless p is a
// redactor or is listed in [Config.Pure].
func (l *loader) process(c *dsl.Chain, name string, p route.Processor) *dsl.Chain {
	if _, redacts := p.(*redact.Redactor); redacts || slices.Contains(l.Pure, name) {
		return c.Process(p)
	}
	return c.Process(p).Impure(private.Key, name)
}

// hasGoReplacement reports whether the runner has a Go function that replaces a bean or one of its methods.
func (l *loader) hasGoReplacement(bean string) bool {
	names := slices.Concat(slices.Collect(maps.Keys(l.Processors)), slices.Collect(maps.Keys(l.Expressions)), slices.Collect(maps.Keys(l.Strategies)))
	return slices.ContainsFunc(names, func(name string) bool { return name == bean || strings.HasPrefix(name, bean+".") })
}

// function returns the Go function in all that replaces a bean's method. field is the name of the [Config] field that
// all comes from, for the error message.
func function[F any](l *loader, all map[string]F, field, ref string, k callKeys) (f F, err error) {
	name := k.function(ref)
	f, ok := all[name]
	if ok {
		return f, nil
	}
	if d := l.declaration(routefile.FunctionName(cmp.Or(ref, k.Class), "")); d != nil && d.built == nil {
		d.built = &bean{} // so that checkUnused does not report the bean again
	}
	if near := option.Nearest(name, slices.Collect(maps.Keys(all))); near != "" {
		return f, fmt.Errorf("the runner has no function %q; did you mean %q?", name, near)
	}
	instead := map[string]string{"Processors": "process, with a Go processor", "Expressions": "expr or simple"}[field]
	return f, fmt.Errorf("the bean %q is Java; use %s, or give your runner's %s a function of that name, which sakia migrate drafts", name, instead, field)
}

type beanStep struct {
	stepKeys
	Ref string `yaml:"ref,short" doc:"The name of the Java bean that the runner's Go function replaces."`
	callKeys
}

func (s *beanStep) addTo(l *loader, c *dsl.Chain) {
	if p, err := function(l, l.Processors, "Processors", s.Ref, s.callKeys); !l.fail(s.node, err) {
		l.process(c, s.function(s.Ref), p)
	}
}

// beanEndpoint adds a helper route that calls a bean, and returns the route's direct: URI. Going through a route lets a
// wire tap or a dead letter channel use a bean as its destination too.
func (l *loader) beanEndpoint(at *yaml.Node, u route.URI) (string, bool) {
	ref, k := cmp.Or(u.Path, take(&u, "beanName")), callKeys{Method: take(&u, "method")}
	p, err := function(l, l.Processors, "Processors", ref, k)
	for _, o := range u.Options {
		if o.Name != "scope" && o.Name != "cache" {
			err = fmt.Errorf("%s: %w", u, option.Unknown("option", o.Name, []string{"method"}))
		}
	}
	if l.fail(at, err) {
		return "", false
	}
	name := l.helperName("bean", "")
	l.add(l.process(dsl.From("direct:"+name).At(l.place(at)).ID(name).NoErrorHandler(), k.function(ref), p))
	return "direct:" + name, true
}

type method struct {
	languageKeys
	Ref string `yaml:"ref" doc:"The name of the Java bean that the runner's Go function replaces."`
	callKeys
}

func (m *method) compile(l *loader, source string) (route.Expression, error) {
	if name := m.function(cmp.Or(m.Ref, source)); l.mustNotRun(name) {
		return route.ExpressionFunc(func(_ context.Context, ex *route.Exchange) (any, error) {
			return nil, route.Internal(private.Key).Unseen(name, ex)
		}), nil
	}
	return function(l, l.Expressions, "Expressions", cmp.Or(m.Ref, source), m.callKeys)
}
