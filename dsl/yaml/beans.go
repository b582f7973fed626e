package yaml

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/processors"
)

const aStrategy = "an aggregation strategy"

// A bean is one of Camel's stock classes.
type bean struct {
	name, kind string
	strategy   processors.Strategy
	memory     int // keys of an idempotent repository that is not in the state layer
}

type beanKeys struct {
	Name       string     `yaml:"name,required" doc:"What steps call it."`
	Type       string     `yaml:"type,required" doc:"One of Camel's aggregation strategies or repositories."`
	Properties *yaml.Node `yaml:"properties" of:"values" doc:"Its settings."`
}

func (l *loader) defineBeans(list *yaml.Node, into map[string]bean) {
	for _, item := range l.items(list) {
		var keys beanKeys
		if l.decode("bean", item, &keys); keys.Type == "" {
			continue
		} else if _, twice := into[keys.Name]; twice {
			l.failf(item, "the bean %s is defined twice", keys.Name)
		}
		into[keys.Name] = l.newBean(item, keys.Name, keys.Type, l.namedValues("properties", keys.Properties))
	}
}

// newBean returns a bean of no kind after a mistake.
func (l *loader) newBean(at *yaml.Node, name, class string, properties map[string]string) (b bean) {
	class = strings.TrimPrefix(class, "#class:")
	take := func(property string) string {
		defer delete(properties, property)
		return properties[property]
	}
	b = bean{name: name, kind: aStrategy}
	switch short := class[strings.LastIndexByte(class, '.')+1:]; {
	case !strings.HasPrefix(class, "org.apache.camel."):
		l.failf(at, "%s is a Java class; write it in Go, and give it to your runner as one of its Processors or Strategies", class)
		return bean{}
	case short == "StringAggregationStrategy":
		b.strategy = processors.Join(take("delimiter"))
	case short == "UseLatestAggregationStrategy":
		b.strategy = processors.UseLatest()
	case short == "UseOriginalAggregationStrategy":
		b.strategy = processors.UseOriginal()
	case short == "GroupedBodyAggregationStrategy":
		b.strategy = processors.GroupBodies()
	case short == "GroupedMessageAggregationStrategy" || short == "GroupedExchangeAggregationStrategy":
		b.strategy = processors.GroupMessages()
	case short == "MemoryIdempotentRepository":
		size, _ := strconv.Atoi(take("cacheSize"))
		b.kind, b.memory = "an idempotent repository", cmp.Or(max(size, 0), 1000)
	// The state layer takes the place of these, so their settings have nothing to set.
	case strings.HasSuffix(short, "IdempotentRepository") || strings.HasSuffix(short, "MessageIdRepository"):
		return bean{name: name, kind: "an idempotent repository"}
	case strings.HasSuffix(short, "AggregationRepository"):
		return bean{name: name, kind: "an aggregation repository"}
	case strings.HasSuffix(short, "SagaService"):
		return bean{name: name, kind: "a saga service"}
	default:
		l.failf(at, "%s is not supported; of Camel's classes there are the repositories, and the aggregation strategies "+
			"String, UseLatest, UseOriginal, GroupedBody, GroupedMessage and GroupedExchange", class)
		return bean{}
	}
	for _, property := range slices.Sorted(maps.Keys(properties)) {
		l.failf(at, "%s: the property %s is not supported", class, property)
	}
	return b
}

func referred(name string) string { return strings.TrimPrefix(strings.TrimPrefix(name, "#bean:"), "#") }

// bean returns the one that n names, or gives the class of.
func (l *loader) bean(n *yaml.Node, kind string) bean {
	name, ok := l.text(kind, n)
	b, defined := l.beans[referred(name)]
	if l.instance != nil && !defined {
		b, defined = l.instance.beans[referred(name)]
	}
	switch strategy, own := l.Strategies[referred(name)]; {
	case !ok || defined:
	case own:
		b = bean{kind: aStrategy, strategy: strategy}
	case strings.HasPrefix(name, "#class:"):
		b = l.newBean(n, "", name, nil)
	case len(l.beans)+len(l.Strategies) == 0:
		l.failf(n, "unknown bean %q; declare it under beans, with one of Camel's classes as its type", name)
	default:
		l.fail(n, option.Unknown("bean", name, slices.Concat(slices.Collect(maps.Keys(l.beans)), slices.Collect(maps.Keys(l.Strategies)))))
	}
	if b.kind != kind && b.kind != "" {
		l.failf(n, "%s is %s, and %s is needed", n.Value, b.kind, kind)
	}
	return b
}

type withStrategy struct {
	Strategy *yaml.Node `yaml:"aggregationStrategy" of:"text" doc:"How messages are combined: a bean, #class: and one of Camel's classes, or one of the runner's own."`
}

func (l *loader) strategy(n *yaml.Node) processors.Strategy {
	if n == nil {
		return processors.Strategy{}
	}
	return l.bean(n, aStrategy).strategy
}
