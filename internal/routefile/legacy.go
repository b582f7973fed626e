package routefile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/option"
)

// elementNames maps the element names of Camel 2 and 3 to those of Camel 4. A key of the form "PARENT NAME" applies
// only inside that parent.
var elementNames = map[string]string{
	"loadBalance roundRobin": "roundRobinLoadBalancer", "loadBalance random": "randomLoadBalancer", "loadBalance failover": "failoverLoadBalancer",
	"loadBalance sticky": "stickyLoadBalancer", "loadBalance topic": "topicLoadBalancer", "loadBalance weighted": "weightedLoadBalancer",
	"aggregate completionSize": "completionSizeExpression", "aggregate completionTimeout": "completionTimeoutExpression",
	"property": "exchangeProperty", "terser": "hl7terser", "jsonPath": "jsonpath", "gzip": "gzipDeflater", "zipfile": "zipFile", "tarfile": "tarFile",
	"jacksonxml": "jacksonXml", "inOnly": "to", "inOut": "to",
}

// attributeNames maps the attribute names of Camel 2 and 3 to those of Camel 4, with keys as in elementNames.
var attributeNames = map[string]string{
	"headerName": "name", "propertyName": "name", "sagaOption optionName": "key", "operation uri": "path",
	"strategyRef": "aggregationStrategy", "strategyMethodName": "aggregationStrategyMethodName", "aggregationRepositoryRef": "aggregationRepository",
	"messageIdRepositoryRef": "idempotentRepository", "executorServiceRef": "executorService", "timeoutCheckerExecutorServiceRef": "timeoutCheckerExecutorService",
	"unmarshalTypeName": "unmarshalType", "method bean": "ref", "saga timeoutInMilliseconds": "timeout", "pollEnrich pollTimeout": "timeout", "sort comparatorRef": "comparator",
}

// classNames replaces the old names of exception classes with their current names.
var classNames = strings.NewReplacer(
	"javax.jms.", "jakarta.jms.", "org.apache.camel.processor.validation.", "org.apache.camel.support.processor.",
	"org.apache.camel.http.common.HttpO", "org.apache.camel.http.base.HttpO", "org.apache.camel.component.http.HttpO", "org.apache.camel.http.base.HttpO",
	"org.apache.camel.component.http4.HttpO", "org.apache.camel.http.base.HttpO",
)

// respelled returns the element under its Camel 4 name.
func respelled(parent string, e *element) *element {
	name := cmp.Or(elementNames[parent+" "+e.name], elementNames[e.name], option.CamelCase(e.name))
	if name == e.name {
		return e
	}
	today := *e
	if today.name = name; name == "to" {
		today.attributes = append(slices.Clip(e.attributes), attribute{key: Text(e.at, "pattern"), value: Text(e.at, "In"+e.name[len("in"):])})
	}
	return &today
}

// special handles a child element that does not simply become a key or a step of its parent. It reports whether e was
// such a child.
func (r *reader) special(n *yaml.Node, parent string, e *element) bool {
	switch {
	case e.name == "when" && strings.HasPrefix(parent, "intercept") && Get(n, "onWhen") == nil && len(e.children) > 0:
		Put(n, "onWhen", r.expression(respelled(e.name, e.children[0])))
		for _, child := range e.children[1:] {
			add(n, "steps", r.steps(respelled(e.name, child))...)
		}
	case e.name == "custom" && e.get("ref") != "" && strings.HasSuffix(parent, "marshal"):
		Put(n, "ref", Text(e.at, e.get("ref")))
	case e.name == "route" && parent == "operation": // an inline route without a from becomes a direct: route
		r.generated++
		entrance := fmt.Sprint("direct:rest-", r.generated)
		inner := *e
		inner.children = append([]*element{{name: "from", file: e.file, at: e.at, attributes: []attribute{{key: Text(e.at, "uri"), value: Text(e.at, entrance)}}}}, e.children...)
		r.emit(e, "route", r.convert(&inner, "route"))
		Put(n, "to", Text(e.at, entrance))
	case e.name == "from" && parent == "route" && Get(n, "from") != nil:
		r.failf(e.place(), "a route has one from; give this one a route of its own, and let both send to a direct: route")
	case e.name == "description" && Get(n, "description") != nil:
	default:
		return false
	}
	return true
}

