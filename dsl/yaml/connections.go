package yaml

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/dsl/yaml/internal/kamelet"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/route"
)

// connectionScheme returns the URI scheme that a connection factory or DataSource class is for, or "" for any other
// class.
func connectionScheme(class string) string {
	switch {
	case strings.HasSuffix(class, "DataSource"):
		return "sql"
	case !strings.HasSuffix(class, "ConnectionFactory"):
		return ""
	case strings.Contains(class, "rabbit"):
		return "rabbitmq"
	case amqpClient.MatchString(class):
		return "jms"
	}
	return ""
}

// componentScheme returns the URI scheme of a Camel component class, or "" for any other class.
func componentScheme(class string) string {
	if !strings.HasPrefix(class, "org.apache.") {
		return ""
	}
	return map[string]string{
		"JmsComponent": "jms", "ActiveMQComponent": "jms", "AMQPComponent": "jms", "SjmsComponent": "jms", "Sjms2Component": "jms",
		"JmsConfiguration": "jms", "ActiveMQConfiguration": "jms", "KafkaComponent": "kafka", "KafkaConfiguration": "kafka",
		"SqlComponent": "sql", "SpringRabbitMQComponent": "rabbitmq", "SedaComponent": "seda",
		"DirectComponent": "direct", "LogComponent": "log", "MockComponent": "mock", "TimerComponent": "timer", "FileComponent": "file",
	}[java.SimpleName(class)]
}

// connection converts a DataSource or a connection factory into a single URI option that contains both the server and
// the credentials. Keeping them together ensures that the password is never sent to a different server that an endpoint
// names itself.
func (l *loader) connection(d *declaration) bean {
	b := bean{scheme: connectionScheme(d.class), kind: aFactory}
	if b.scheme == "sql" {
		b.kind = aDataSource
	}
	properties, arguments := l.beanValues(d.keys.Properties), l.beanValues(d.keys.Constructors)
	if first := arguments["0"]; strings.HasPrefix(first, "#") {
		properties["connectionFactory"] = first
	}
	if inner := properties.take("connectionFactory", "targetConnectionFactory", "targetDataSource", "dataSource"); inner != "" { // a pool that wraps another connection bean
		b.options, _ = l.optionsOf(d.at, map[bool]string{true: "dataSource", false: "connectionFactory"}[b.scheme == "sql"], inner)
		if user := properties.take("username"); user != "" && len(b.options) == 1 { // an adapter that adds credentials
			b.options = []route.URIOption{{Name: b.options[0].Name, Value: withLogin(b.options[0].Value, user, properties.take("password"))}}
		}
		return b
	}
	// Constructors differ in the order of their arguments. The argument that looks like a URL is the URL, and of the
	// others the user comes before the password.
	for _, index := range slices.Sorted(maps.Keys(arguments)) {
		if name := map[bool]string{true: "user", false: "password"}[properties["user"] == ""]; properties["url"] == "" && urlStart.MatchString(arguments[index]) {
			properties["url"] = arguments[index]
		} else {
			properties[name] = arguments[index]
		}
	}
	b.options = l.address(d, b.scheme, properties)
	maps.DeleteFunc(properties, func(name, _ string) bool { return poolSetting.MatchString(name) })
	if len(properties) > 0 {
		l.warnf(d.at, "%s: these properties are ignored: %s", d.name, strings.Join(slices.Sorted(maps.Keys(properties)), ", "))
	}
	return b
}

var (
	amqpClient  = regexp.MustCompile(`activemq|qpid|messaginghub|^(javax|jakarta|org\.springframework)\.jms\.`)
	urlStart    = regexp.MustCompile(`^\(?(jdbc:|failover:|\w+://)`)
	poolSetting = regexp.MustCompile(`(?i)^(driver|max|min|initial|pool|idle|validation|test|trust(AllP|edP))|timeout`)
	brokerURL   = regexp.MustCompile(`\w+://[^,()]*`)
)

