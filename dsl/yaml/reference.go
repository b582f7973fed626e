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

// Topic describes a step, language, format, component or other element of a route file. It is derived from the same
// definition that [Load] validates files against.
type Topic struct {
	Name string `json:"name"`
	// Kind is pattern (a step), language, format, component, or section (any other part of a file).
	Kind    string             `json:"kind"`
	Summary string             `json:"summary,omitempty"`
	Options []route.OptionInfo `json:"options"`

	keys reflect.Type
}

// entryNames are the keys that are allowed at the top level of a file.
var entryNames = append(strings.Fields("route from beans routeTemplate templatedRoute routeConfiguration rest restConfiguration tap governance"), ruleNames...)

// sections maps each element that is not a step, a language or a format to the struct that declares its keys.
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

// common are the keys that every step has. The reference lists them last.
var common = option.Names(option.Fields(reflect.TypeFor[stepKeys](), "yaml"))

// Reference returns every topic, sorted by kind and name. A component and a pattern may share a name.
func Reference(components []route.Component) []Topic {
	return Config{Components: components}.Reference()
}

// Reference is like the package-level [Reference], for c.Components. It also covers the custom steps in c.Steps.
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
	byScheme := map[string]Topic{} // the last component for a scheme wins, as in an engine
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
	"acknowledge":        "Runs steps for each HL7, EDIFACT or X12 message in the body, and builds the acknowledgement that accepts or rejects it.",
	"aggregate":          "Combines the messages that share a correlation key, and sends the combined message through its steps.",
	"anomaly":            "Raises an alert when a stream deviates from its usual behaviour.",
	"bean":               "Calls the runner's Go processor that replaces a Java bean's method.",
	"transacted":         "Runs the sql: statements in its steps in one transaction.",
	"choice":             "Runs the first branch whose condition matches.",
	"circuitBreaker":     "Stops calling steps that keep failing for a while, and runs a fallback instead.",
	"claimCheck":         "Saves the message within its exchange, or restores a saved message.",
	"convertBodyTo":      "Converts the body to a Java type or to another charset.",
	"convertHeaderTo":    "Converts a header to a Java type.",
	"convertVariableTo":  "Converts a variable to a Java type.",
	"deadline":           "Raises an alert when a message is not followed by a matching message in time.",
	"delay":              "Delays each message by the time that an expression gives.",
	"detour":             "Runs steps only while a named switch is on.",
	"doTry":              "Runs steps, and catches their errors.",
	"dynamicRouter":      "Sends the message to the endpoint that an expression gives, and repeats until the expression gives no endpoint.",
	"edit":               "Sets, adds and removes fields and segments of HL7, EDIFACT or X12.",
	"encrypt":            "Encrypts the message with the age public keys of its recipients.",
	"enrich":             "Calls an endpoint, and combines its reply with the message.",
	"filter":             "Runs steps for the messages that match a condition. Every message then continues with the next step.",
	"idempotentConsumer": "Runs steps only for the first message with each key, and skips them for duplicates.",
	"kamelet":            "Calls a Kamelet or a route template.",
	"loadBalance":        "Sends each message to one of its steps, which a load balancer chooses.",
	"log":                "Writes a line to the log.",
	"loop":               "Runs steps a number of times, or while a condition holds.",
	"marshal":            "Encodes the body in a data format.",
	"multicast":          "Sends a separate copy of the message to each of its steps.",
	"pipeline":           "Groups several steps into one step.",
	"poll":               "Replaces the message with a message that it reads from an endpoint.",
	"pollEnrich":         "Reads a message from an endpoint, and combines it with the current message.",
	"process":            "Calls a Go processor that is built into the runner.",
	"recipientList":      "Sends a copy of the message to each endpoint that an expression gives.",
	"redact":             "Removes personal data from the body, the headers and the key. A policy file has the same options.",
	"removeHeader":       "Removes a header.",
	"removeHeaders":      "Removes the headers that match a pattern.",
	"removeProperties":   "Removes the properties that match a pattern.",
	"removeProperty":     "Removes a property.",
	"removeVariable":     "Removes a variable.",
	"resequence":         "Reorders messages by the value of an expression.",
	"rollback":           "Fails the message, and rolls back any transaction that it is in.",
	"routingSlip":        "Sends the message through a list of endpoints in turn.",
	"saga":               "Runs steps as part of a saga. If the saga fails, every participant is compensated.",
	"sample":             "Passes one message in each period, or every nth message, and stops the others.",
	"setBody":            "Replaces the body with the value of an expression.",
	"setExchangePattern": "Sets whether later sends wait for a reply.",
	"setHeader":          "Sets a header.",
	"setHeaders":         "Sets several headers.",
	"setProperty":        "Sets an exchange property. Properties are never sent outside the process.",
	"setVariable":        "Sets a variable. Variables are never sent outside the process.",
	"setVariables":       "Sets several variables.",
	"sort":               "Sorts the list that an expression gives, and makes it the body.",
	"split":              "Splits a message into parts, and sends each part through its steps.",
	"step":               "Groups steps under one ID.",
	"stop":               "Stops routing the message, without an error.",
	"threads":            "Runs its steps for several messages concurrently.",
	"throttle":           "Limits how many messages pass in a period.",
	"throwException":     "Fails the message with an error of a Java class.",
	"to":                 "Sends the message to an endpoint, and continues once the endpoint has confirmed it.",
	"toD":                "Sends the message to an endpoint whose URI is computed from the message.",
	"transform":          "Replaces the body with the value of an expression.",
	"unmarshal":          "Decodes the body from a data format.",
	"validate":           "Fails a message that does not match a condition.",
	"wireTap":            "Sends a copy of each message to an observer, while the original continues. The tap's id defaults to ROUTE.tapN, such as orders.tap1: ROUTE is the route's ID, and N counts all of the route's taps from 1.",

	"tap":            "A tap file, which copies the messages of a channel that other programs own, without a route.",
	"vocabularyFile": "A file that tells redaction which fields of one type of document contain personal data.",
	"governance":     "The rules that sakia check enforces on every tap.",
}
