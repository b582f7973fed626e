package routefile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/java"
)

// container reads the root element of a Spring or Blueprint file. Its beans and routeContext elements are read later,
// by leftOver.
func (r *reader) container(e *element) {
	optional := r.optional[identity(e.file)]
	if e.get("profile") != "" {
		r.warnf(e.place(), "the beans of the profile %s are left out", e.get("profile"))
		return
	}
	for _, child := range e.children {
		switch {
		case child.name == "property-placeholder" || child.name == "properties" && !child.isCamel():
			r.placeholders(child)
		case child.name == "bean" && placeholderClass.MatchString(child.get("class")):
			r.used[child] = true
			r.placeholders(child)
		case optional && child.name != "beans":
		case slices.Contains(holders, child.name) || slices.Contains([]string{"import", "reference", "annotation-config", "annotation-driven"}, child.name):
		case child.name == "broker":
			r.warnf(child.place(), "this broker is not started; run one beside Sakia, with its AMQP port open")
		case child.isCamel() || slices.Contains([]string{"bean", "beans", "description", "component-scan"}, child.name):
			r.top(child, settings{})
		default:
			r.failf(child.place(), "%s is not supported; from Spring and Blueprint, Sakia reads only bean, import and property-placeholder", child.name)
		}
	}
}

var placeholderClass = regexp.MustCompile(`PlaceholderConfigurer$|\.PropertiesFactoryBean$|\.PropertiesComponent$`)

// placeholders records the properties that a placeholder element defines, and the properties files that it names.
func (r *reader) placeholders(e *element) {
	settings := *e
	if e.name == "bean" {
		settings = r.asElement(e)
	}
	if parser := settings.get("propertiesParserRef", "prefixToken", "propertyPrefix", "placeholder-prefix"); parser != "" {
		r.failf(e.place(), "%s: placeholders with a parser or a prefix of their own are not supported; use {{env:NAME}} or {{secret:NAME/KEY}} for secrets", e.name)
	}
	locations := settings.get("location", "locations")
	var collect func(*element)
	collect = func(e *element) {
		switch e.name {
		case "location":
			locations += "," + strings.TrimSpace(e.text)
		case "propertiesLocation":
			locations += "," + cmp.Or(e.get("resolver"), "classpath") + ":" + e.get("path") + ";optional=" + e.get("optional")
		case "default-properties", "properties", "props":
			for _, p := range e.children {
				r.Properties = append(r.Properties, Property{Name: p.get("name", "key"), Value: r.valueOf(p), Place: p.place(), Default: true})
			}
		}
		for _, child := range e.children {
			collect(child)
		}
	}
	collect(e)
	for location := range strings.SplitSeq(locations, ",") {
		path, flag, _ := strings.Cut(strings.TrimSpace(location), ";optional=")
		if path != "" && !strings.HasPrefix(path, "blueprint:") && !strings.HasPrefix(path, "ref:") { // those name elements that are read anyway
			lenient := flag == "true" || r.optional[identity(e.file)] || settings.get("ignoreMissingLocation", "ignore-resource-not-found", "ignoreResourceNotFound") == "true"
			r.Locations = append(r.Locations, Location{From: e.file, Path: camelPlaceholders(path), Place: e.place(), Optional: lenient})
		}
	}
	if id := e.get("persistent-id"); id != "" { // Karaf stores the values in this file
		r.Locations = append(r.Locations, Location{From: e.file, Path: id + ".cfg", Place: e.place(), Optional: true})
	}
}

var springPlaceholder = regexp.MustCompile(`\$\{([^{}]+)\}`)

func camelPlaceholders(text string) string { return springPlaceholder.ReplaceAllString(text, "{{$1}}") }

// bridged converts Spring's ${…} placeholders in a URI to Camel's {{…}}, if there is a
// BridgePropertyPlaceholderConfigurer. It leaves the URI's options unchanged, because a ${…} there may be a Simple
// expression.
func (r *reader) bridged(uri string) string {
	if !r.hasBridge {
		return uri
	}
	base, _, _ := strings.Cut(uri, "?")
	if strings.HasPrefix(base, "sql:") {
		return uri
	}
	return camelPlaceholders(base) + uri[len(base):]
}

// bean adds an entry for a bean, and returns a reference to it, such as #bean:NAME.
func (r *reader) bean(e *element) (reference string) {
	keys := r.beanKeys(e)
	r.emit(e, "beans", List(e.at, keys))
	return "#bean:" + Value(keys, "name")
}

// beanKeys converts a Spring, Blueprint or Camel bean to its YAML form. A nested bean becomes a separate entry.
func (r *reader) beanKeys(e *element) *yaml.Node {
	name, _, _ := strings.Cut(e.get("id", "name"), ",")
	class := e.get("class", "type", "interface", "factory-bean", "factory-ref", "parent")
	if name == "" {
		r.generated++
		name = fmt.Sprint(java.SimpleName(class), "-", r.generated)
	}
	n, properties, constructors := Map(e.at, "name", name, "type", class), Map(e.at), Map(e.at)
	if factory := e.get("factory-bean", "factory-ref"); factory != "" {
		Put(n, "factoryBean", Text(e.at, factory))
	}
	for _, a := range e.attributes {
		if key, isReference := strings.CutSuffix(a.key.Value, "-ref"); strings.HasSuffix(a.space, "/schema/p") {
			Put(properties, key, Text(a.value, map[bool]string{true: "#bean:"}[isReference]+camelPlaceholders(a.value.Value)))
		}
	}
	var read func(prefix string, children []*element)
	read = func(prefix string, children []*element) {
		for _, c := range children {
			switch key := prefix + c.get("name", "key"); c.name {
			case "properties", "constructors", "props", "map":
				read(prefix, c.children)
			case "constructor-arg", "argument", "constructor":
				Put(constructors, cmp.Or(c.get("index", "name"), strconv.Itoa(len(constructors.Content)/2)), Text(c.at, r.valueOf(c)))
			case "property", "prop", "entry":
				if len(c.children) == 1 && slices.Contains([]string{"properties", "props", "map"}, c.children[0].name) {
					read(key+".", c.children)
				} else {
					Put(properties, key, Text(c.at, r.valueOf(c)))
				}
			case "script":
				Put(n, "script", Text(c.at, c.text))
			}
		}
	}
	read("", e.children)
	if len(constructors.Content) > 0 {
		Put(n, "constructors", constructors)
	}
	if len(properties.Content) > 0 {
		Put(n, "properties", properties)
	}
	return n
}

// valueOf returns a property's value as text. The items of a list are joined with commas.
func (r *reader) valueOf(e *element) string {
	switch ref := e.get("ref", "value-ref"); {
	case ref != "":
		return "#bean:" + ref
	case e.name == "ref":
		return "#bean:" + e.get("bean", "local", "component-id")
	case e.name == "bean":
		return r.bean(e)
	case e.children == nil:
		return camelPlaceholders(cmp.Or(e.get("value"), strings.TrimSpace(e.text)))
	}
	var items []string
	for _, child := range e.children {
		items = append(items, r.valueOf(child))
	}
	return strings.Join(items, ",")
}
