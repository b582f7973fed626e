package yaml

import (
	"maps"
	"slices"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/internal/option"
)

// A step is the keys of one pattern. It adds the pattern to a chain.
type step interface {
	addTo(l *loader, c *dsl.Chain)
	common() *stepKeys
}

type described struct {
	ID          string `yaml:"id" doc:"A name for logs and dead letters."`
	Description string `yaml:"description,blank" doc:"A note for readers."`
	Note        string `yaml:"note,blank" doc:"A note for readers."`
}

type stepKeys struct {
	described
	Disabled bool `yaml:"disabled" doc:"Leave the step out."`

	node    *yaml.Node // where the step is written
	decoded bool       // without a mistake
}

func (k *stepKeys) common() *stepKeys { return k }

type withExpression struct {
	Expression *yaml.Node `yaml:"expression,expression required" of:"expression" doc:"The expression. A language's name may stand in its place."`
}

// A block has steps within it. As in Camel, one that is written without takes those that follow it.
type block struct {
	stepKeys
	Steps *yaml.Node `yaml:"steps" of:"steps" doc:"The steps within."`
}

func (b *block) within() **yaml.Node { return &b.Steps }

func (b *block) chain(l *loader) *dsl.Chain { return l.steps(dsl.Steps().At(l.place(b.node)), b.Steps) }

// patterns returns a blank step for each name.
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
		// After a mistake the step is still added if it can be, to find the mistakes within it.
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

// without returns a list of steps without those of a name, and the keys of those. Camel lets some
// parts of a pattern stand among its steps.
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
