// Package kamelet provides the Kamelets from Camel's catalogue that are built into Sakia. Start with [Find].
package kamelet

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/option"
)

//go:embed kamelets.yaml
var catalogueFile []byte

// Kamelet is a built-in Kamelet.
type Kamelet struct {
	// Declared lists the Kamelet's properties, in the notation that the first comment in kamelets.yaml explains.
	Declared []string `yaml:"properties"`
	// From is the Kamelet's route. It is shared, so callers must not modify it.
	From yaml.Node `yaml:"from"`
}

var catalogue = sync.OnceValue(func() (all map[string]*Kamelet) {
	_ = yaml.Unmarshal(catalogueFile, &all) // the file is embedded, and a test loads every Kamelet in it
	return all
})

// Find returns the Kamelet of that name, or nil.
func Find(name string) *Kamelet { return catalogue()[name] }

// Names returns the names of all built-in Kamelets, sorted.
func Names() []string { return slices.Sorted(maps.Keys(catalogue())) }

// Property is a property that a Kamelet accepts.
type Property struct {
	Name string
	// Default is nil if the property must be given.
	Default *string
	only    []string
}

// Properties returns the properties that the Kamelet accepts.
func (k *Kamelet) Properties() (all []Property) {
	for text := range strings.FieldsSeq(strings.Join(k.Declared, " ")) {
		name, value, hasDefault := strings.Cut(strings.Replace(text, "?", "=", 1), "=")
		p := Property{Name: name}
		if choices, limited := strings.CutPrefix(value, "="); limited {
			p.only = strings.Split(choices, "|")
			value = p.only[0]
		}
		if hasDefault {
			p.Default = &value
		}
		all = append(all, p)
	}
	return all
}

// Complete validates the property values for one use of a Kamelet, and adds the values that are derived from them.
// values must already contain the defaults.
func Complete(name string, values map[string]string) error {
	for _, p := range Find(name).Properties() {
		if p.only != nil && !slices.ContainsFunc(p.only, func(v string) bool { return strings.EqualFold(v, values[p.Name]) }) {
			return fmt.Errorf("%s is %q; use %s", p.Name, values[p.Name], option.OneOf(p.only))
		}
	}
	switch family, _, _ := strings.Cut(name, "-"); family {
	case "kafka":
		completeLogin(name, values)
	case "postgresql": // older versions of the Kamelet name the property port
		values["serverPort"] = cmp.Or(values["serverPort"], values["port"])
	case "aws": // an unused override often contains a dummy value, such as none
		if values["overrideEndpoint"] == "false" && !strings.Contains(values["uriEndpointOverride"], "://") {
			values["uriEndpointOverride"] = ""
		}
	case "spring":
		values["url"] = RabbitURL(values["protocol"], values["host"], values["port"], values["username"], values["password"], values["vhost"])
	}
	return nil
}

// RabbitURL builds an AMQP URL from the separate settings that RabbitMQ's Java client uses.
func RabbitURL(scheme, host, port, user, password, vhost string) string {
	u := url.URL{Scheme: scheme, Host: net.JoinHostPort(host, port), Path: "/" + vhost, RawPath: "/" + url.PathEscape(vhost)}
	if user != "" {
		u.User = url.UserPassword(user, password)
	}
	return u.String()
}

// completeLogin derives Kafka's securityProtocol and saslMechanism from saslAuthType. Older versions of the Kamelets
// have no saslAuthType, so it falls back to the Kamelet's name and its user property.
func completeLogin(name string, values map[string]string) {
	kind := strings.ToUpper(values["saslAuthType"])
	switch {
	case kind != "NONE":
	case strings.Contains(name, "-ssl-"):
		kind = "SSL"
	case strings.Contains(name, "-scram-"):
		kind = "SCRAM_SHA_512"
	case values["user"] != "":
		kind = "PLAIN"
	}
	protocol, mechanism := "SASL_SSL", strings.Replace(kind, "SCRAM_SHA_", "SCRAM-SHA-", 1)
	switch kind {
	case "NONE":
		protocol, mechanism = "", ""
	case "SSL":
		protocol, mechanism = "SSL", ""
	case "OAUTH":
		mechanism = "OAUTHBEARER"
	}
	for name, derived := range map[string]string{"securityProtocol": protocol, "saslMechanism": mechanism, "saslUsername": values["user"], "saslPassword": values["password"]} {
		values[name] = cmp.Or(values[name], derived)
	}
}
