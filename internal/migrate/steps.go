package migrate

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/routefile"
)

// pattern returns a step's name and its value.
func (g *generator) pattern(item *yaml.Node) (string, *yaml.Node) {
	if item.Kind == yaml.ScalarNode {
		return item.Value, nil
	} else if len(item.Content) != 2 {
		return g.refuse("a step that has a mistake"), nil
	}
	return option.CamelCase(item.Content[0].Value), item.Content[1]
}

// routeSteps returns the calls for a route's top-level steps. Rules such as onException may appear among those steps,
// and a transacted step covers all of them.
func (g *generator) routeSteps(items []*yaml.Node) (calls []string) {
	var steps []*yaml.Node
	transacted := false
	for _, item := range items {
		switch name, value := g.pattern(item); {
		case isRule(routefile.Entry{Key: routefile.Text(item, name)}):
			calls = append(calls, g.rule(name, value)...)
		case name == "transacted":
			k := g.keys(name, value)
			k.take("ref")
			k.take("id")
			transacted, steps = true, append(steps, routefile.Items(k.take("steps"))...)
			k.done()
		default:
			steps = append(steps, item)
		}
	}
	if transacted {
		return append(calls, call("Transacted", chain("dsl.Steps()", g.steps(steps))))
	}
	return append(calls, g.steps(steps)...)
}

func (g *generator) steps(items []*yaml.Node) (calls []string) {
	for len(items) > 0 {
		name, value := g.pattern(items[0])
		k := g.keys(name, value)
		if items = items[1:]; k.is("disabled") {
			continue
		}
		if _, isBlock := option.Find(k.fields, "steps"); isBlock && name != "wireTap" && !k.has("steps") { // a block without steps contains the steps that follow it
			routefile.Put(k.left, "steps", routefile.List(k.left, items...))
			items = nil
		}
		id := k.raw("id")
		if code := k.step(id); id != "" {
			calls = append(calls, call("Named", g.text(id))+"."+code)
		} else {
			calls = append(calls, code)
		}
		k.done()
	}
	return calls
}

// within consumes a block's steps, and returns them as a method chain that begins with start.
func (k *keys) within(start string) string {
	return chain(start, k.g.steps(routefile.Items(k.take("steps"))))
}

func (k *keys) nested() string { return k.within("dsl.Steps()") }

// parts consumes a pattern's clauses with that name, such as doCatch. A clause may be a key of the pattern or appear
// among its steps.
func (k *keys) parts(name string) (all []*keys) {
	steps := routefile.List(k.left)
	for _, item := range routefile.Items(k.take("steps")) {
		if part := routefile.Get(item, name); part != nil {
			all = append(all, k.g.keys(name, part))
		} else {
			steps.Content = append(steps.Content, item)
		}
	}
	for _, part := range routefile.Items(k.take(name)) {
		all = append(all, k.g.keys(name, part))
	}
	routefile.Put(k.left, "steps", steps)
	return all
}

// finished checks that no keys are left over, and returns code.
func (k *keys) finished(code string) string {
	k.take("id")
	k.done()
	return code
}

func method(name string) string { return strings.ToUpper(name[:1]) + name[1:] }

