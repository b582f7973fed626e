package yaml

import (
	"slices"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/processors"
)

var ruleNames = []string{"errorHandler", "onException", "onCompletion", "intercept", "interceptFrom", "interceptSendToEndpoint"}

type interceptKeys struct {
	block
	When *yaml.Node `yaml:"onWhen" of:"expression" doc:"Only for the messages that match."`
}

type interceptFromKeys struct {
	interceptKeys
	URI string `yaml:"uri" doc:"Only for the endpoints that match: one, a prefix with a * after it, or a regular expression."`
}

type interceptSendKeys struct {
	interceptFromKeys
	Skip  bool   `yaml:"skipSendToOriginalEndpoint" doc:"Leave the send itself out."`
	After string `yaml:"afterUri" doc:"An endpoint that follows the send."`
}

type completionKeys struct {
	interceptKeys
	SuccessOnly bool     `yaml:"onCompleteOnly" doc:"Not after a failure."`
	FailureOnly bool     `yaml:"onFailureOnly" doc:"Only after a failure."`
	Original    bool     `yaml:"useOriginalMessage" doc:"Take the message as it came in."`
	Mode        string   `yaml:"mode" enum:"AfterConsumer,BeforeConsumer" doc:"Under BeforeConsumer a caller sees what the steps do."`
	Tuning      struct{} `inert:"parallelProcessing"`
}

// rule adds one of the [ruleNames] to c.
func (l *loader) rule(c *dsl.Chain, name string, n *yaml.Node) {
	var k interceptSendKeys
	intercept := func(keys any, add func(dsl.Interception) *dsl.Chain) {
		if k.node = n; l.decode(name, n, keys) && !k.Disabled {
			add(dsl.Interception{Steps: k.chain(l), When: l.optional(k.When), URI: k.URI, Skip: k.Skip, After: k.After})
		}
	}
	switch c.At(l.place(n)); name {
	case "errorHandler":
		l.errorHandler(c, n)
	case "onException":
		l.onException(c, n)
	case "intercept":
		intercept(&k.interceptKeys, c.Intercept)
	case "interceptFrom":
		intercept(&k.interceptFromKeys, c.InterceptFrom)
	case "interceptSendToEndpoint":
		intercept(&k, c.InterceptSendToEndpoint)
	case "onCompletion":
		var k completionKeys
		if k.node = n; l.decode(name, n, &k) && !k.Disabled {
			c.OnCompletion(processors.Completion{
				SuccessOnly: k.SuccessOnly, FailureOnly: k.FailureOnly, When: l.optional(k.When),
				Restore: failureKeys{OriginalMessage: k.Original}.restore(), InPlace: k.Mode == "BeforeConsumer",
			}, k.chain(l))
		}
	}
}

// ownRules gives a route the rules that stand among its steps, and returns the other steps.
func (l *loader) ownRules(c *dsl.Chain, items []*yaml.Node) []*yaml.Node {
	return slices.DeleteFunc(items, func(item *yaml.Node) bool {
		if item.Kind != yaml.MappingNode || len(item.Content) != 2 {
			return false
		}
		name := option.CamelCase(item.Content[0].Value)
		if !slices.Contains(ruleNames[1:], name) || l.patterns()[name] != nil {
			return false
		}
		l.rule(c, name, l.visit(item.Content[1]))
		l.completes = l.completes || name == "onCompletion"
		return true
	})
}

// A ruleSet is what several routes share.
type ruleSet struct {
	completions, others *dsl.Chain
	basis               *basis
}

func newRuleSet() ruleSet { return ruleSet{dsl.Rules(), dsl.Rules(), &basis{}} }

func (r ruleSet) chainFor(name string) *dsl.Chain {
	if name == "onCompletion" {
		return r.completions
	}
	return r.others
}

// A configuration is the rules of a routeConfiguration.
type configuration struct {
	id    string
	rules ruleSet
}

type configurationKeys struct {
	described
	Precondition  string     `yaml:"precondition" doc:"A predicate on placeholders. If it is false, this is left out."`
	ErrorHandler  *yaml.Node `yaml:"errorHandler" of:"errorHandler" doc:"As at the top of a file."`
	OnException   *yaml.Node `yaml:"onException" of:"[]onException" doc:"A list of those."`
	OnCompletion  *yaml.Node `yaml:"onCompletion" of:"[]onCompletion" doc:"A list of those."`
	Intercept     *yaml.Node `yaml:"intercept" of:"[]intercept" doc:"A list of those."`
	InterceptFrom *yaml.Node `yaml:"interceptFrom" of:"[]interceptFrom" doc:"A list of those."`
	InterceptSend *yaml.Node `yaml:"interceptSendToEndpoint" of:"[]interceptSendToEndpoint" doc:"A list of those."`
}

func (l *loader) defineConfiguration(n *yaml.Node) {
	var k configurationKeys
	if l.decode("routeConfiguration", n, &k); !l.applies(n, k.Precondition) {
		return
	}
	rules := newRuleSet()
	rules.basis = l.basis
	for i, list := range []*yaml.Node{k.ErrorHandler, k.OnException, k.OnCompletion, k.Intercept, k.InterceptFrom, k.InterceptSend} {
		for _, item := range l.items(list) {
			if inner := l.member(item, ruleNames[i]); inner != nil { // each repeats its name
				item = inner
			}
			l.rule(rules.chainFor(ruleNames[i]), ruleNames[i], item)
		}
	}
	l.configurations = append(l.configurations, configuration{k.ID, rules})
}

func (l *loader) applies(at *yaml.Node, precondition string) bool {
	if precondition == "" {
		return true
	}
	cond, err := lang.Simple(precondition)
	return !l.fail(at, err) && l.holds(at, cond)
}

// configured returns the configurations that a route names, or else those that have no ID.
func (l *loader) configured(at *yaml.Node, patterns []string) (all []ruleSet) {
	for _, config := range l.configurations {
		if routefile.Configures(config.id, patterns) {
			all = append(all, config.rules)
		}
	}
	for _, pattern := range patterns {
		if !slices.ContainsFunc(l.configurations, func(config configuration) bool { return java.Pattern(pattern)(config.id) }) {
			l.failf(at, "no routeConfiguration has the ID %s", pattern)
		}
	}
	return all
}