// address removes the server and the credentials from a bean's properties, and returns them as a URI option. It returns
// no option if the properties name no server.
func (l *loader) address(d *declaration, scheme string, properties beanValues) []route.URIOption {
	address := properties.take("url", "URL", "jdbcUrl", "brokerURL", "brokerUrl", "remoteURI", "uri")
	user, password := properties.take("user", "username", "userName"), properties.take("password")
	switch {
	case scheme == "rabbitmq":
		u, _ := url.Parse(cmp.Or(address, "amqp://localhost"))
		if u == nil || u.User != nil {
			return []route.URIOption{{Name: "url", Value: address}}
		}
		host, port := cmp.Or(properties.take("host"), u.Hostname()), cmp.Or(properties.take("port"), u.Port(), map[bool]string{true: "5671", false: "5672"}[u.Scheme == "amqps"])
		return []route.URIOption{{Name: "url", Value: kamelet.RabbitURL(u.Scheme, host, port, user, password, cmp.Or(properties.take("virtualHost"), strings.TrimPrefix(u.Path, "/"), "/"))}}
	case scheme == "sql":
		if database := properties.take("databaseName"); address == "" && strings.Contains(d.class, "postgresql") {
			address = "postgres://" + cmp.Or(properties.take("serverName", "serverNames"), "localhost") + ":" + cmp.Or(properties.take("portNumber", "portNumbers"), "5432") + "/" + database
		}
		if address == "" {
			return nil
		}
		return []route.URIOption{{Name: "dataSource", Value: withLogin(strings.TrimPrefix(address, "jdbc:"), user, password)}}
	case strings.HasPrefix(address, "vm:"):
		l.warnf(d.at, "%s: Sakia has no embedded broker, so vm:// connects to the broker at $JMS_URL, or else at localhost:5672", d.name)
		return nil
	case address == "" && user == "":
		return nil
	}
	servers := brokerURL.FindAllString(strings.Replace(cmp.Or(address, "tcp://localhost:61616"), "failover://", "", 1), -1)
	if len(servers) > 1 {
		l.warnf(d.at, "%s: only the first broker in the list is used; while it is down, Sakia retries it and does not fail over", d.name)
	}
	if strings.HasPrefix(d.class, "org.apache.") && strings.Contains(d.class, "activemq") && !strings.Contains(d.class, "artemis") {
		l.warnf(d.at, "%s: Sakia speaks AMQP 1.0 and not OpenWire; Artemis accepts both on one port, but for ActiveMQ Classic give the port of its amqp connector", d.name)
	}
	if address = append(servers, address)[0]; strings.Contains(strings.ToLower(address), "sslenabled=true") {
		address = strings.Replace(address, "tcp://", "ssl://", 1)
	}
	return []route.URIOption{{Name: "brokerURL", Value: withLogin(address, user, password)}}
}

// withLogin adds credentials to a URL. It returns an invalid URL unchanged, so that the component reports the error.
func withLogin(address, user, password string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || user == "" {
		return address
	}
	u.User = url.UserPassword(user, password)
	return u.String()
}

// componentBean converts a component bean, or a component's configuration bean, into URI options. They apply to the
// endpoints that use the bean's name as their scheme.
func (l *loader) componentBean(d *declaration) bean {
	b := bean{kind: aComponent, scheme: componentScheme(d.class)}
	properties := l.beanValues(d.keys.Properties)
	if argument := l.beanValues(d.keys.Constructors)["0"]; argument != "" {
		inner := l.declaration(routefile.Referred(argument))
		properties[map[bool]string{true: "configuration", false: "connectionFactory"}[inner != nil && componentScheme(inner.class) != ""]] = argument
	}
	if configuration := properties.take("configuration"); configuration != "" {
		b.options = l.bean(l.reference(d.at, configuration), aComponent).options
	}
	if b.scheme == "jms" && cmp.Or(properties["brokerURL"], properties["brokerUrl"]) != "" {
		b.options = withOptions(l.address(d, b.scheme, properties), b.options)
	}
	properties.take("usePooledConnection", "trustAllPackages")
	c, known := l.component(b.scheme)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		own := []route.URIOption{{Name: strings.Replace(name, "userName", "username", 1), Value: properties[name]}}
		if slices.Contains(beanOptions, name) && strings.HasPrefix(properties[name], "#") {
			own, _ = l.optionsOf(d.at, name, properties[name])
		} else if known && l.fail(d.at, prefixed(d.name, c.CheckOption(own[0].Name, own[0].Value))) {
			continue
		}
		b.options = withOptions(own, b.options)
	}
	return b
}

// withOptions returns own, followed by the defaults that own does not set.
func withOptions(own, defaults []route.URIOption) []route.URIOption {
	for _, o := range defaults {
		if !slices.ContainsFunc(own, func(given route.URIOption) bool { return given.Name == o.Name }) {
			own = append(slices.Clip(own), o)
		}
	}
	return own
}
