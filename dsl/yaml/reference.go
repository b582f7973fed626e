package yaml

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/route"
)

// Topic describes a name that route files can have, from the definition that [Load] checks it against.
type Topic struct {
	Name string `json:"name"`
	// Kind is pattern, language, format, component, or section for any other part of a file.
	Kind    string             `json:"kind"`
	Summary string             `json:"summary,omitempty"`
	Options []route.OptionInfo `json:"options"`

	keys reflect.Type
}

// entryNames may stand at the top of a file.
var entryNames = append(strings.Fields("route from beans routeTemplate templatedRoute routeConfiguration rest restConfiguration tap governance"), ruleNames...)

// sections has the keys of what is neither a step, a language nor a format.
var sections = map[string]reflect.Type{
	"route": reflect.TypeFor[routeKeys](), "from": reflect.TypeFor[fromKeys](), "beans.bean": reflect.TypeFor[beanKeys](),
	"routeTemplate": reflect.TypeFor[templateKeys](), "parameter": reflect.TypeFor[parameterKeys](), "templatedRoute": reflect.TypeFor[templatedRouteKeys](),
	"routeConfiguration": reflect.TypeFor[configurationKeys](), "tap": reflect.TypeFor[tapFileKeys](), "governance": reflect.TypeFor[governanceKeys](),
	"rest": reflect.TypeFor[rest](), "operation": reflect.TypeFor[operation](), "restConfiguration": reflect.TypeFor[restConfiguration](),
	"rest.param": reflect.TypeFor[paramKeys](), "rest.openApi": reflect.TypeFor[openAPIKeys](),
	"vocabularyFile": reflect.TypeFor[redact.Vocabulary](),

	"errorHandler": reflect.TypeFor[errorHandlerKeys](), "deadLetterChannel": reflect.TypeFor[deadLetterKeys](), "noErrorHandler": reflect.TypeFor[described](),
	"defaultErrorHandler": reflect.TypeFor[defaultHandlerKeys](), "redeliveryPolicy": reflect.TypeFor[redeliveryKeys](),
	"onException": reflect.TypeFor[onExceptionKeys](), "onCompletion": reflect.TypeFor[completionKeys](), "intercept": reflect.TypeFor[interceptKeys](),
	"interceptFrom": reflect.TypeFor[interceptFromKeys](), "interceptSendToEndpoint": reflect.TypeFor[interceptSendKeys](),

	"when": reflect.TypeFor[whenKeys](), "otherwise": reflect.TypeFor[block](), "doCatch": reflect.TypeFor[catchKeys](), "doFinally": reflect.TypeFor[block](),
	"onFallback": reflect.TypeFor[block](), "resilience4jConfiguration": reflect.TypeFor[breakerKeys](), "summary": reflect.TypeFor[summaryKeys](),
	"change": reflect.TypeFor[changeKeys](), "sagaAction": reflect.TypeFor[sagaAction](), "sagaOption": reflect.TypeFor[sagaOption](),
	"batchConfig": reflect.TypeFor[batchKeys](), "streamConfig": reflect.TypeFor[streamKeys](),
	"roundRobinLoadBalancer": reflect.TypeFor[described](), "randomLoadBalancer": reflect.TypeFor[described](), "topicLoadBalancer": reflect.TypeFor[described](),
	"weightedLoadBalancer": reflect.TypeFor[weightedKeys](), "stickyLoadBalancer": reflect.TypeFor[stickyKeys](), "failoverLoadBalancer": reflect.TypeFor[failoverKeys](),
}

// common are the keys of every step, which are listed last.
var common = option.Names(option.Fields(reflect.TypeFor[stepKeys](), "yaml"))

// Reference returns every topic, by kind and name. A component and a pattern may share a name.
func Reference(components []route.Component) []Topic {
	return Config{Components: components}.Reference()
}

// Reference is the function of that name for the Components and the Steps.
func (c Config) Reference() (all []Topic) {
	summaries := maps.Clone(summaries)
	for _, s := range c.Steps {
		summaries[s.name] = cmp.Or(summaries[s.name], s.summary)
	}
	add := func(name, kind string, keys reflect.Type) {
		options := option.Describe(option.Fields(keys, "yaml"))
		slices.SortStableFunc(options, func(a, b route.OptionInfo) int { return slices.Index(common, a.Name) - slices.Index(common, b.Name) })
		all = append(all, Topic{name, kind, summaries[name], options, keys})
	}
	for name, s := range c.patterns() {
		add(name, "pattern", reflect.TypeOf(s).Elem())
	}
	for name, l := range languages() {
		add(name, "language", reflect.TypeOf(l).Elem())
	}
	for name, f := range formats() {
		add(name, "format", reflect.TypeOf(f).Elem())
	}
	for name, keys := range sections {
		add(name, "section", keys)
	}
	byScheme := map[string]Topic{} // a later one replaces an earlier one, as in an engine
	for _, c := range c.Components {
		for _, scheme := range c.Schemes() {
			byScheme[scheme] = Topic{Name: scheme, Kind: "component", Summary: c.String(), Options: c.Options()}
		}
	}
	order := func(t Topic) int { return strings.Index("pattern component language format section", t.Kind) }
	all = slices.AppendSeq(all, maps.Values(byScheme))
	slices.SortFunc(all, func(a, b Topic) int { return cmp.Or(order(a)-order(b), strings.Compare(a.Name, b.Name)) })
	return all
}

