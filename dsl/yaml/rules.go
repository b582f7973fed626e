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
	When *yaml.Node `yaml:"onWhen" of:"expression" doc:"Run the steps only for the messages that match this condition."`
}

type interceptFromKeys struct {
	interceptKeys
	URI string `yaml:"uri" doc:"Intercept only the endpoints that match this pattern: an exact URI, a prefix followed by *, or a regular expression."`
}

type interceptSendKeys struct {
	interceptFromKeys
	Skip  bool   `yaml:"skipSendToOriginalEndpoint" doc:"Skip the send to the intercepted endpoint."`
	After string `yaml:"afterUri" doc:"An endpoint to which the message is sent after the intercepted send."`
}

type completionKeys struct {
	interceptKeys
	SuccessOnly bool     `yaml:"onCompleteOnly" doc:"Run the steps only if the message succeeded. A failure that was handled counts as a success."`
	FailureOnly bool     `yaml:"onFailureOnly" doc:"Run the steps only if the message failed."`
	Original    bool     `yaml:"useOriginalMessage" doc:"Run the steps on the message as it was when it entered the route."`
	Mode        string   `yaml:"mode" enum:"AfterConsumer,BeforeConsumer" doc:"With BeforeConsumer, the steps run on the exchange itself, so a caller sees their changes in the reply. With AfterConsumer, the default, it does not."`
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

// ownRules applies to c the rules, such as onException, that are listed among a route's steps. It returns the remaining
// steps.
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

// A ruleSet holds the rules that several routes share. The onCompletion rules are kept apart from the others, because a
// route's own onCompletion replaces them.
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

// A configuration is a routeConfiguration: its ID and its rules.
type configuration struct {
	id    string
	rules ruleSet
}

type configurationKeys struct {
	described
	Precondition  string     `yaml:"precondition" doc:"A Simple condition on placeholders, evaluated at load time. If it is false, the route configuration is ignored."`
	ErrorHandler  *yaml.Node `yaml:"errorHandler" of:"errorHandler" doc:"The error handler for the routes that use this configuration."`
	OnException   *yaml.Node `yaml:"onException" of:"[]onException" doc:"The onException clauses for the routes that use this configuration."`
	OnCompletion  *yaml.Node `yaml:"onCompletion" of:"[]onCompletion" doc:"The onCompletion rules for the routes that use this configuration."`
	Intercept     *yaml.Node `yaml:"intercept" of:"[]intercept" doc:"The interceptors that run before every step of the routes that use this configuration."`
	InterceptFrom *yaml.Node `yaml:"interceptFrom" of:"[]interceptFrom" doc:"The interceptors that run when a message enters a route that uses this configuration."`
	InterceptSend *yaml.Node `yaml:"interceptSendToEndpoint" of:"[]interceptSendToEndpoint" doc:"The interceptors that run before each send in the routes that use this configuration."`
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
			if inner := l.member(item, ruleNames[i]); inner != nil { // an entry may repeat the rule's name as its key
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

// configured returns the rules of the route configurations whose IDs match patterns. With no patterns, it returns the
// rules of the configurations that have no ID.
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
