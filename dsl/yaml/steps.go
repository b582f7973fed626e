package yaml

import (
	"maps"
	"slices"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/internal/option"
)

// A step holds the decoded keys of one step in a route file, and adds that step to a chain.
type step interface {
	addTo(l *loader, c *dsl.Chain)
	common() *stepKeys
}

type described struct {
	ID          string `yaml:"id" doc:"The ID of this step, route or other element. Logs and dead letters identify a step or a route by its ID."`
	Description string `yaml:"description,blank" doc:"A note for readers of the file. Sakia ignores it."`
	Note        string `yaml:"note,blank" doc:"A note for readers of the file. Sakia ignores it."`
}

type stepKeys struct {
	described
	Disabled bool `yaml:"disabled" doc:"Ignore this step, as if it were not in the file."`

	node    *yaml.Node // where the step is written
	decoded bool       // true if the keys were decoded without an error
}

func (k *stepKeys) common() *stepKeys { return k }

type withExpression struct {
	Expression *yaml.Node `yaml:"expression,expression required" of:"expression" doc:"The expression that the step evaluates. You can also write a language key, such as simple or expr, directly in the step."`
}

// A block is a step that contains nested steps. As in Camel, a block without a steps key contains all the steps that
// follow it.
type block struct {
	stepKeys
	Steps *yaml.Node `yaml:"steps" of:"steps" doc:"The nested steps."`
}

func (b *block) within() **yaml.Node { return &b.Steps }

func (b *block) chain(l *loader) *dsl.Chain { return l.steps(dsl.Steps().At(l.place(b.node)), b.Steps) }

// patterns returns a new, empty value of each built-in step, by name.
func patterns() map[string]step {
	return map[string]step{
		"acknowledge": &acknowledge{}, "edit": &edit{}, "aggregate": &aggregate{}, "anomaly": &anomaly{}, "deadline": &deadline{}, "encrypt": &encryptStep{},
		"bean": &beanStep{}, "transacted": &transacted{},
		"choice": &choice{}, "circuitBreaker": &circuitBreaker{}, "claimCheck": &claimCheck{},
		"convertBodyTo": &convertBody{}, "convertHeaderTo": &convertNamed{set: (*dsl.Chain).SetHeader, get: lang.Header},
		"convertVariableTo": &convertNamed{set: (*dsl.Chain).SetVariable, get: lang.Variable},
		"delay":             &delay{}, "detour": &detour{}, "doTry": &doTry{}, "enrich": &enrich{}, "filter": &filter{},
		"dynamicRouter": &slip{add: (*dsl.Chain).DynamicRouter}, "routingSlip": &slip{add: (*dsl.Chain).RoutingSlip},
		"idempotentConsumer": &idempotentConsumer{}, "kamelet": &kameletStep{}, "loadBalance": &loadBalance{}, "log": &logStep{},
		"loop": &loop{}, "marshal": &marshal{add: (*dsl.Chain).Marshal}, "unmarshal": &marshal{add: (*dsl.Chain).Unmarshal},
		"multicast": &multicast{}, "pipeline": &pipeline{}, "poll": &poll{}, "pollEnrich": &pollEnrich{}, "process": &process{},
		"recipientList": &recipientList{}, "redact": &redactStep{}, "resequence": &resequence{}, "rollback": &rollback{},
		"removeHeader": &remove{set: (*dsl.Chain).SetHeader}, "removeHeaders": &removeAll{add: (*dsl.Chain).RemoveHeaders},
		"removeProperty": &remove{set: (*dsl.Chain).SetProperty}, "removeProperties": &removeAll{add: (*dsl.Chain).RemoveProperties},
		"removeVariable": &remove{set: (*dsl.Chain).SetVariable}, "saga": &saga{}, "sample": &sample{}, "setExchangePattern": &setExchangePattern{},
		"setBody": &evaluate{add: (*dsl.Chain).SetBody}, "transform": &evaluate{add: (*dsl.Chain).Transform},
		"sort": &evaluate{add: (*dsl.Chain).Sort}, "validate": &validate{},
		"setHeader": &set{set: (*dsl.Chain).SetHeader}, "setProperty": &set{set: (*dsl.Chain).SetProperty}, "setVariable": &set{set: (*dsl.Chain).SetVariable},
		"setHeaders": &setHeaders{}, "setVariables": &setVariables{}, "split": &split{}, "step": &namedStep{}, "stop": &stop{},
		"threads": &threads{}, "throttle": &throttle{}, "throwException": &throwException{}, "to": &to{}, "toD": &toD{}, "wireTap": &wireTap{},
	}
}

// pattern returns the name of a step and its keys.
func (l *loader) pattern(item *yaml.Node) (p pair, ok bool) {
	if item.Kind == yaml.ScalarNode {
		return pair{item, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: item.Line, Column: item.Column}}, true
	}
	pairs := l.pairs("a step", item)
	if len(pairs) != 1 {
		l.failf(item, "a step is one pattern, as in - to: URI; indent the pattern's own keys further than its name")
		return p, false
	}
	return pairs[0], true
}

func list(items []*yaml.Node) *yaml.Node { return &yaml.Node{Kind: yaml.SequenceNode, Content: items} }

// steps adds a list of steps to c, and returns c.
func (l *loader) steps(c *dsl.Chain, n *yaml.Node) *dsl.Chain {
	l.depth++
	defer func() { l.depth-- }()
	var statement *string
	for items := l.items(n); len(items) > 0 && l.budget >= 0; {
		p, ok := l.pattern(items[0])
		if items = items[1:]; !ok {
			continue
		}
		name := option.CamelCase(p.key.Value)
		s, ok := l.patterns()[name]
		if !ok {
			l.fail(p.key, unknown("step", name, slices.Collect(maps.Keys(l.patterns()))))
			continue
		}
		s.common().node = p.key
		// The step is added even after an error, if possible, so that errors in its nested steps are reported too.
		s.common().decoded = l.decode(name, p.value, s)
		if b, isBlock := s.(interface{ within() **yaml.Node }); isBlock && *b.within() == nil && !s.common().Disabled {
			if len(items) == 0 && s.common().decoded && name != "threads" && name != "transacted" {
				l.failf(p.key, "%s: steps is missing", name)
			}
			*b.within(), items = list(items), nil
		}
		if !s.common().Disabled {
			l.statement = statement
			s.addTo(l, c.At(l.place(p.key)).Named(s.common().ID))
			statement, l.statement = statementAfter(name, s, statement), nil
		}
	}
	return c
}

// without removes the steps with the given name from a list. It returns the remaining steps, and the keys of each
// removed step. Camel allows some clauses, such as doCatch, to be listed among the steps of their pattern.
func (l *loader) without(n *yaml.Node, name string) (rest *yaml.Node, found []*yaml.Node) {
	rest = list(nil)
	for _, item := range l.items(n) {
		if keys := l.member(item, name); keys != nil && len(item.Content) == 2 {
			found = append(found, keys)
		} else {
			rest.Content = append(rest.Content, item)
		}
	}
	return rest, found
}
