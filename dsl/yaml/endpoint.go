package yaml

import (
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/route"
)

type endpointKeys struct {
	URI        *yaml.Node `yaml:"uri,short required" of:"text" doc:"The endpoint's URI. It can be just the scheme if parameters supplies the rest."`
	Parameters *yaml.Node `yaml:"parameters,blank" of:"values" doc:"The endpoint's options as a map, instead of or in addition to the options in the URI."`
}

// uri returns the URI of a destination. It also translates kamelet:, bean:, jdbc: and Camel's HTTP clients into
// endpoints that Sakia has.
func (l *loader) uri(e endpointKeys) (string, bool) {
	text, ok := l.written(e)
	switch u, _ := route.ParseURI(text); {
	case ok && u.Scheme == "kamelet":
		return l.callKamelet(e.URI, u)
	case ok && u.Scheme == "bean" && !l.hasScheme(u.Scheme):
		return l.beanEndpoint(e.URI, u)
	case ok && u.Scheme == "jdbc" && !l.hasScheme(u.Scheme):
		return l.jdbc(e.URI, u)
	case ok && slices.Contains(servers, u.Scheme) && !l.hasScheme(u.Scheme) && strings.HasPrefix(u.Path, "http"): // as in netty-http:http://host
		return strings.TrimPrefix(text, u.Scheme+":"), true
	}
	return text, ok
}

// written joins an endpoint's uri and parameters into one URI. Placeholders in option values are resolved after the URI
// is parsed, so that a password that contains & or % is kept intact.
func (l *loader) written(e endpointKeys) (string, bool) {
	raw, ok := l.raw("uri", e.URI)
	base, query := raw, ""
	for i := range len(raw) {
		if raw[i] == '?' && strings.Count(raw[:i], "{") <= strings.Count(raw[:i], "}") {
			base, query = raw[:i], raw[i+1:]
			break
		}
	}
	base, err := l.resolve(base)
	if !ok || l.fail(e.URI, err) {
		return "", false
	}
	if strings.HasPrefix(base, "$") && query == "" && e.Parameters == nil {
		return base, true // a template for the whole URI
	}
	if query != "" && strings.Contains(base, "?") {
		base += "&"
	} else if query != "" {
		base += "?"
	}
	if before, _, after, found := cutPlaceholder(query); found && before+after == "" {
		if query, err = l.resolve(query); l.fail(e.URI, err) { // one placeholder for all the options
			return "", false
		}
	}
	u, err := route.ParseURI(base + query)
	if l.fail(e.URI, err) {
		return "", false
	}
	options := u.Options
	u.Options = nil
	add := func(name, raw, value string, valid bool) {
		if ok = ok && valid; value != "" || !strings.HasPrefix(raw, "{{?") { // omit an option whose optional placeholder has no value
			u.Options = append(u.Options, route.URIOption{Name: name, Value: value})
		}
	}
	for _, o := range options {
		value, err := l.resolve(o.Value)
		add(o.Name, o.Value, value, !l.fail(e.URI, err))
	}
	if e.Parameters != nil {
		for _, p := range l.pairs("parameters", e.Parameters) {
			value, valid := l.parameter(p)
			add(p.key.Value, p.value.Value, value, valid)
		}
	}
	if !ok {
		return u.Encode(), false
	}
	u, ok = l.adapt(e.URI, u)
	return u.Encode(), ok
}

func (l *loader) parameter(p pair) (string, bool) {
	var values []string
	ok := true
	for _, item := range l.items(p.value) {
		value, valid := l.text("parameters: "+p.key.Value, item)
		values, ok = append(values, value), ok && valid
	}
	return withoutRaw(strings.Join(values, ",")), ok
}

func withoutRaw(value string) string {
	if inner, isRaw := strings.CutPrefix(value, "RAW("); isRaw && strings.HasSuffix(inner, ")") {
		return strings.TrimSuffix(inner, ")")
	}
	return value
}
