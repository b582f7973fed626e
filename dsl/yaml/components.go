package yaml

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/edition"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/route"
)

// component returns the component for a scheme. If several have the scheme, the last one wins, as in an engine.
func (c Config) component(scheme string) (route.Component, bool) {
	for _, component := range slices.Backward(c.Components) {
		if slices.Contains(component.Schemes(), scheme) {
			return component, true
		}
	}
	return route.Component{}, false
}

func (c Config) hasScheme(scheme string) bool {
	_, ok := c.component(scheme)
	return ok
}

// configureComponents declares the beans, and derives the components' default options from the beans and the
// properties.
func (l *loader) configureComponents() {
	for _, e := range l.Entries {
		if e.Key.Value == "beans" {
			l.file = e.File
			l.declareBeans(e.Value, l.beans, e.Optional)
		}
	}
	l.declareBeansOfProperties()
	l.readSettings()
	if l.server.Port > 0 {
		l.setDefault("platform-http", "port", strconv.Itoa(l.server.Port))
	}
	if l.setDefault("platform-http", "host", l.server.Host); l.server.MaxBody > 0 {
		l.setDefault("platform-http", "maxBodySize", strconv.Itoa(l.server.MaxBody)+"B")
	}
	l.autowire()
}

// setDefault sets the default value of a component's option, unless a property or the option's environment variable
// already sets it.
func (l *loader) setDefault(scheme, name, value string) {
	c, ok := l.component(scheme)
	given := slices.ContainsFunc(c.Options(), func(o route.OptionInfo) bool {
		return o.Name == name && o.Env != "" && os.Getenv(o.Env)+os.Getenv(o.Env+"_FILE") != ""
	})
	if ok && !given && !slices.ContainsFunc(c.Schemes(), func(s string) bool { return l.componentDefault(s, name) != "" }) {
		l.defaults.Store([2]string{scheme, name}, value)
	}
}

// autowire turns beans into component defaults. As in Camel, a component with no server configured uses a declared
// connection if there is exactly one of its kind. A component bean's options become defaults too, so that they also
// apply to endpoints that are computed from a message, which the loader never sees.
func (l *loader) autowire() {
	connections, components, isReferred := map[string][]bean{}, map[string][]bean{}, l.referredBeans(l.beans)
	for _, name := range slices.Sorted(maps.Keys(l.beans)) {
		if d := l.beans[name]; componentScheme(d.class) != "" {
			b := l.build(d)
			components[b.scheme] = append(components[b.scheme], b)
		} else if connectionScheme(d.class) != "" && !isReferred[name] {
			b := l.build(d)
			connections[b.scheme] = append(connections[b.scheme], b)
		}
	}
	for scheme, all := range components {
		if c, ok := l.component(scheme); ok && len(all) == 1 && slices.Contains(c.Schemes(), all[0].name) {
			for _, o := range all[0].options {
				l.setDefault(scheme, o.Name, o.Value)
			}
		}
	}
	for scheme, all := range connections {
		if len(all) == 1 && len(all[0].options) == 1 {
			l.setDefault(scheme, all[0].options[0].Name, all[0].options[0].Value)
		}
	}
}

// componentSetting checks the property name, which is "camel.component." followed by key.
func (l *loader) componentSetting(name, key string) error {
	scheme, setting, _ := strings.Cut(key, ".")
	c, known := l.component(scheme)
	first, _, within := strings.Cut(option.CamelCase(setting), ".")
	switch {
	case setting == "enabled":
		return nil
	case !known && sameAs[scheme] != "" && scheme != "servlet":
		return fmt.Errorf("Sakia runs %s: endpoints as %s:, so give this setting as %s%[2]s.OPTION", scheme, sameAs[scheme], componentPrefix)
	case !known:
		var schemes []string
		for _, c := range l.Components {
			schemes = append(schemes, c.Schemes()...)
		}
		if edition.LacksScheme(scheme) != nil || option.Nearest(scheme, schemes) == "" { // not a typo: only a route that uses the scheme is rejected
			return nil
		}
		return option.Unknown("component", scheme, schemes)
	case within && l.beans[componentPrefix+scheme+"."+first] != nil: // a property of the bean that the option declares with #class:
		l.used[name] = true
		return nil
	}
	value, err := l.resolve("{{" + name + "}}")
	if at := (&yaml.Node{}); err == nil && slices.Contains(beanOptions, first) && strings.HasPrefix(value, "#") {
		if l.places[at] = l.placeOfProperty(name); strings.HasPrefix(value, "#class:") {
			value = componentPrefix + scheme + "." + first
		}
		l.defaults.Store([2]string{scheme, first}, "")
		options, _ := l.optionsOf(at, first, value)
		for _, o := range options {
			l.defaults.Store([2]string{scheme, o.Name}, o.Value)
		}
	} else if err == nil {
		err = c.CheckOption(setting, value)
	}
	return prefixed(componentPrefix+scheme, err)
}

