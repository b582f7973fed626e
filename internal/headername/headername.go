// Package headername knows the headers that steer the engine, and those that have two names.
// Camel 4.22 calls Kafka's CamelKafkaKey and so on, where earlier versions and Sakia say kafka.KEY.
package headername

import "strings"

const prefix = "CamelKafka"

var twins = [...]struct{ own, camel string }{
	{"kafka.KEY", prefix + "Key"}, {"kafka.TOPIC", prefix + "Topic"}, {"kafka.PARTITION", prefix + "Partition"},
	{"kafka.OFFSET", prefix + "Offset"}, {"kafka.TIMESTAMP", prefix + "Timestamp"}, {"kafka.PARTITION_KEY", prefix + "PartitionKey"},
	{"kafka.OVERRIDE_TOPIC", prefix + "OverrideTopic"}, {"kafka.OVERRIDE_TIMESTAMP", prefix + "OverrideTimestamp"},
}

// Own returns the name that a header is kept under.
func Own(name string) string {
	if len(name) <= len(prefix) || name[len("Camel")]|0x20 != 'k' { // which settles nearly every name
		return name
	}
	for _, t := range twins {
		if strings.EqualFold(name, t.camel) {
			return t.own
		}
	}
	return name
}

// Camel returns the name that Camel 4.22 has for a header.
func Camel(name string) string {
	for _, t := range twins {
		if strings.EqualFold(name, t.own) {
			return t.camel
		}
	}
	return name
}

// Same reports whether two names mean one header.
func Same(a, b string) bool {
	if len(a) == len(b) { // the two names of a header never are
		return strings.EqualFold(a, b)
	} else if len(a) < len(b) {
		a, b = b, a
	}
	return len(a) > len(prefix) && len(a)-len(b) <= len(prefix)-len("kafka.") && a[0]|0x20 == 'c' && strings.EqualFold(Own(a), b)
}

// Steers reports whether a header steers the engine, and so never crosses the wire.
func Steers(name string) bool {
	return hasPrefixFold(name, "Camel") || hasPrefixFold(name, "kafka.")
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

// WatermillID is where Watermill's Kafka and AMQP marshalers keep a message's UUID.
const WatermillID = "_watermill_message_uuid"