// step returns the call for a step that changes the message or sends it.
func (k *keys) step(id string) string {
	switch k.name {
	case "to", "toD":
		code := call(method(k.name), k.uri())
		if k.has("pattern") {
			code += ".Around(func(send route.Processor) route.Processor { return processors.WithPattern(" + k.value("pattern") + ", send) })"
		}
		return code + k.variables()
	case "validate":
		cond := k.expression()
		if identifiers(cond)["fill"] { // the validation error would quote the placeholder's value
			k.g.refuse("a placeholder in validate")
		}
		return call("Validate", cond)
	case "setBody", "transform", "sort", "delay":
		return call(method(k.name), k.expression())
	case "setHeader", "setProperty", "setVariable":
		return call(method(k.name), k.text("name"), k.expression())
	case "setHeaders", "setVariables":
		var calls []string
		for _, item := range routefile.Items(k.take(strings.ToLower(k.name[len("set"):]))) {
			each := k.g.keys(strings.TrimSuffix(k.name, "s"), item)
			calls = append(calls, each.finished(each.step("")))
		}
		return call("Pipeline", chain("dsl.Steps()", calls))
	case "removeHeader", "removeProperty", "removeVariable":
		return call("Set"+k.name[len("remove"):], k.text("name"), "dsl.Constant(nil)")
	case "removeHeaders", "removeProperties":
		return call(method(k.name), k.text("pattern"), k.value("excludePattern"))
	case "setExchangePattern":
		return call("SetProperty", "route.PatternProperty", call("dsl.Constant", k.value("pattern")))
	case "convertBodyTo":
		return call("ConvertBodyTo", k.text("type"), k.text("charset"))
	case "marshal", "unmarshal":
		return call(method(k.name), k.format()) + k.variables()
	case "log":
		level := map[string]string{"TRACE": "slog.LevelDebug-4", "DEBUG": "slog.LevelDebug", "WARN": "slog.LevelWarn", "ERROR": "slog.LevelError", "OFF": "slog.LevelDebug-8"}
		return call("Log", k.text("message"), level[k.fixed("loggingLevel")])
	case "process":
		return call("Process", k.g.function(asProcessor, k.raw("ref")))
	case "stop":
		return "Stop()"
	case "throwException":
		return call("ThrowException", k.text("exceptionType"), k.text("message"))
	case "claimCheck":
		key := onlyIf(k.has("key"), call("dsl.Simple", k.text("key")))
		return call("ClaimCheck", k.literal("processors.ClaimCheck", "Operation=operation Filter=filter", "Key: "+key, "Strategy: "+k.strategy()))
	case "wireTap":
		tap := call("WireTap", k.uri(), onlyIf(id != "", call("wiretap.ID", k.g.text(id))))
		return tap + "." + call("Copy", onlyIf(k.has("steps"), k.nested())) + ".End()"
	case "enrich":
		return call("Enrich", k.endpoint(), cmp.Or(k.strategy(), "processors.Strategy{}")) + k.variables()
	case "pollEnrich":
		return call("PollEnrich", k.endpoint(), k.duration("timeout"), cmp.Or(k.strategy(), "processors.Strategy{}")) + k.variables()
	case "routingSlip", "dynamicRouter":
		return call(method(k.name), k.addresses("uriDelimiter"))
	case "recipientList":
		return call("RecipientList", append([]string{k.addresses("delimiter")}, k.fanout()...)...)
	}
	return k.block(id)
}