// beanOptions are the endpoint options whose value Camel looks up as a bean.
var beanOptions = strings.Fields("connectionFactory dataSource transactionManager idempotentRepository")

// reference returns a node that contains a bean's name. Errors about the node are reported at the location of at.
func (l *loader) reference(at *yaml.Node, name string) *yaml.Node {
	n := routefile.Text(at, name)
	l.places[n] = l.place(at)
	return n
}

// optionsOf resolves one of the [beanOptions] whose value names a bean. It returns the URI options that replace it.
func (l *loader) optionsOf(at *yaml.Node, name, value string) (options []route.URIOption, ok bool) {
	before, reference := len(l.errs), l.reference(at, value)
	switch name {
	case "transactionManager":
		l.bean(reference, aManager)
	case "idempotentRepository":
		b := l.bean(reference, "an idempotent repository")
		if options = []route.URIOption{{Name: name, Value: cmp.Or(b.name, "files")}}; b.memory > 0 {
			options = []route.URIOption{{Name: "idempotent", Value: "true"}}
		}
	case "dataSource":
		if l.declaration(routefile.Referred(value)) != nil || routefile.Referred(value) != "dataSource" { // Spring Boot provides dataSource without a declaration
			options = l.bean(reference, aDataSource).options
		}
	default:
		options = l.bean(reference, aFactory).options
	}
	return options, len(l.errs) == before
}

// A framework lists the properties from which Spring Boot or Quarkus creates a connection bean.
type framework struct{ bean, class, prefix, url, user string }

var namedDataSource = regexp.MustCompile(`^(quarkus\.datasource\."?([\w-]+)"?\.)jdbc\.url$`)

var frameworks = []framework{
	{"dataSource", "javax.sql.DataSource", "spring.datasource.", "url", "username"},
	{"dataSource", "javax.sql.DataSource", "quarkus.datasource.", "jdbc.url", "username"},
	{"jmsConnectionFactory", "jakarta.jms.ConnectionFactory", "spring.artemis.", "brokerUrl", "user"},
	{"jmsConnectionFactory", "jakarta.jms.ConnectionFactory", "quarkus.artemis.", "url", "username"},
	{"jmsConnectionFactory", "jakarta.jms.ConnectionFactory", "quarkus.qpid-jms.", "url", "username"},
	{"jmsConnectionFactory", "org.apache.activemq.ActiveMQConnectionFactory", "spring.activemq.", "brokerUrl", "user"},
}

// declareBeansOfProperties declares the beans that properties define: camel.beans.NAME, component options with a
// #class: value, and the connections of Spring Boot and Quarkus.
func (l *loader) declareBeansOfProperties() {
	add := func(name, class, place string, properties *yaml.Node, optional bool) {
		at := &yaml.Node{}
		l.places[at] = place
		l.declare(l.beans, &declaration{at: at, name: name, class: class, optional: optional, keys: beanKeys{Properties: properties}})
	}
	for _, group := range []string{"camel.beans.", componentPrefix} {
		settings := l.settingsNode(group)
		for key, value := range routefile.Pairs(settings) {
			class, _, _ := l.property(0, strings.Trim(value.Value, "{}"))
			if isBean := group != componentPrefix && !strings.Contains(key.Value, "."); !isBean && (group != componentPrefix || !strings.HasPrefix(class, "#class:")) {
				continue
			}
			properties := routefile.Map(key)
			for inner, value := range routefile.Pairs(settings) {
				if property, ok := strings.CutPrefix(inner.Value, key.Value+"."); ok {
					routefile.Put(properties, property, value)
				}
			}
			name := key.Value
			if scheme, setting, _ := strings.Cut(name, "."); group == componentPrefix {
				name = componentPrefix + scheme + "." + option.CamelCase(setting)
			}
			add(name, class, l.places[key], properties, false)
		}
	}
	all := slices.Clone(frameworks)
	for _, name := range slices.Sorted(maps.Keys(l.properties)) {
		if m := namedDataSource.FindStringSubmatch(name); m != nil {
			all = append(all, framework{m[2], "javax.sql.DataSource", m[1], "jdbc.url", "username"})
		}
	}
	for _, f := range all {
		properties, place := routefile.Map(&yaml.Node{}), ""
		for key, property := range map[string]string{"url": f.url, "user": f.user, "password": "password"} {
			names := spellings(f.prefix, property)
			if value, _, _ := l.property(0, names...); value != "" {
				routefile.Put(properties, key, routefile.Text(properties, value))
				place = cmp.Or(l.placeOfProperty(names[0]), l.placeOfProperty(names[1]), place)
			}
		}
		if routefile.Get(properties, "url") != nil && l.beans[f.bean] == nil {
			add(f.bean, f.class, cmp.Or(place, fmt.Sprint(f.prefix, f.url)), properties, true)
		}
	}
}
