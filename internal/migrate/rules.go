package migrate

import (
	"cmp"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/routefile"
)

// rule returns the builder call for a rule that covers a whole route: an error handler, onException, onCompletion or an
// interceptor.
func (g *generator) rule(name string, n *yaml.Node) []string {
	if name == "errorHandler" {
		return g.errorHandler(n)
	}
	k := g.keys(name, n)
	if k.is("disabled") {
		return nil
	}
	switch name {
	case "onException":
		options := []string{k.catch()}
		settings := assignments("o", "Handled", k.value("handled"), "Continued", k.value("continued"), "Restore", k.restore())
		switch settings {
		case "":
		case assignments("o", "Handled", `dsl.Constant("true")`):
			options = append(options, "dsl.Handled()")
		default:
			options = append(options, "func(o *processors.OnException) {\n"+settings+"}")
		}
		if k.has("redeliveryPolicy") || k.has("retryWhile") {
			options = append(options, call("dsl.Retry", k.redelivery(k.value("retryWhile"))))
		}
		return []string{k.finished(call("OnException", options...))}
	case "onCompletion":
		inPlace := onlyIf(k.fixed("mode") == "BeforeConsumer", "true")
		settings := k.literal("processors.Completion", "SuccessOnly=onCompleteOnly FailureOnly=onFailureOnly When=onWhen", "Restore: "+k.restore(), "InPlace: "+inPlace)
		return []string{k.finished(call("OnCompletion", settings, k.nested()))}
	}
	return []string{k.finished(call(method(name), k.literal("dsl.Interception", "URI=uri When=onWhen Skip=skipSendToOriginalEndpoint After=afterUri", "Steps: "+k.nested())))}
}

// assignments returns a statement that sets each field of the variable to. pairs alternates field names and code, and a
// field whose code is empty is omitted.
func assignments(to string, pairs ...string) (lines string) {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			lines += to + "." + pairs[i] + " = " + pairs[i+1] + "\n"
		}
	}
	return lines
}

func (g *generator) errorHandler(n *yaml.Node) []string {
	if n == nil {
		return nil
	}
	outer := g.keys("errorHandler", n)
	if outer.has("noErrorHandler") {
		outer.take("noErrorHandler")
		return []string{outer.finished("NoErrorHandler()")}
	}
	name, method, uri := "defaultErrorHandler", "ErrorHandler", ""
	if outer.has("deadLetterChannel") {
		name, method = "deadLetterChannel", "DeadLetterChannel"
	}
	k := g.keys(name, outer.take(name))
	if name == "deadLetterChannel" {
		uri = g.uri(k.raw("deadLetterUri"), nil)
	}
	settings := assignments("h", "Restore", k.restore(), "DiscardOnFailure", k.value("deadLetterHandleNewException"))
	if k.has("redeliveryPolicy") {
		settings += assignments("h", "Redelivery", k.redelivery(""))
	}
	if settings != "" {
		settings = "func(h *processors.ErrorHandler) {\n" + settings + "}"
	}
	return []string{outer.finished(k.finished(call(method, uri, settings)))}
}

func (k *keys) restore() string {
	message, body := k.is("useOriginalMessage"), k.is("useOriginalBody")
	return cmp.Or(onlyIf(message, "processors.OriginalMessage"), onlyIf(body, "processors.OriginalBody"))
}

func (k *keys) redelivery(while string) string {
	p := k.g.keys("redeliveryPolicy", k.take("redeliveryPolicy"))
	multiplier := onlyIf(p.is("useExponentialBackOff"), p.value("backOffMultiplier"))
	longest := onlyIf(p.has("maximumRedeliveryDelay"), "MaxDelay=maximumRedeliveryDelay")
	return p.finished(p.literal("processors.Redelivery", "Max=maximumRedeliveries Delay=redeliveryDelay", longest, "Multiplier: "+multiplier, "While: "+while))
}

func (k *keys) exceptions(key string) (all []string) {
	for _, class := range k.texts(key) {
		all = append(all, call("processors.Exception", class))
	}
	return all
}

// matchers is like exceptions, but returns the code for a slice, or "" if there are no exceptions.
func (k *keys) matchers(key string) string {
	if all := k.exceptions(key); all != nil {
		return "[]processors.Matcher{" + strings.Join(all, ", ") + "}"
	}
	return ""
}

func (k *keys) catch() string {
	start := call("dsl.Catch", k.exceptions("exception")...)
	if k.has("onWhen") {
		start += "." + call("OnWhen", k.value("onWhen"))
	}
	return k.within(start)
}

func (k *keys) try() string {
	var clauses []string
	for _, c := range k.parts("doCatch") {
		clauses = append(clauses, c.finished(c.catch()))
	}
	for _, f := range k.parts("doFinally") {
		clauses = append(clauses, f.finished(f.within("dsl.Finally()")))
	}
	return call("Try", append([]string{k.nested()}, clauses...)...)
}

func (k *keys) circuitBreaker() string {
	if k.g.hasProperty("camel.resilience4j.") {
		k.g.refuse("the camel.resilience4j.* settings")
	}
	b, fallback := k.g.keys("resilience4jConfiguration", k.take("resilience4jConfiguration")), "nil"
	for i, f := range k.parts("onFallback") {
		if fallback = f.finished(f.nested()); i > 0 {
			k.g.refuse("a second onFallback")
		}
	}
	rate, _, _ := strings.Cut(b.value("failureRateThreshold"), ".")
	timeout := onlyIf(b.is("timeoutEnabled"), b.value("timeoutDuration"))
	routefile.Take(b.left, "slidingWindowType")
	settings := b.literal("processors.Breaker", "FailureRate: "+rate, "Timeout: "+timeout, "Record: "+b.matchers("recordException"), "Ignore: "+b.matchers("ignoreException"),
		"Window=slidingWindowSize MinCalls=minimumNumberOfCalls OpenFor=waitDurationInOpenState Probes=permittedNumberOfCallsInHalfOpenState")
	return call("CircuitBreaker", b.finished(settings), k.nested(), fallback)
}
