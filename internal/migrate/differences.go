package migrate

import (
	"cmp"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/route"
)

// A difference is a way in which Sakia behaves differently from Camel and that can be detected from a route's text.
// docs/camel.md has the full list.
type difference struct {
	// where lists the places that the difference applies to: step names, or from:SCHEME and to:SCHEME. unless names an
	// option or key whose presence removes the difference. text is the line for the report.
	where, unless, text string
}

var differences = []difference{
	{"from:kafka", "groupId", "A Kafka consumer without a groupId uses the group sakia.ROUTE instead of a random one, so it resumes after a restart."},
	{"to:file to:sftp", "fileExist", "An existing file is not overwritten: different content is written under a name with a suffix, unless fileExist=Override."},
	{"from:sftp to:sftp", "knownHostsFile", "The key of an SFTP server must be in ~/.ssh/known_hosts, or in knownHostsFile."},
	{"from:jms to:jms from:activemq to:activemq", "", "JMS endpoints connect over AMQP 1.0, so the broker must have that protocol enabled. An ObjectMessage cannot be read."},
	{"from:amqp to:amqp", "", "amqp: is RabbitMQ's AMQP 0-9-1. For AMQP 1.0 use jms:."},
	{"from:paho-mqtt5", "cleanStart", "The MQTT session is kept while the route is disconnected."},
	{"from:nats to:nats", "jetstreamEnabled", "NATS is always used with JetStream."},
	{"to:exec", "exitValues", "A program times out after a minute, and only exit status 0 counts as success. Set timeout and exitValues to change that."},
	{"to:http to:https", "httpMethod", "The header CamelHttpUri does not redirect a call, and a call with a body and no method is a POST even if it has a query."},
	{"to:smtp to:smtps", "useHeaderRecipients", "A mail takes its recipients, sender and subject from headers only if the useHeader… options are set."},
	{"from:sql to:sql to:jdbc", "", "Rows are JSON, and the database must be PostgreSQL or SQLite."},
	{"wireTap", "", "A tap's copies keep their order and get tap_* headers. Error handlers and interceptors do not apply to them."},
	{"recipientList routingSlip dynamicRouter", "", "A URI from a message may name a channel, but not a server or an option. Its scheme must be direct, seda, mock, log, kafka, amqp, rabbitmq or one in allowedSchemes."},
	{"toD", "", "Text from a message may complete a destination's name, but not its scheme, its server or the names of its options."},
	{"aggregate", "", "Open groups are kept in the state layer, so they survive a restart."},
	{"circuitBreaker", "onFallback", "An open circuit breaker with no fallback fails the message instead of skipping its steps."},
	{"saga", "", "A saga is kept in the state layer, and a compensation is retried until it succeeds."},
	{"transacted", "", "A failure rolls the transaction back before any error handler runs, and a redelivery repeats all the transaction's steps."},
	{"unmarshal", "", "A list or a map is sent as JSON, not in the form of Java's toString."},
}

// differences returns the report lines for every difference that applies to n, the value of key, or to anything nested
// in n.
func (m *Migration) differences(key string, n *yaml.Node) (texts []string) {
	names := []string{key}
	u, err := route.ParseURI(cmp.Or(routefile.Value(n, "uri"), routefile.Value(n, "deadLetterUri"), n.Value))
	if err == nil && slices.Contains([]string{"from", "to", "toD", "wireTap", "deadLetterChannel"}, key) {
		if adapted, err := m.loaded.Endpoint(u.Encode()); err == nil { // a component bean may map the scheme to another
			u, _ = route.ParseURI(adapted)
		}
		names = append(names, either(key == "from", "from:", "to:")+u.Scheme)
	}
	has := func(name string) bool {
		return routefile.Get(n, name) != nil || routefile.Get(n, "parameters", name) != nil || m.loaded.Defaults(u.Scheme, name) != "" ||
			slices.ContainsFunc(u.Options, func(o route.URIOption) bool { return option.CamelCase(o.Name) == name })
	}
	for _, d := range differences {
		if slices.ContainsFunc(strings.Fields(d.where), func(where string) bool { return slices.Contains(names, where) }) && (d.unless == "" || !has(d.unless)) {
			texts = append(texts, d.text)
		}
	}
	for inner, value := range routefile.Pairs(n) {
		if inner.Value != "parameters" {
			texts = append(texts, m.differences(option.CamelCase(inner.Value), value)...)
		}
	}
	for i := 0; n.Kind == yaml.SequenceNode && i < len(n.Content); i++ {
		texts = append(texts, m.differences("", n.Content[i])...)
	}
	return texts
}
