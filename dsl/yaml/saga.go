package yaml

import (
	"slices"
	"time"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
)

type saga struct {
	block
	Compensation *yaml.Node    `yaml:"compensation" of:"sagaAction" doc:"The endpoint that is called to undo the steps if the saga fails."`
	Completion   *yaml.Node    `yaml:"completion" of:"sagaAction" doc:"The endpoint that is called to confirm the steps when the saga completes."`
	Options      *yaml.Node    `yaml:"option" of:"[]sagaOption" doc:"Values that are evaluated before the steps and stored with the saga. The compensation and completion endpoints receive them as headers."`
	Timeout      time.Duration `yaml:"timeout" doc:"Compensate the saga if it has not ended within this time."`
	Propagation  string        `yaml:"propagation" enum:"REQUIRED,REQUIRES_NEW,MANDATORY,SUPPORTS,NOT_SUPPORTED,NEVER" default:"REQUIRED" doc:"Whether the steps join the saga that the message is already in, start a new saga, or run outside any saga. The values mean the same as in Camel."`
	Mode         string        `yaml:"completionMode" enum:"AUTO,MANUAL" default:"AUTO" doc:"How the saga ends. AUTO ends it with its steps. MANUAL keeps it open until one of its messages is sent to saga:complete or saga:compensate."`
	Service      *yaml.Node    `yaml:"sagaService" of:"text" doc:"A bean of one of Camel's saga service classes. Accepted for compatibility with Camel: sagas are always stored in the state layer."`
}

type sagaAction struct {
	URI        *yaml.Node `yaml:"uri,short required" of:"text" doc:"The URI of the endpoint to call."`
	Parameters *yaml.Node `yaml:"parameters" of:"values" doc:"The endpoint's options as a map, instead of or in addition to the options in the URI."`
}

type sagaOption struct {
	withExpression
	Key string `yaml:"key,required" doc:"The name of the header in which the compensation and completion endpoints receive the value."`
}

func (s *saga) addTo(l *loader, c *dsl.Chain) {
	if s.Service != nil {
		l.bean(s.Service, "a saga service")
	}
	o := processors.SagaOptions{
		Compensation: l.sagaAction("compensation", s.Compensation), Completion: l.sagaAction("completion", s.Completion),
		Options: map[string]route.Expression{}, Timeout: s.Timeout, Propagation: processors.Propagation(s.Propagation), Manual: s.Mode == "MANUAL",
	}
	for _, item := range l.items(s.Options) {
		var keys sagaOption
		if l.decode("option", item, &keys); o.Options[keys.Key] != nil {
			l.failf(item, "saga: the option %s is given twice", keys.Key)
		}
		o.Options[keys.Key] = l.expression(keys.Expression)
	}
	c.Saga(o, s.chain(l))
}

func (l *loader) sagaAction(what string, n *yaml.Node) (uri string) {
	var keys sagaAction
	if n != nil && l.decode(what, n, &keys) {
		uri, _ = l.uri(endpointKeys(keys))
	}
	return uri
}

// routeSteps adds a route's top-level steps. As in Camel, a top-level saga or transacted covers all of them, including
// the steps before it.
func (l *loader) routeSteps(c *dsl.Chain, items []*yaml.Node) *dsl.Chain {
	nameOf := func(item *yaml.Node) string {
		if len(item.Content) == 2 {
			return item.Content[0].Value
		}
		return item.Value
	}
	i := slices.IndexFunc(items, func(item *yaml.Node) bool {
		return nameOf(item) == "saga" || nameOf(item) == "transacted" && !l.hasStep("transacted")
	})
	if i < 0 {
		return l.steps(c, list(items))
	}
	p, _ := l.pattern(items[i])
	name, before, after := p.key.Value, items[:i], items[i+1:]
	s := patterns()[name]
	if l.decode(name, p.value, s); s.common().Disabled {
		return l.routeSteps(c, slices.Concat(before, after))
	} else if second := slices.IndexFunc(after, func(item *yaml.Node) bool { return nameOf(item) == "saga" }); second >= 0 && name == "saga" {
		l.failf(after[second], "a saga among a route's own steps covers the whole route, so there can be only one; put this one in the steps of the first")
	}
	steps := s.(interface{ within() **yaml.Node }).within()
	s.common().node, *steps = p.key, list(slices.Concat(before, l.items(*steps), after))
	s.addTo(l, c.At(l.place(p.key)).Named(s.common().ID))
	return c
}

type transacted struct {
	block
	Policy *yaml.Node `yaml:"ref,short" of:"text" doc:"A SpringTransactionPolicy bean. Its propagation must be PROPAGATION_REQUIRED, which is the only one supported."`
}

func (s *transacted) addTo(l *loader, c *dsl.Chain) {
	if s.Policy != nil && s.Policy.Value != "PROPAGATION_REQUIRED" {
		l.bean(s.Policy, aPolicy)
	}
	defer func(outer bool) { l.transacted = outer }(l.transacted)
	l.transacted = true
	c.Transacted(s.chain(l))
}
