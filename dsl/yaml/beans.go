package yaml

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
)

// Kinds of bean. Each is a phrase, because error messages quote it.
const (
	aStrategy   = "an aggregation strategy"
	aFactory    = "a connection factory"
	aDataSource = "a data source"
	aComponent  = "a component"
	aManager    = "a transaction manager"
	aPolicy     = "a transaction policy"
)

// A bean is Sakia's replacement for an instance of a well-known Java class, such as an aggregation strategy or a
// DataSource.
type bean struct {
	name, kind string
	strategy   processors.Strategy
	memory     int // how many keys an in-memory idempotent repository keeps; 0 if its keys are in the state layer
	// A connection or component bean becomes a set of URI options for the endpoints of one scheme.
	scheme  string
	options []route.URIOption
}

type beanKeys struct {
	Name         string     `yaml:"name,required" doc:"The name by which steps, endpoints and other beans refer to the bean."`
	Type         string     `yaml:"type,required" doc:"The bean's Java class: one of Camel's aggregation strategies, repositories or components, a connection factory or a DataSource."`
	Properties   *yaml.Node `yaml:"properties" of:"values" doc:"The bean's properties, by name."`
	Constructors *yaml.Node `yaml:"constructors" of:"values" doc:"The arguments of the bean's constructor, by index from 0."`
	Script       *yaml.Node `yaml:"script" of:"text" doc:"A script that creates the bean. Sakia does not run scripts, so the runner must provide a Go function with the bean's name."`
	Factory      *yaml.Node `yaml:"factoryBean" of:"text" doc:"A factory bean that creates the bean. Sakia does not call Java, so the runner must provide a Go function with the bean's name."`
	Making       struct{}   `inert:"initMethod destroyMethod factoryMethod builderClass builderMethod builderProperties scriptLanguage scriptPropertyPlaceholders"`
}

// A declaration is a bean as a file or a property defines it. The bean is built when it is first needed, because it may
// refer to beans that are declared later.
type declaration struct {
	file, name, class string
	at                *yaml.Node
	keys              beanKeys
	optional          bool // errors in the bean are reported only if something uses it
	built             *bean
}

func (l *loader) declareBeans(list *yaml.Node, into map[string]*declaration, optional bool) {
	for _, item := range l.items(list) {
		d, before := &declaration{file: l.file, at: item, optional: optional}, len(l.errs)
		if !l.decode("bean", item, &d.keys) && optional {
			l.errs = l.errs[:before]
		} else if d.name, d.class = d.keys.Name, d.keys.Type; d.class != "" {
			l.declare(into, d)
		}
	}
}

func (l *loader) declare(into map[string]*declaration, d *declaration) {
	d.class = strings.TrimPrefix(d.class, "#class:")
	if other := into[d.name]; other != nil && !other.optional && !d.optional {
		l.failf(d.at, "the bean %s is defined twice", d.name)
	} else if other == nil || other.optional {
		into[d.name] = d
	}
}

// declaration looks a bean up by name, first in the template that is being read and then in the project. It returns nil
// if neither declares the bean.
func (l *loader) declaration(name string) *declaration {
	if l.instance != nil && l.instance.beans[name] != nil {
		return l.instance.beans[name]
	}
	return l.beans[name]
}

// referredBeans returns the names of the beans that another bean uses as a property, a constructor argument or a
// factory. Such a bean is checked when the bean that uses it is built.
func (l *loader) referredBeans(all map[string]*declaration) map[string]bool {
	names := map[string]bool{}
	var note func(owner string, n *yaml.Node)
	note = func(owner string, n *yaml.Node) {
		if n == nil {
			return
		}
		value := n.Value
		if strings.HasPrefix(value, "{{camel.") {
			value, _ = l.resolve(value) // any error is reported when the bean is built
		}
		if name := strings.Trim(routefile.Referred(value), "{}"); strings.HasPrefix(value, "#") && name != owner {
			names[name] = true
		}
		for _, child := range n.Content {
			note(owner, child)
		}
	}
	for _, d := range all {
		if !runtimeClass.MatchString(d.class) {
			note(d.name, d.keys.Properties)
			note(d.name, d.keys.Constructors)
		}
		names[routefile.Value(d.keys.Factory)] = true
	}
	return names
}

// checkUnused builds the beans that nothing has used, so that their errors are reported too.
func (l *loader) checkUnused(all map[string]*declaration) {
	isReferred := l.referredBeans(all)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if d := all[name]; d.built == nil && !d.optional && !isReferred[name] && !l.hasGoReplacement(name) {
			l.build(d)
		}
	}
}

// runtimeClass matches the classes that only tune or monitor Camel's runtime, and exceptions that are declared as
// beans.
var runtimeClass = regexp.MustCompile(`TransactionManager$|^java\.util\.concurrent\..*Executor|^java\..*Exception$|` +
	`^org\.apache\.camel\..*(UuidGenerator|ShutdownStrategy|Tracer|TraceFormatter|LoggingEventNotifier)$`)

// build returns the bean that d declares, building it on first use. After an error it returns a bean with an empty
// kind.
func (l *loader) build(d *declaration) bean {
	if d.built != nil {
		return *d.built
	}
	defer l.resume()()
	if l.file, d.built = d.file, (&bean{}); l.beans[d.name] == d { // a bean that refers to itself gets this empty bean
		l.instance = nil
	}
	switch {
	case d.keys.Script != nil || d.keys.Factory != nil:
		l.failf(d.at, "the bean %s is made by Java code or a script; write it in Go, and give it to your runner as one of its Processors or Strategies", d.name)
	case strings.HasSuffix(d.class, "TransactionManager"): // the transacted step manages transactions itself
		d.built.kind = aManager
	case runtimeClass.MatchString(d.class):
		d.built.kind = "a part of Camel's runtime"
		l.warnf(d.at, "the bean %s is for Camel on the JVM, and has no effect here", d.name)
	case connectionScheme(d.class) != "":
		*d.built = l.connection(d)
	case componentScheme(d.class) != "":
		*d.built = l.componentBean(d)
	case routefile.IsCamels(d.class):
		*d.built = l.stockBean(d)
	default:
		l.failf(d.at, "%s is a Java class; write it in Go, and give it to your runner as one of its Processors or Strategies", d.class)
	}
	d.built.name = d.name
	return *d.built
}