var summaries = map[string]string{
	"acknowledge":        "Sends each HL7, EDIFACT or X12 message through its steps, and makes the answer that accepts or rejects it.",
	"aggregate":          "Gathers the messages of one key, and sends their result through its steps.",
	"anomaly":            "Raises an alert when a stream is not as usual.",
	"bean":               "Calls the Go processor that the runner has in the place of a Java bean's method.",
	"transacted":         "Commits the sql: statements of its steps together, or not at all.",
	"choice":             "Runs the first branch that matches.",
	"circuitBreaker":     "Stops calling steps that keep failing, and takes a fallback.",
	"claimCheck":         "Puts the message aside, or gets it back.",
	"convertBodyTo":      "Converts the body to a Java type or another encoding.",
	"convertHeaderTo":    "Converts a header to a Java type.",
	"convertVariableTo":  "Converts a variable to a Java type.",
	"deadline":           "Raises an alert when a message's counterpart does not come in time.",
	"delay":              "Makes each message wait.",
	"detour":             "Runs steps only while a switch is on.",
	"doTry":              "Runs steps, and catches their errors.",
	"dynamicRouter":      "Asks an expression for the next endpoint, until it gives none.",
	"edit":               "Sets, adds and removes fields and segments of HL7, EDIFACT or X12.",
	"encrypt":            "Encrypts the message to a partner's age key.",
	"enrich":             "Calls an endpoint, and combines its reply with the message.",
	"filter":             "Runs steps for the messages that match. All go on afterwards.",
	"idempotentConsumer": "Keeps a message whose key has been seen out of its steps.",
	"kamelet":            "Calls a Kamelet or a route template.",
	"loadBalance":        "Sends each message to one of its steps.",
	"log":                "Writes a line to the log.",
	"loop":               "Runs steps a number of times, or while a condition holds.",
	"marshal":            "Writes the body in a format.",
	"multicast":          "Sends a copy through each of its steps.",
	"pipeline":           "Makes steps one step.",
	"poll":               "Replaces the message with one taken from an endpoint.",
	"pollEnrich":         "Takes a message from an endpoint, and combines it with this one.",
	"process":            "Calls a Go processor of the runner's.",
	"recipientList":      "Sends a copy to each endpoint that an expression gives.",
	"redact":             "Takes personal data out of the body, the headers and the key. A policy file has the same keys.",
	"removeHeader":       "Removes a header.",
	"removeHeaders":      "Removes the headers that match a pattern.",
	"removeProperties":   "Removes the properties that match a pattern.",
	"removeProperty":     "Removes a property.",
	"removeVariable":     "Removes a variable.",
	"resequence":         "Puts messages in the order of an expression.",
	"rollback":           "Fails the message.",
	"routingSlip":        "Sends the message through a list of endpoints in turn.",
	"saga":               "Undoes its steps, and those that have joined it, if they fail.",
	"sample":             "Lets one message through in each period, or one of so many.",
	"setBody":            "Replaces the body.",
	"setExchangePattern": "Says whether a sender expects a reply.",
	"setHeader":          "Sets a header.",
	"setHeaders":         "Sets several headers.",
	"setProperty":        "Sets a property, which never leaves the process.",
	"setVariable":        "Sets a variable, which never leaves the process.",
	"setVariables":       "Sets several variables.",
	"sort":               "Sorts a list into the body.",
	"split":              "Sends each part of a message through its steps.",
	"step":               "Gives steps a name.",
	"stop":               "Ends the routing without an error.",
	"threads":            "Lets several messages into its steps at once.",
	"throttle":           "Limits how many messages pass in a period.",
	"throwException":     "Fails the message with an error of a Java class.",
	"to":                 "Sends to an endpoint, and goes on once the message is safe there.",
	"toD":                "Sends to an endpoint whose name comes from the message.",
	"transform":          "Replaces the body.",
	"unmarshal":          "Reads the body in a format.",
	"validate":           "Fails a message that does not match.",
	"wireTap":            "Sends a copy to an observer, while the original goes on.",

	"tap":            "A file that taps a channel which other programs own.",
	"vocabularyFile": "A file that tells redaction what the fields of one kind of document hold.",
	"governance":     "What sakia check requires of the taps.",
}
