package routefile

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/route"
)

// IsResource reports whether a Kubernetes resource of that kind contains routes.
func IsResource(kind string) bool {
	return kind == "Pipe" || kind == "KameletBinding" || kind == "Integration"
}

// A resource is the state of reading one Camel K resource.
type resource struct {
	*Set
	file, scope, name string
	deployment        []string // the names of the settings that are only for Kubernetes
}

// ReadResource adds the routes and properties of a Pipe, a KameletBinding or an Integration. The tree must have no
// aliases. ReadResource returns any embedded XML sources, which the caller passes to [Set.ReadXML].
func (s *Set) ReadResource(file string, root *yaml.Node) []XML {
	r := &resource{Set: s, file: file, scope: Place(file, root), name: Value(root, "metadata", "name")}
	spec := Get(root, "spec")
	if spec == nil || spec.Kind != yaml.MappingNode {
		r.fail(root, "this %s has no spec", Value(root, "kind"))
		return nil
	}
	for key, value := range Pairs(Get(root, "metadata", "annotations")) {
		if trait, ok := strings.CutPrefix(key.Value, "trait.camel.apache.org/"); ok && trait == "camel.properties" {
			list := []string{value.Value}
			_ = json.Unmarshal([]byte(value.Value), &list) // if it is not a JSON list, it is a single property
			for _, property := range list {
				r.property(Text(value, property))
			}
		} else if ok {
			r.deployment = append(r.deployment, trait)
		}
	}
	var sources []XML
	if Value(root, "kind") == "Integration" {
		sources = r.integration(spec)
	} else {
		sources = r.pipe(spec)
	}
	if r.deployment != nil {
		r.warnf(Place(file, root), "these settings are for Kubernetes, and have no effect here: %s", strings.Join(r.deployment, ", "))
	}
	return sources
}

func (r *resource) fail(n *yaml.Node, format string, args ...any) {
	r.failf(Place(r.file, n), format, args...)
}

// only reports an error for each key of a mapping that is not in names, a space-separated list.
func (r *resource) only(what string, n *yaml.Node, names string) {
	for key := range Pairs(n) {
		if valid := strings.Fields(names); !slices.Contains(valid, option.CamelCase(key.Value)) {
			r.fail(key, "%s: %w", what, option.Unknown("key", key.Value, valid))
		}
	}
}

func (r *resource) property(n *yaml.Node) {
	name, value, ok := strings.Cut(n.Value, "=")
	if !ok {
		r.fail(n, "write a property as name=value")
		return
	}
	r.Properties = append(r.Properties, Property{Name: strings.TrimSpace(name), Value: strings.TrimSpace(value), Place: Place(r.file, n)})
}

const deploymentKeys = " replicas serviceAccountName profile dependencies repositories integrationKit template resources"

func (r *resource) integration(spec *yaml.Node) (sources []XML) {
	r.only("spec", spec, "flows sources configuration traits"+deploymentKeys)
	r.settings(spec)
	r.flows(Get(spec, "flows"))
	for _, source := range Items(Get(spec, "sources")) {
		content, name := Get(source, "content"), Value(source, "name")
		switch language := strings.ToLower(Value(source, "language") + filepath.Ext(name)); {
		case content == nil || Value(source, "compression") == "true":
			r.fail(source, "the source %s is compressed or has no inline content; load it as a separate file", name)
		case strings.HasSuffix(language, "xml"):
			sources = append(sources, XML{File: r.file, Text: content.Value, Start: &yaml.Node{Line: content.Line + 1, Column: 1}})
		case strings.HasSuffix(language, "yaml") || strings.HasSuffix(language, "yml"):
			var document yaml.Node
			// Leading newlines make the line numbers match those of the enclosing file.
			if err := yaml.Unmarshal([]byte(strings.Repeat("\n", content.Line)+content.Value), &document); err != nil || len(document.Content) == 0 {
				r.fail(content, "the source %s is empty or not valid YAML", name)
			} else {
				r.flows(document.Content[0])
			}
		default:
			r.fail(source, "the source %s is code for the JVM; write it in Go", name)
		}
	}
	return sources
}

func (r *resource) flows(list *yaml.Node) {
	for _, flow := range Items(list) {
		if flow.Kind != yaml.MappingNode {
			r.fail(flow, "a flow is a route or from entry")
		}
		for key, value := range Pairs(flow) {
			r.Entries = append(r.Entries, Entry{File: r.file, Scope: r.scope, Key: key, Value: value})
		}
	}
}

// settings reads the properties in a resource's traits and configuration. It collects the names of all other settings
// for a warning.
func (r *resource) settings(spec *yaml.Node) {
	for _, c := range Items(Get(spec, "configuration")) {
		if value := Get(c, "value"); Value(c, "type") == "property" && value != nil {
			r.property(value)
		} else {
			r.deployment = append(r.deployment, "configuration."+Value(c, "type"))
		}
	}
	for trait, keys := range Pairs(Get(spec, "traits")) {
		if older := Get(keys, "configuration"); older != nil {
			keys = older
		}
		for key, value := range Pairs(keys) {
			if name := trait.Value + "." + key.Value; name != "camel.properties" {
				r.deployment = append(r.deployment, name)
				continue
			}
			for _, property := range Items(value) {
				r.property(property)
			}
		}
	}
}