// beanValues holds a bean's properties or constructor arguments. The code that builds a bean takes the entries that it
// understands, so any that remain are unsupported.
type beanValues map[string]string

func (l *loader) beanValues(n *yaml.Node) beanValues {
	all := beanValues{}
	for name, value := range l.namedValues("properties", n) {
		all[option.CamelCase(name)] = value
	}
	return all
}

// take removes all the named properties, and returns the first of their values that is not empty.
func (v beanValues) take(names ...string) (value string) {
	for _, name := range names {
		value = cmp.Or(value, v[name])
		delete(v, name)
	}
	return value
}

// stockBean builds the replacement for one of Camel's own classes.
func (l *loader) stockBean(d *declaration) bean {
	b := bean{kind: aStrategy}
	short := java.SimpleName(d.class)
	// The state layer replaces these classes, so their properties are ignored.
	for suffix, kind := range map[string]string{
		"IdempotentRepository": "an idempotent repository", "MessageIdRepository": "an idempotent repository",
		"AggregationRepository": "an aggregation repository", "SagaService": "a saga service",
	} {
		if strings.HasSuffix(short, suffix) && short != "MemoryIdempotentRepository" {
			return bean{kind: kind}
		}
	}
	properties, arguments := l.beanValues(d.keys.Properties), l.beanValues(d.keys.Constructors)
	switch short {
	case "StringAggregationStrategy":
		b.strategy = processors.Join(properties.take("delimiter"))
	case "UseLatestAggregationStrategy":
		b.strategy = processors.UseLatest()
	case "UseOriginalAggregationStrategy":
		b.strategy = processors.UseOriginal()
	case "GroupedBodyAggregationStrategy":
		b.strategy = processors.GroupBodies()
	case "GroupedMessageAggregationStrategy", "GroupedExchangeAggregationStrategy":
		b.strategy = processors.GroupMessages()
	case "MemoryIdempotentRepository":
		size, _ := strconv.Atoi(cmp.Or(properties.take("cacheSize"), arguments.take("0")))
		b.kind, b.memory = "an idempotent repository", cmp.Or(max(size, 0), 1000)
	case "SpringTransactionPolicy":
		properties.take("transactionManager")
		if b.kind = aPolicy; cmp.Or(properties.take("propagationBehaviorName"), "PROPAGATION_REQUIRED") != "PROPAGATION_REQUIRED" {
			l.failf(d.at, "%s: the only propagation is PROPAGATION_REQUIRED; to run steps outside the transaction, put them in a seda: route and wait for it", d.name)
		}
	default:
		l.failf(d.at, "%s is not supported; the supported Camel classes are the repositories, the components that Sakia has, and the aggregation strategies "+
			"String, UseLatest, UseOriginal, GroupedBody, GroupedMessage and GroupedExchange", d.class)
		return bean{}
	}
	for _, property := range slices.Sorted(maps.Keys(properties)) {
		l.failf(d.at, "%s: the property %s is not supported", d.class, property)
	}
	if len(arguments) > 0 {
		l.failf(d.at, "%s: arguments of its constructor are not supported", d.class)
	}
	return b
}

// bean returns the bean that n refers to, either by name or as #class:NAME. It records an error if the bean is not of
// the given kind.
func (l *loader) bean(n *yaml.Node, kind string) (b bean) {
	name, ok := l.text(kind, n)
	d := l.declaration(routefile.Referred(name))
	switch strategy, own := l.Strategies[routefile.Referred(name)]; {
	case !ok:
	case own && (d == nil || !routefile.IsCamels(d.class) || d.keys.Script != nil):
		if b = (bean{kind: aStrategy, strategy: strategy}); l.mustNotRun(routefile.Referred(name)) {
			b.strategy = processors.Strategy{Add: func(_ context.Context, _, next *route.Exchange) (*route.Exchange, error) {
				return nil, route.Internal(private.Key).Unseen(routefile.Referred(name), next)
			}}
		}
	case d != nil:
		b = l.build(d)
	case strings.HasPrefix(name, "#class:"):
		b = l.build(&declaration{file: l.file, at: n, class: strings.TrimPrefix(name, "#class:")})
	case len(l.beans)+len(l.Strategies) == 0:
		l.failf(n, "unknown bean %q; declare it under beans, with its Java class as the type", routefile.Referred(name))
	default:
		l.fail(n, option.Unknown("bean", routefile.Referred(name), slices.Concat(slices.Collect(maps.Keys(l.beans)), slices.Collect(maps.Keys(l.Strategies)))))
	}
	if b.kind != kind && b.kind != "" {
		l.failf(n, "%s is %s, and %s is needed", n.Value, b.kind, kind)
	}
	return b
}

type withStrategy struct {
	Strategy *yaml.Node `yaml:"aggregationStrategy" of:"text" doc:"The aggregation strategy that combines messages: the name of a bean, #class: followed by one of Camel's strategy classes, or the name of a Go strategy that is built into the runner."`
}

func (l *loader) strategy(n *yaml.Node) processors.Strategy {
	if n == nil {
		return processors.Strategy{}
	}
	return l.bean(n, aStrategy).strategy
}
