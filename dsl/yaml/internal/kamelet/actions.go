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

// TopicProperty is where a router action leaves the topic for the route's sends to Kafka. Camel has it in a header,
// which a message or a tap's copy could bring along.
const TopicProperty = "CamelKafkaOverrideTopic"

// IsRouter reports whether a Kamelet sets [TopicProperty].
func IsRouter(name string) bool { return strings.HasSuffix(name, "-router-action") }

// Action returns the step of a Kamelet that is written in Go.
func Action(name string, values map[string]string) (route.Processor, error) {
	switch name {
	case "kafka-manual-commit-action": // a record is committed once it is safe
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
		replacement := regexp.MustCompile(`\$(\d)`).ReplaceAllString(values["replacement"], "$${$1}") // Go would read $1y as a name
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
	// Y is the year of the week, which people write for the year.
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