// block returns the call for a step that controls where or when a message continues.
func (k *keys) block(id string) string {
	name := onlyIf(id != "", "Name: "+k.g.text(id))
	switch k.name {
	case "filter":
		return call("If", k.expression(), k.nested())
	case "choice":
		var branches []string
		for _, item := range routefile.Items(k.take("when")) {
			when := k.g.keys("when", item)
			branches = append(branches, when.finished(when.within(call("dsl.When", when.expression()))))
		}
		if last := k.g.keys("otherwise", routefile.Get(k.left, "otherwise")); k.take("otherwise") != nil {
			branches = append(branches, last.finished(last.within("dsl.Otherwise()")))
		}
		return call("Choice", branches...)
	case "pipeline":
		return call("Pipeline", k.nested())
	case "step":
		return call("Step", k.g.text(id), k.nested())
	case "threads":
		size, _ := strconv.Atoi(k.value("poolSize")) // 0 if it is not given
		most, _ := strconv.Atoi(k.value("maxPoolSize"))
		return call("Threads", strconv.Itoa(cmp.Or(max(size, most), 10)), k.nested())
	case "loop":
		return call("Loop", k.literal("processors.Loop", either(k.is("doWhile"), "While", "Times")+"=expression Afresh=copy"), k.nested())
	case "throttle":
		concurrent := onlyIf(k.fixed("mode") == "ConcurrentRequests", "true")
		return call("Throttle", k.literal("processors.Throttling", "Max=expression Period=timePeriodMillis Key=correlationExpression Reject=rejectExecution", "Concurrent: "+concurrent))
	case "sample":
		if period := k.duration("samplePeriod"); !k.has("messageFrequency") {
			return call("SamplePeriod", period)
		}
		return call("SampleEvery", k.value("messageFrequency"))
	case "split":
		parts := k.expression()
		if delimiter := routefile.Unescape(k.fixed("delimiter")); delimiter != "" || k.has("group") || k.has("streaming") {
			parts = k.literal("dsl.Parts", "Expression: "+parts, "Delimiter: "+onlyIf(delimiter != "", quote(delimiter)), "Group=group Streaming=streaming")
		}
		return call("Split", append([]string{parts, k.nested()}, k.fanout()...)...)
	case "multicast":
		return call("Multicast", append([]string{k.nested()}, k.fanout()...)...)
	case "loadBalance":
		return call("LoadBalance", k.balancer(), k.nested())
	case "aggregate":
		return call("Aggregate", k.literal("processors.Aggregation", name, "Key=correlationExpression", "Strategy: "+k.strategy(),
			"Size: "+k.limit("completionSize"), "Timeout: "+k.limit("completionTimeout"), "CloseKeys: "+k.closedKeys(),
			"When=completionPredicate Eager=eagerCheckCompletion Interval=completionInterval OneAtATime=completionOnNewCorrelationGroup",
			"FlushOnStop=forceCompletionOnStop DiscardOnTimeout=discardOnCompletionTimeout IgnoreMissingKey=ignoreInvalidCorrelationKeys"), k.nested())
	case "resequence":
		config, fields := k.g.keys("batchConfig", k.take("batchConfig")), []string{"Size=batchSize Timeout=batchTimeout Reverse=reverse KeepEqual=allowDuplicates"}
		if k.has("streamConfig") {
			config, fields = k.g.keys("streamConfig", k.take("streamConfig")), []string{"Stream: true", "Size=capacity Timeout=timeout RejectOld=rejectOld"}
		}
		fields = append([]string{name, "By: " + k.expression(), "IgnoreInvalid=ignoreInvalidExchanges"}, fields...)
		return call("Resequence", config.finished(config.literal("processors.Resequencing", fields...)), k.nested())
	case "idempotentConsumer":
		not := func(key string) string { return onlyIf(!k.is(key), "true") }
		fields := append([]string{"Key=expression Lifetime=expires KeepPassed=completionEager", "MarkOnly: " + not("skipDuplicate"), "KeepFailed: " + not("removeOnFailure")}, k.repository()...)
		return call("IdempotentConsumer", k.literal("processors.Idempotence", fields...), k.nested())
	case "doTry":
		return k.try()
	case "circuitBreaker":
		return k.circuitBreaker()
	}
	k.left.Content = nil
	return k.g.refuse(k.name)
}

func (k *keys) variables() string {
	if !k.has("variableSend") && !k.has("variableReceive") {
		return ""
	}
	return ".Around(" + k.literal("processors.Variables", "Send=variableSend Receive=variableReceive") + ".Around)"
}

// endpoint consumes an expression that yields a URI. A constant URI is treated like any other endpoint URI, since the
// loader translates it too.
func (k *keys) endpoint() string {
	n := cmp.Or(routefile.Get(k.left, "expression"), k.left)
	for _, language := range []string{"constant", "simple"} {
		if text := cmp.Or(routefile.Value(n, language, "expression"), routefile.Value(n, language)); text != "" && (language == "constant" || !strings.Contains(text, "${")) {
			k.take("expression")
			k.take(language)
			return call("dsl.Constant", k.g.uri(strings.TrimSpace(text), nil))
		}
	}
	return k.expression()
}

func (k *keys) addresses(delimiter string) string {
	if !k.has(delimiter) && !k.has("ignoreInvalidEndpoints") && !k.has("allowedSchemes") {
		return k.expression()
	}
	return k.literal("dsl.Addresses", "Expression=expression Delimiter="+delimiter+" IgnoreInvalid=ignoreInvalidEndpoints Schemes=allowedSchemes")
}

func (k *keys) fanout() (options []string) {
	k.take("streaming")
	if strategy := k.strategy(); strategy != "" {
		options = append(options, call("dsl.Combine", strategy))
	}
	if timeout := k.value("timeout"); k.is("parallelProcessing") {
		options = append(options, "dsl.Parallel(10)", onlyIf(timeout != "", call("dsl.Timeout", timeout)))
	}
	return append(options, onlyIf(k.is("stopOnException"), "dsl.StopOnError()"), onlyIf(k.is("shareUnitOfWork"), "dsl.ShareUnitOfWork()"))
}