func (r *resource) pipe(spec *yaml.Node) (sources []XML) {
	r.only("spec", spec, "source steps sink errorHandler integration traits"+deploymentKeys)
	r.settings(spec)
	if integration := Get(spec, "integration"); integration != nil {
		sources = r.integration(integration)
	}
	source, sink := Get(spec, "source"), Get(spec, "sink")
	if source == nil || sink == nil {
		r.fail(spec, "a Pipe needs a source and a sink")
		return sources
	}
	before := len(r.Errors)
	from := r.endpoint(source, "source")
	add(from, "steps", r.conversion(source, "out")...)
	for i, step := range append(slices.Clone(Items(Get(spec, "steps"))), sink) {
		id := map[bool]string{true: "sink", false: fmt.Sprint("action-", i)}[step == sink]
		add(from, "steps", slices.Concat(r.conversion(step, "in"), []*yaml.Node{Under("to", r.endpoint(step, id))}, r.conversion(step, "out"))...)
	}
	keys := Map(spec, "id", r.name)
	if handler := r.errorHandler(Get(spec, "errorHandler")); handler != nil {
		Put(keys, "errorHandler", handler)
	}
	if len(r.Errors) == before {
		r.Entries = append(r.Entries, Entry{File: r.file, Scope: r.scope, Key: Text(spec, "route"), Value: Put(keys, "from", from)})
	}
	return sources
}

// endpoint converts a Pipe's source, step or sink to the keys of a from or a to. A Kamelet gets the same ID as in Camel
// K, because properties address the Kamelet by that ID.
func (r *resource) endpoint(n *yaml.Node, id string) *yaml.Node {
	r.only(id, n, "ref uri properties dataTypes types")
	ref, uri := Get(n, "ref"), Get(n, "uri")
	switch kind, name := Value(ref, "kind"), Get(ref, "name"); {
	case (name == nil) == (uri == nil):
		r.fail(n, "%s: give either a uri, or a ref with a kind and a name", id)
		return Map(n)
	case uri != nil:
	case kind == "Kamelet":
		if own := Take(Get(n, "properties"), "id"); own != nil {
			id = own.Value
		}
		uri = Text(name, "kamelet:"+name.Value+"/"+id)
	case kind == "KafkaTopic":
		uri = Text(name, "kafka:"+name.Value)
	default:
		r.fail(ref, "%s: this %s is known only to its cluster; give a uri, a Kamelet or a KafkaTopic", id, kind)
		return Map(n)
	}
	keys := Under("uri", uri)
	if properties := Get(n, "properties"); len(Items(properties)) > 0 {
		Put(keys, "parameters", properties)
	}
	return keys
}

// conversion returns the steps that convert a message to the data type that an endpoint declares. side is in or out.
func (r *resource) conversion(n *yaml.Node, side string) (steps []*yaml.Node) {
	format := Get(n, "dataTypes", side, "format")
	if format == nil {
		return nil
	}
	name := strings.ReplaceAll(strings.TrimPrefix(format.Value, "camel:"), "/", "-")
	as, ok := map[string][2]string{"text-plain": {"String", "text/plain"}, "application-octet-stream": {"byte[]", "application/octet-stream"}}[name]
	if !ok {
		r.fail(format, "the data type %s is not supported; use text-plain or application-octet-stream, or convert in a step", format.Value)
		return nil
	}
	return []*yaml.Node{Under("convertBodyTo", Text(format, as[0])), Under("setHeader", Map(format, "name", "Content-Type", "constant", as[1]))}
}

func (r *resource) errorHandler(n *yaml.Node) (handler *yaml.Node) {
	r.only("errorHandler", n, "none log sink deadLetterChannel")
	for kind, settings := range Pairs(n) {
		r.only(kind.Value, settings, "endpoint parameters")
		keys := Map(kind)
		switch endpoint := Get(settings, "endpoint"); {
		case handler != nil:
			r.fail(kind, "errorHandler: give one kind")
		case kind.Value == "none":
			handler = Under("noErrorHandler", keys)
			continue
		case kind.Value == "log":
			Put(keys, "deadLetterUri", Text(kind, "log:"+r.name+"?level=ERROR&showBody=false&showException=true&showExchangeId=true"))
		case endpoint == nil:
			r.fail(kind, "%s: endpoint is missing", kind.Value)
		default:
			Put(keys, "deadLetterUri", r.oneURI(r.endpoint(endpoint, "errorHandler")))
		}
		policy := Map(kind)
		for key, value := range Pairs(Get(settings, "parameters")) {
			if strings.HasPrefix(key.Value, "useOriginal") {
				keys.Content = append(keys.Content, key, value)
			} else {
				policy.Content = append(policy.Content, key, value)
			}
		}
		handler = Under("deadLetterChannel", Put(keys, "redeliveryPolicy", policy))
	}
	return handler
}

// oneURI returns an endpoint's URI with its parameters added as options.
func (r *resource) oneURI(keys *yaml.Node) *yaml.Node {
	text := Value(keys, "uri")
	for key, value := range Pairs(Get(keys, "parameters")) {
		if value.Kind != yaml.ScalarNode {
			r.fail(value, "%s: expected a single value", key.Value)
		}
		_, encoded, _ := strings.Cut(route.URI{Options: []route.URIOption{{Name: key.Value, Value: value.Value}}}.Encode(), "?")
		text = WithOption(text, encoded)
	}
	return Text(keys, text)
}

var modeline, modelineProperty = regexp.MustCompile(`(?m)^\s*(?:#|<!--) *camel-k:.*`), regexp.MustCompile(`\sproperty=(\S+)`)

// ReadModeline adds the properties from Camel K modelines, which are comments such as "# camel-k: property=a=b".
func (s *Set) ReadModeline(file, text string) {
	for _, m := range modelineProperty.FindAllStringSubmatch(strings.Join(modeline.FindAllString(text, -1), " "), -1) {
		if name, value, ok := strings.Cut(m[1], "="); ok {
			s.Properties = append(s.Properties, Property{Name: name, Value: value, Place: file, Default: true})
		} else {
			s.Locations = append(s.Locations, Location{From: file, Path: name, Place: file, Optional: true})
		}
	}
}
