package yaml

import (
	"maps"
	"slices"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/option"
)

// A step is the keys of one pattern. It adds the pattern to a chain.
type step interface {
	addTo(l *loader, c *dsl.Chain)
	common() *stepKeys
}

type stepKeys struct {
	described
	Disabled bool `yaml:"disabled" doc:"Leave the step out."`

	node *yaml.Node // where the step is written
}

func (k *stepKeys) common() *stepKeys { return k }

// patterns returns a blank step for each name.
func patterns() map[string]step {
	return map[string]step{
		"choice": &choice{}, "filter": &filter{}, "log": &logStep{}, "process": &process{}, "redact": &redactStep{},
		"setBody": &setBody{}, "setHeader": &setHeader{}, "split": &split{}, "stop": &stop{},
		"to": &to{}, "toD": &toD{}, "transform": &transformStep{}, "wireTap": &wireTap{},
	}
}

// steps adds a list of steps to c, and returns c.
func (l *loader) steps(c *dsl.Chain, list *yaml.Node) *dsl.Chain {
	l.depth++
	defer func() { l.depth-- }()
	for _, item := range l.items(list) {
		pairs := []pair{{item, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: item.Line, Column: item.Column}}}
		if item.Kind != yaml.ScalarNode {
			pairs = l.pairs("a step", item)
		}
		if len(pairs) != 1 {
			l.failf(item, "a step is one pattern, as in - to: URI; indent the pattern's own keys further than its name")
			continue
		}
		name := option.CamelCase(pairs[0].key.Value)
		s, ok := patterns()[name]
		if !ok {
			l.fail(pairs[0].key, unknown("step", name, slices.Collect(maps.Keys(patterns()))))
			continue
		}
		s.common().node = pairs[0].key
		// After a mistake the step is still added if it can be, to find the mistakes within it.
		if l.decode(name, pairs[0].value, s); !s.common().Disabled {
			s.addTo(l, c.At(l.place(pairs[0].key)).Named(s.common().ID))
		}
	}
	return c
}

// send adds a step that has an endpoint, at the place of its URI.
func (l *loader) send(c *dsl.Chain, e endpointKeys, add func(uri string) *dsl.Chain) {
	if e.URI == nil {
		return
	}
	if uri, ok := l.uri(e); ok {
		c.At(l.place(e.URI))
		add(uri)
	}
}

type to struct {
	stepKeys
	endpointKeys
	Pattern string `yaml:"pattern" enum:"InOnly" doc:"Sends never wait for a reply."`
}

func (s *to) addTo(l *loader, c *dsl.Chain) { l.send(c, s.endpointKeys, c.To) }

type toD struct{ to }

func (s *toD) addTo(l *loader, c *dsl.Chain) { l.send(c, s.endpointKeys, c.ToD) }

type withExpression struct {
	stepKeys
	Expression *yaml.Node `yaml:"expression,expression required" doc:"The expression. A language's name may stand in its place."`
}

type setBody struct{ withExpression }

func (s *setBody) addTo(l *loader, c *dsl.Chain) { c.SetBody(l.expression(s.Expression)) }

type transformStep struct{ withExpression }

func (s *transformStep) addTo(l *loader, c *dsl.Chain) { c.Transform(l.expression(s.Expression)) }

type setHeader struct {
	withExpression
	Name string `yaml:"name,required" doc:"The header."`
}

func (s *setHeader) addTo(l *loader, c *dsl.Chain) {
	if e := l.expression(s.Expression); s.Name != "" {
		c.SetHeader(s.Name, e)
	}
}

type block struct {
	withExpression
	Steps *yaml.Node `yaml:"steps,required" doc:"The steps within."`
}

type filter struct{ block }

func (s *filter) addTo(l *loader, c *dsl.Chain) {
	c.If(l.predicate(s.Expression), l.steps(dsl.Steps(), s.Steps))
}

type split struct {
	block
	Streaming bool `yaml:"streaming" doc:"Makes no difference to the parts: the body is in memory either way."`
}

func (s *split) addTo(l *loader, c *dsl.Chain) {
	c.Split(l.expression(s.Expression), l.steps(dsl.Steps(), s.Steps))
}

type choice struct {
	stepKeys
	When      *yaml.Node `yaml:"when,required" doc:"The branches, each with a condition and steps."`
	Otherwise *yaml.Node `yaml:"otherwise" doc:"The steps for what matches no branch."`
}

type otherwise struct {
	stepKeys
	Steps *yaml.Node `yaml:"steps" doc:"The steps within."`
}

func (s *choice) addTo(l *loader, c *dsl.Chain) {
	var branches []*dsl.Chain
	for _, item := range l.items(s.When) {
		var when block
		if l.decode("when", item, &when); !when.Disabled {
			branches = append(branches, l.steps(dsl.When(l.predicate(when.Expression)), when.Steps))
		}
	}
	if s.Otherwise != nil {
		var last otherwise
		if l.decode("otherwise", s.Otherwise, &last); !last.Disabled {
			branches = append(branches, l.steps(dsl.Otherwise(), last.Steps))
		}
	}
	if len(branches) > 0 {
		c.Choice(branches...)
	}
}

type logStep struct {
	stepKeys
	Message string `yaml:"message,short required" doc:"A Simple template."`
	Level   string `yaml:"loggingLevel" enum:"TRACE,DEBUG,INFO,WARN,ERROR,OFF" default:"INFO" doc:"Level of the log line."`
}

func (s *logStep) addTo(_ *loader, c *dsl.Chain) { c.Log(s.Message, option.LogLevel(s.Level)) }

type stop struct{ stepKeys }

func (*stop) addTo(_ *loader, c *dsl.Chain) { c.Stop() }

type process struct {
	stepKeys
	Ref string `yaml:"ref,short required" doc:"Name of a Go processor that the runner was built with."`
}

func (s *process) addTo(l *loader, c *dsl.Chain) {
	if p := l.Processors[s.Ref]; p != nil {
		c.Process(p)
	} else if s.Ref != "" {
		l.fail(s.node, option.Unknown("processor", s.Ref, slices.Collect(maps.Keys(l.Processors))))
	}
}