// limit consumes an aggregate's limit, which is either a fixed value or an expression. If both are given, the
// expression is left over, which keeps the route in YAML.
func (k *keys) limit(key string) string {
	if k.has(key) {
		return call("dsl.Constant", k.value(key))
	}
	return k.value(key + "Expression")
}

func (k *keys) closedKeys() string {
	k.take("aggregationRepository") // the state layer replaces the repository
	switch n := k.value("closeCorrelationKeyOnCompletion"); n {
	case "-1":
		return ""
	case "0": // in Camel, 0 means no limit
		return "1_000_000"
	default:
		return n
	}
}

func (k *keys) repository() []string {
	if !k.has("idempotentRepository") {
		return nil
	}
	name := k.fixed("idempotentRepository")
	fields := []string{"Repository: " + onlyIf(!strings.HasPrefix(name, "#class:"), quote(routefile.FunctionName(name, "")))}
	if java.SimpleName(k.g.classOf(name)) != "MemoryIdempotentRepository" {
		return fields
	}
	size, ok := k.g.beanProperty(name, "cacheSize")
	if n, err := strconv.Atoi(cmp.Or(size, "1000")); ok && err == nil && n > 0 {
		return append(fields, "Memory: "+strconv.Itoa(n))
	}
	return []string{"Memory: " + k.g.refuse("the repository "+name)}
}

func (k *keys) balancer() string {
	for key := range routefile.Pairs(k.left) {
		kind, isBalancer := strings.CutSuffix(option.CamelCase(key.Value), "LoadBalancer")
		if !isBalancer {
			continue
		}
		b := k.g.keys(kind+"LoadBalancer", k.take(kind+"LoadBalancer"))
		switch kind {
		case "roundRobin", "random", "topic":
			return b.finished("processors." + method(kind) + "()")
		case "sticky":
			return b.finished(call("processors.Sticky", b.value("correlationExpression")))
		case "weighted":
			arguments := []string{strconv.FormatBool(b.is("roundRobin"))}
			for text := range strings.SplitSeq(b.fixed("distributionRatio"), b.fixed("distributionRatioDelimiter")) {
				weight, _ := strconv.Atoi(strings.TrimSpace(text)) // the loader reports an invalid value
				arguments = append(arguments, strconv.Itoa(weight))
			}
			return b.finished(call("processors.Weighted", arguments...))
		case "failover":
			further, _ := strconv.Atoi(b.value("maximumFailoverAttempts")) // already validated by value
			return b.finished(b.literal("processors.Failover", "On: "+b.matchers("exception"), "Attempts: "+onlyIf(further >= 0, strconv.Itoa(further+1)),
				"InTurn=roundRobin Sticky=sticky HandlerFirst=inheritErrorHandler") + ".Balancer()")
		}
	}
	return k.g.refuse("loadBalance")
}

func (k *keys) format() string {
	for key := range routefile.Pairs(k.left) {
		name := option.CamelCase(key.Value)
		if !slices.Contains([]string{"json", "csv", "jacksonXml", "gzipDeflater", "base64"}, name) {
			continue
		}
		f := k.g.keys(name, k.take(name))
		switch name {
		case "json":
			f.take("library")
			f.take("unmarshalType")
			return f.finished(f.literal("format.JSON", "Pretty=prettyPrint", "NoContentType: "+onlyIf(!f.is("contentTypeHeader"), "true")))
		case "csv":
			delimiter, maps, ordered := []rune(routefile.Unescape(f.fixed("delimiter"))), f.is("useMaps"), f.is("useOrderedMaps")
			return f.finished(f.literal("format.CSV", "Delimiter: "+onlyIf(len(delimiter) > 0, strconv.QuoteRune(append(delimiter, 0)[0])),
				"Maps: "+onlyIf(maps || ordered, "true"), "Header=header SkipHeader=skipHeaderRecord Trim=trim"))
		case "jacksonXml":
			return f.finished(f.literal("format.XML", "Root=rootName"))
		case "base64":
			return f.finished(f.literal("format.Base64", "LineLength=lineLength URLSafe=urlSafe"))
		default:
			return f.finished("format.Gzip{}")
		}
	}
	return "nil" // the leftover key names the unsupported format
}
