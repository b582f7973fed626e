// Package headername identifies the headers that control the engine, and maps between the two names of Kafka's headers.
// Camel 4.22 uses names such as CamelKafkaKey, where earlier versions and Sakia use kafka.KEY.
package headername

import "strings"

const prefix = "CamelKafka"

var twins = [...]struct{ own, camel string }{
	{"kafka.KEY", prefix + "Key"}, {"kafka.TOPIC", prefix + "Topic"}, {"kafka.PARTITION", prefix + "Partition"},
	{"kafka.OFFSET", prefix + "Offset"}, {"kafka.TIMESTAMP", prefix + "Timestamp"}, {"kafka.PARTITION_KEY", prefix + "PartitionKey"},
	{"kafka.OVERRIDE_TOPIC", prefix + "OverrideTopic"}, {"kafka.OVERRIDE_TIMESTAMP", prefix + "OverrideTimestamp"},
}

// Own returns the name under which Sakia stores a header, such as kafka.KEY for CamelKafkaKey.
func Own(name string) string {
	if len(name) <= len(prefix) || name[len("Camel")]|0x20 != 'k' { // a fast path for nearly every name
		return name
	}
	for _, t := range twins {
		if strings.EqualFold(name, t.camel) {
			return t.own
		}
	}
	return name
}

// Camel returns the name that Camel 4.22 uses for a header.
func Camel(name string) string {
	for _, t := range twins {
		if strings.EqualFold(name, t.own) {
			return t.camel
		}
	}
	return name
}

// Same reports whether two names refer to the same header.
func Same(a, b string) bool {
	if len(a) == len(b) { // a Kafka header's two names always differ in length
		return strings.EqualFold(a, b)
	} else if len(a) < len(b) {
		a, b = b, a
	}
	return len(a) > len(prefix) && len(a)-len(b) <= len(prefix)-len("kafka.") && a[0]|0x20 == 'c' && strings.EqualFold(Own(a), b)
}

// Steers reports whether a header controls the engine. Such a header is never read from or written to a transport.
func Steers(name string) bool {
	return hasPrefixFold(name, "Camel") || hasPrefixFold(name, "kafka.")
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

// WatermillID is where Watermill's Kafka and AMQP marshalers keep a message's UUID.
const WatermillID = "_watermill_message_uuid"
