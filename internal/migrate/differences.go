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

// A difference is one from docs/camel.md that shows in a route's text.
type difference struct {
	// where is steps, or from and to with a scheme. unless is an option or a key that removes the difference.
	where, unless, text string
}

var differences = []difference{
	{"from:kafka", "groupId", "A Kafka consumer with no groupId gets sakia.ROUTE and not a random one, so a restart resumes."},
	{"to:file to:sftp", "fileExist", "A file is not written over: other bytes get a suffix, unless fileExist=Override."},
	{"from:sftp to:sftp", "knownHostsFile", "The key of an SFTP server must be in ~/.ssh/known_hosts, or in knownHostsFile."},
	{"from:jms to:jms from:activemq to:activemq", "", "JMS is spoken as AMQP 1.0, so the broker needs that protocol on, and an ObjectMessage cannot be read."},
	{"from:amqp to:amqp", "", "amqp: is RabbitMQ's AMQP 0-9-1. For AMQP 1.0 use jms:."},
	{"from:paho-mqtt5", "cleanStart", "The MQTT session is kept while the route is away."},
	{"from:nats to:nats", "jetstreamEnabled", "NATS is always used with JetStream."},
	{"to:exec", "exitValues", "A program has a minute, and only the exit status 0 passes, unless timeout and exitValues say otherwise."},
	{"to:http to:https", "httpMethod", "The header CamelHttpUri does not redirect a call, and a call with a body and no method is a POST even if it has a query."},
	{"to:smtp to:smtps", "useHeaderRecipients", "A mail takes recipients, a sender and a subject from headers only under the useHeader… options."},
	{"from:sql to:sql to:jdbc", "", "Rows are JSON, and the database must be PostgreSQL or SQLite."},
	{"wireTap", "", "A tap's copies keep their order and get tap_* headers. Error handlers and interceptions do not reach them."},
	{"recipientList routingSlip dynamicRouter", "", "A message may name a channel of direct, seda, mock, log, kafka, amqp or rabbitmq, or of allowedSchemes, but no server and no option."},
	{"toD", "", "Text from a message may complete a destination's name, but not its scheme, its server or the names of its options."},
	{"aggregate", "", "Open groups are kept in the state layer, so they outlast a restart."},
	{"circuitBreaker", "onFallback", "An open circuit breaker with no fallback fails the message, and does not skip its steps."},
	{"saga", "", "A saga is kept in the state layer, and a compensation is retried until it passes."},
	{"transacted", "", "A failure rolls the transaction back before any error handler gets it, and a redelivery runs all its steps again."},
	{"unmarshal", "", "A list or a map goes out as JSON, and not as Java spells it."},
}

// differences returns those that apply to what stands under a key.
func (m *Migration) differences(key string, n *yaml.Node) (texts []string) {
	names := []string{key}
	u, err := route.ParseURI(cmp.Or(routefile.Value(n, "uri"), routefile.Value(n, "deadLetterUri"), n.Value))
	if err == nil && slices.Contains([]string{"from", "to", "toD", "wireTap", "deadLetterChannel"}, key) {
		if adapted, err := m.loaded.Endpoint(u.Encode()); err == nil { // a bean may give it another scheme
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
