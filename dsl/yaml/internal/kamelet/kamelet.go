// Package kamelet has the Kamelets of Camel's catalogue that are built in. Start with [Find].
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

// Kamelet is one of them.
type Kamelet struct {
	// Declared has its properties, as the catalogue's first comment explains.
	Declared []string `yaml:"properties"`
	// From is its route. Nothing may edit it.
	From yaml.Node `yaml:"from"`
}

var catalogue = sync.OnceValue(func() (all map[string]*Kamelet) {
	_ = yaml.Unmarshal(catalogueFile, &all) // a test uses each of them
	return all
})

// Find returns the Kamelet of that name, or nil.
func Find(name string) *Kamelet { return catalogue()[name] }

// Names lists them all.
func Names() []string { return slices.Sorted(maps.Keys(catalogue())) }

// Property is one that a Kamelet takes.
type Property struct {
	Name string
	// Default is nil if the property must be given.
	Default *string
	only    []string
}

// Properties lists those that the Kamelet takes.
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

// Complete checks the values of one use, which include the defaults, and adds those that follow from them.
func Complete(name string, values map[string]string) error {
	for _, p := range Find(name).Properties() {
		if p.only != nil && !slices.ContainsFunc(p.only, func(v string) bool { return strings.EqualFold(v, values[p.Name]) }) {
			return fmt.Errorf("%s is %q; use %s", p.Name, values[p.Name], option.OneOf(p.only))
		}
	}
	switch family, _, _ := strings.Cut(name, "-"); family {
	case "kafka":
		completeLogin(name, values)
	case "postgresql": // older versions call it port
		values["serverPort"] = cmp.Or(values["serverPort"], values["port"])
	case "aws": // files keep a stand-in there, such as none
		if values["overrideEndpoint"] == "false" && !strings.Contains(values["uriEndpointOverride"], "://") {
			values["uriEndpointOverride"] = ""
		}
	case "spring":
		values["url"] = RabbitURL(values["protocol"], values["host"], values["port"], values["username"], values["password"], values["vhost"])
	}
	return nil
}

// RabbitURL joins what RabbitMQ's Java client takes apart.
func RabbitURL(scheme, host, port, user, password, vhost string) string {
	u := url.URL{Scheme: scheme, Host: net.JoinHostPort(host, port), Path: "/" + vhost, RawPath: "/" + url.PathEscape(vhost)}
	if user != "" {
		u.User = url.UserPassword(user, password)
	}
	return u.String()
}

// completeLogin derives Kafka's two settings from saslAuthType, or from the name and the user that older versions have.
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
