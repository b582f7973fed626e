package kamelet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/route"
)

// TopicProperty is the exchange property in which a router action stores the topic for the route's later sends to
// Kafka. Camel uses a header, but an incoming message or a tap's copy could carry that header and redirect the send.
const TopicProperty = "CamelKafkaOverrideTopic"

// IsRouter reports whether a Kamelet sets [TopicProperty].
func IsRouter(name string) bool { return strings.HasSuffix(name, "-router-action") }

// Action returns the processor for a built-in Kamelet that is implemented in Go. values are the Kamelet's properties.
func Action(name string, values map[string]string) (route.Processor, error) {
	switch name {
	case "kafka-manual-commit-action": // does nothing, because Sakia commits a record once it is safe
		return keep(func(*route.Exchange) bool { return true }), nil
	case "has-header-filter-action":
		return keep(func(ex *route.Exchange) bool {
			v := ex.Header(values["name"])
			return v != nil && (values["value"] == "" || route.Text(v) == values["value"])
		}), nil
	case "header-matches-filter-action", "topic-name-matches-filter-action":
		pattern, err := whole(values["regex"])
		return keep(func(ex *route.Exchange) bool {
			v := ex.Header(cmp.Or(values["headerName"], "kafka.TOPIC"))
			return v != nil && pattern.MatchString(route.Text(v))
		}), err
	case "regex-router-action":
		pattern, err := whole(values["regex"])
		replacement := regexp.MustCompile(`\$(\d)`).ReplaceAllString(values["replacement"], "$${$1}") // Go would read $1y as the group named 1y
		return route.ProcessorFunc(func(_ context.Context, ex *route.Exchange) error {
			if topic := route.Text(ex.Header("kafka.TOPIC")); topic != "" && pattern.MatchString(topic) {
				ex.Properties()[TopicProperty] = pattern.ReplaceAllString(topic, replacement)
			}
			return nil
		}), err
	case "timestamp-router-action":
		return timestampRouter(values)
	}
	return fieldAction(name, values)
}

func keep(matches func(*route.Exchange) bool) route.ProcessorFunc {
	return func(_ context.Context, ex *route.Exchange) error {
		ex.Stopped = !matches(ex)
		return nil
	}
}

func whole(pattern string) (*regexp.Regexp, error) {
	if _, err := regexp.Compile(pattern); err != nil {
		return nil, fmt.Errorf("regex: %w", err)
	}
	return regexp.Compile(`^(?:` + pattern + `)$`)
}

func timestampRouter(values map[string]string) (route.Processor, error) {
	// In Java, Y is the week-based year, but people usually write it when they mean the calendar year.
	header, format := values["timestampHeaderName"], strings.ReplaceAll(values["timestampFormat"], "Y", "y")
	stamp, err := lang.Simple("${date-with-timezone:header[" + header + "]:UTC:" + format + "}")
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		if ex.Header(header) == nil {
			return route.Permanent(errors.New("the message has no header " + header))
		}
		text, err := stamp.Evaluate(ctx, ex)
		ex.Properties()[TopicProperty] = strings.NewReplacer("$[topic]", route.Text(ex.Header("kafka.TOPIC")), "$[timestamp]", route.Text(text)).Replace(values["topicFormat"])
		return err
	}), err
}
