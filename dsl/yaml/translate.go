package yaml

import (
	"cmp"
	"context"
	"errors"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/written"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
)

// evaluate is a step that has only an expression.
type evaluate struct {
	stepKeys
	withExpression
	add   func(*dsl.Chain, route.Expression) *dsl.Chain
	value route.Expression // set by addTo
}

func (s *evaluate) addTo(l *loader, c *dsl.Chain) {
	s.value = l.expression(s.Expression)
	s.add(c, s.value)
}

type validate struct {
	stepKeys
	withExpression
}

func (s *validate) addTo(l *loader, c *dsl.Chain) {
	cond := l.expression(s.Expression)
	if text := l.withPlaceholder(s.Expression); text != "" {
		if compiled, err := route.Condition(cond); err == nil { // otherwise the builder reports the error
			cond = written.As(compiled, text) // errors quote the unresolved text, because a placeholder's value may be a secret
		}
	}
	c.Validate(cond)
}

// withPlaceholder returns the last scalar within n that contains a placeholder, or "".
func (l *loader) withPlaceholder(n *yaml.Node) (text string) {
	if n == nil {
		return ""
	} else if n = l.visit(n); strings.Contains(n.Value, "{{") {
		return n.Value
	}
	l.depth++
	defer func() { l.depth-- }()
	for _, child := range n.Content {
		text = cmp.Or(l.withPlaceholder(child), text)
	}
	return text
}

type setter func(*dsl.Chain, string, route.Expression) *dsl.Chain

type set struct {
	stepKeys
	withExpression
	Name string `yaml:"name,required" doc:"The name of the header, property or variable to set."`
	set  setter
}

func (s *set) addTo(l *loader, c *dsl.Chain) {
	if e := l.expression(s.Expression); s.Name != "" {
		s.set(c, s.Name, e)
	}
}

func (l *loader) setEach(c *dsl.Chain, what string, list *yaml.Node, to setter) {
	each := dsl.Steps()
	for _, item := range l.items(list) {
		s := set{set: to}
		l.decode(what, item, &s)
		s.addTo(l, each.At(l.place(item)))
	}
	c.Pipeline(each)
}

type setHeaders struct {
	stepKeys
	Headers *yaml.Node `yaml:"headers,required" of:"[]setHeader" doc:"The headers to set, each with a name and an expression."`
}

func (s *setHeaders) addTo(l *loader, c *dsl.Chain) {
	l.setEach(c, "setHeaders", s.Headers, (*dsl.Chain).SetHeader)
}

type setVariables struct {
	stepKeys
	Variables *yaml.Node `yaml:"variables,required" of:"[]setVariable" doc:"The variables to set, each with a name and an expression."`
}

func (s *setVariables) addTo(l *loader, c *dsl.Chain) {
	l.setEach(c, "setVariables", s.Variables, (*dsl.Chain).SetVariable)
}

type remove struct {
	stepKeys
	Name string `yaml:"name,short required" doc:"The name of the header, property or variable to remove."`
	set  setter
}

func (s *remove) addTo(_ *loader, c *dsl.Chain) {
	if s.Name != "" {
		s.set(c, s.Name, lang.Constant(nil))
	}
}

type removeAll struct {
	stepKeys
	Pattern string `yaml:"pattern,short required" doc:"The names to remove: an exact name, a prefix followed by *, or a regular expression."`
	Except  string `yaml:"excludePattern" doc:"The names to keep even if they match pattern: an exact name, a prefix followed by *, or a regular expression."`
	add     func(*dsl.Chain, string, ...string) *dsl.Chain
}

func (s *removeAll) addTo(_ *loader, c *dsl.Chain) { s.add(c, s.Pattern, s.Except) }

type setExchangePattern struct {
	stepKeys
	Pattern string `yaml:"pattern,short required" enum:"InOnly,InOut" doc:"The exchange pattern for later sends. With InOut, a send to seda:, RabbitMQ or JMS waits for the reply."`
}

func (s *setExchangePattern) addTo(_ *loader, c *dsl.Chain) {
	c.SetProperty(route.PatternProperty, lang.Constant(s.Pattern))
}

type convertBody struct {
	stepKeys
	Type    string   `yaml:"type,short required" doc:"The Java type to convert to, such as String or Integer."`
	Charset string   `yaml:"charset" doc:"The charset in which the body is decoded when type is String, or encoded when type is byte[]."`
	Tuning  struct{} `inert:"mandatory=true"`
}

func (s *convertBody) addTo(_ *loader, c *dsl.Chain) {
	c.ConvertBodyTo(cmp.Or(s.Type, "String"), s.Charset)
}

type convertNamed struct {
	stepKeys
	Name      string `yaml:"name,required" doc:"The name of the header or variable to convert."`
	Type      string `yaml:"type,required" doc:"The Java type to convert to, such as String or Integer."`
	To        string `yaml:"toName" doc:"The name of the header or variable in which to store the result. By default the original value is replaced."`
	Mandatory bool   `yaml:"mandatory" default:"true" doc:"Fail the message if the header or variable has no value."`
	get       func(string) route.Expression
	set       setter
}

func (s *convertNamed) addTo(l *loader, c *dsl.Chain) {
	value := s.get(s.Name)
	converted, err := lang.As(value, cmp.Or(s.Type, "String"))
	if l.fail(s.node, err) || s.Name == "" {
		return
	}
	s.set(c, cmp.Or(s.To, s.Name), route.ExpressionFunc(func(ctx context.Context, ex *route.Exchange) (any, error) {
		v, err := converted.Evaluate(ctx, ex)
		if v == nil && err == nil && s.Mandatory {
			err = route.Permanent(errors.New("there is no value to convert"))
		}
		return v, err
	}))
}

type claimCheck struct {
	stepKeys
	withStrategy
	Operation string `yaml:"operation,required" enum:"Set,Get,GetAndRemove,Push,Pop" doc:"Set saves the message under key, Get restores it, and GetAndRemove restores it and deletes the saved copy. Push and Pop use a stack instead of a key."`
	Key       string `yaml:"key" doc:"The key under which the message is saved, as a Simple template. Set, Get and GetAndRemove need it."`
	Filter    string `yaml:"filter" doc:"The parts of the saved message to restore, such as body,header:id. By default the body and all headers are restored."`
}

func (s *claimCheck) addTo(l *loader, c *dsl.Chain) {
	o := processors.ClaimCheck{Operation: processors.Claim(cmp.Or(s.Operation, "Push")), Filter: s.Filter, Strategy: l.strategy(s.Strategy)}
	if key, err := lang.Simple(s.Key); !l.fail(s.node, err) && s.Key != "" {
		o.Key = key
	}
	c.ClaimCheck(o)
}

type logStep struct {
	stepKeys
	Message string   `yaml:"message,short required" doc:"The text to log, as a Simple template."`
	Level   string   `yaml:"loggingLevel" enum:"TRACE,DEBUG,INFO,WARN,ERROR,OFF" default:"INFO" doc:"The level at which the text is logged."`
	Tuning  struct{} `inert:"logName marker"`
}

func (s *logStep) addTo(_ *loader, c *dsl.Chain) { c.Log(s.Message, option.LogLevel(s.Level)) }