// modernise renames an element's keys to their Camel 4 names, and replaces references with the definitions that they
// refer to.
func (r *reader) modernise(e *element, name string, n *yaml.Node) {
	isLanguage := slices.Contains(r.Languages, name)
	for key, value := range Pairs(n) {
		if key.Value == "headerName" && isLanguage {
			key.Value, value.Value = "source", "header:"+value.Value
		} else if key.Value == "exception" || key.Value == "exceptionType" {
			for _, class := range Items(value) {
				class.Value = strings.Replace(classNames.Replace(class.Value), "processor.SchemaValidation", "processor.validation.SchemaValidation", 1)
			}
		}
		key.Value = cmp.Or(attributeNames[name+" "+key.Value], attributeNames[key.Value], key.Value)
	}
	r.endpointReference(name, n)
	r.threadPool(e, name, n)
	if ref := Take(n, "redeliveryPolicyRef"); ref != nil {
		if policy := r.follow(ref, r.redeliveryPolicy, "redeliveryPolicyProfile", "bean"); policy != nil {
			for key, value := range Pairs(Take(n, "redeliveryPolicy")) { // inline settings override the profile's
				Take(policy, key.Value)
				policy.Content = append(policy.Content, key, value)
			}
			Put(n, "redeliveryPolicy", policy)
		}
	}
	switch name {
	case "route":
		if ref := Take(n, "errorHandlerRef"); ref != nil {
			if handler := r.follow(ref, r.errorHandler, "errorHandler", "bean"); handler != nil {
				Put(n, "errorHandler", handler)
			}
		}
		if from := Get(n, "from"); from != nil && Get(n, "steps") != nil { // Camel's YAML nests the steps under from
			if from.Kind == yaml.ScalarNode {
				*from = *Under("uri", Text(from, from.Value))
			}
			Put(from, "steps", Take(n, "steps"))
			Put(n, "from", Take(n, "from"))
		}
	case "enrich", "pollEnrich":
		if uri := Take(n, "uri"); uri != nil {
			Put(n, "constant", uri)
		}
	case "throttle":
		if most := Take(n, "maximumRequestsPerPeriod"); most != nil {
			Put(n, "constant", most)
		}
	case "sample":
		if units, period := Take(n, "units"), Get(n, "samplePeriod"); units != nil && period != nil {
			period.Value += cmp.Or(map[string]string{"milliseconds": "ms", "seconds": "s", "minutes": "m", "hours": "h", "days": "d"}[strings.ToLower(units.Value)], units.Value)
		}
	case "aggregate":
		if grouped := Take(n, "groupExchanges"); grouped != nil && grouped.Value == "true" {
			Put(n, "aggregationStrategy", Text(grouped, "#class:org.apache.camel.processor.aggregate.GroupedExchangeAggregationStrategy"))
		}
	case "loadBalance":
		if inherit, failover := Take(n, "inheritErrorHandler"), Get(n, "failoverLoadBalancer"); inherit != nil && failover != nil {
			Put(failover, "inheritErrorHandler", inherit)
		} else if inherit != nil && inherit.Value != "true" {
			Put(n, "inheritErrorHandler", inherit)
		}
	case "marshal", "unmarshal":
		if ref := Take(n, "ref"); ref != nil {
			if format := r.follow(ref, func(e *element) *yaml.Node { return r.expression(respelled(name, e)) }, "dataFormat"); format != nil {
				n.Content = append(n.Content, format.Content...)
			}
		}
	case "throwException":
		if ref := Take(n, "ref"); ref != nil {
			if thrown := r.follow(ref, r.exception, "bean"); thrown != nil {
				n.Content = append(n.Content, thrown.Content...)
			}
		}
	}
}

// endpointReference replaces ref="NAME" and ref:NAME with the URI of that <endpoint>.
func (r *reader) endpointReference(name string, n *yaml.Node) {
	if slices.Contains([]string{"from", "to", "wireTap", "enrich", "pollEnrich"}, name) && Get(n, "ref") != nil {
		ref := Take(n, "ref")
		Put(n, "uri", Text(ref, "ref:"+ref.Value))
	}
	for _, uri := range []*yaml.Node{Get(n, "uri"), Get(n, "deadLetterUri")} {
		if uri != nil && name != "toD" && name != "wireTap" {
			uri.Value = r.bridged(uri.Value)
		}
		id, isReference := strings.CutPrefix(Value(uri), "ref:")
		if uri == nil || strings.Contains(id, "{") || !isReference && r.find(id, "endpoint") == nil { // a bare ID is a reference too
			continue
		}
		if found := r.follow(Text(uri, id), endpointURI, "endpoint"); found != nil {
			uri.Value = r.bridged(found.Value)
		}
	}
}

func endpointURI(e *element) *yaml.Node {
	uri := Value(attributes(e), "uri")
	for _, property := range e.children {
		uri = WithOption(uri, property.get("key")+"=RAW("+property.get("value")+")")
	}
	return Text(e.at, uri)
}

// threadPool replaces a step's reference to a thread pool with its effect: parallel processing, or the pool size of a
// threads step.
func (r *reader) threadPool(e *element, name string, n *yaml.Node) {
	Take(n, "timeoutCheckerExecutorService")
	ref := Take(n, "executorService")
	if ref == nil {
		return
	}
	pool := cmp.Or(r.find(strings.TrimPrefix(ref.Value, "#"), "threadPool", "threadPoolProfile", "bean"), &element{})
	switch size := pool.get("maxPoolSize", "poolSize"); {
	case name == "threads" && size != "":
		Take(n, "maxPoolSize")
		Put(n, "maxPoolSize", Text(ref, size))
	case name == "split" || name == "multicast" || name == "recipientList":
		Take(n, "parallelProcessing")
		Put(n, "parallelProcessing", Text(ref, "true"))
		fallthrough
	case name == "threads":
		r.warnf(Place(e.file, ref), "%s: the pool %s is not used; Sakia processes up to 10 messages concurrently", name, ref.Value)
	}
}

var handlerKinds = map[string]string{
	"": "defaultErrorHandler", "DefaultErrorHandler": "defaultErrorHandler", "TransactionErrorHandler": "defaultErrorHandler",
	"springTransactionErrorHandler": "defaultErrorHandler", "jtaTransactionErrorHandler": "defaultErrorHandler",
	"DeadLetterChannel": "deadLetterChannel", "NoErrorHandler": "noErrorHandler",
}

// errorHandler converts an error handler. XML can give the handler's kind in three ways: as a child element, as the
// attribute type, or as the class of a builder bean.
func (r *reader) errorHandler(e *element) *yaml.Node {
	kind, inner := e.get("type"), *e
	switch {
	case e.name == "bean":
		kind, inner = strings.TrimSuffix(java.SimpleName(e.get("class", "type")), "Builder"), r.asElement(e)
	case len(e.children) == 1 && e.children[0].name == "refErrorHandler":
		return cmp.Or(r.follow(Text(e.at, e.children[0].get("ref")), r.errorHandler, "errorHandler", "bean"), Under("noErrorHandler", Map(e.at)))
	case len(e.children) == 1 && e.children[0].name != "redeliveryPolicy":
		kind, inner = e.children[0].name, *e.children[0]
	}
	kind = cmp.Or(handlerKinds[kind], kind)
	inner.attributes = slices.DeleteFunc(slices.Clone(inner.attributes), func(a attribute) bool {
		return slices.Contains([]string{"id", "type", "transactionManagerRef", "transactionTemplateRef", "transactedPolicyRef", "rollbackLoggingLevel"}, a.key.Value)
	})
	return Under(kind, r.convert(&inner, kind))
}

func (r *reader) redeliveryPolicy(e *element) *yaml.Node {
	policy := *e
	if e.name == "bean" {
		policy = r.asElement(e)
	}
	n := attributes(&policy)
	Take(n, "id")
	return n
}

// asElement converts a bean to an element whose attributes are the bean's properties.
func (r *reader) asElement(bean *element) element {
	e := element{name: bean.name, file: bean.file, at: bean.at}
	for _, p := range bean.children {
		name := p.get("name")
		switch {
		case len(p.children) == 1 && p.children[0].name == "bean":
			inner := r.asElement(p.children[0])
			inner.name, e.children = name, append(e.children, &inner)
		case p.get("ref") != "":
			e.attributes = append(e.attributes, attribute{key: Text(p.at, name+"Ref"), value: Text(p.at, p.get("ref"))})
		case p.name == "property":
			e.attributes = append(e.attributes, attribute{key: Text(p.at, name), value: Text(p.at, r.valueOf(p))})
		}
	}
	return e
}

// exception returns the keys of a throwException step for a bean that is an exception.
func (r *reader) exception(bean *element) *yaml.Node {
	n := Map(bean.at, "exceptionType", classNames.Replace(bean.get("class", "type")))
	if message := Get(r.beanKeys(bean), "constructors", "0"); message != nil {
		Put(n, "message", message)
	}
	return n
}
