package yaml

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

var (
	// readBeside are the schemes whose path is a file that is looked up relative to the route file.
	readBeside = []string{"json-validator", "validator", "xslt", "xslt-saxon", "schematron"}
	// sameAs maps a Camel scheme to Sakia's equivalent. It applies unless the runner has a component for the Camel
	// scheme.
	sameAs = map[string]string{
		"http4": "http", "https4": "https", "vm": "seda", "direct-vm": "direct", "scheduler": "timer", "quartz": "cron", "quartz2": "cron",
		"sjms": "jms", "sjms2": "jms", "activemq6": "jms", "servlet": "platform-http", "stub": "seda",
	}
	// servers are the schemes of Camel's HTTP server components. Their path is a URL, as in
	// jetty:http://0.0.0.0:8080/in.
	servers = strings.Fields("jetty undertow netty-http netty4-http")
)

// take removes an option from a URI, and returns its value.
func take(u *route.URI, name string) (value string) {
	u.Options = slices.DeleteFunc(u.Options, func(o route.URIOption) bool {
		if option.CamelCase(o.Name) == name {
			value = o.Value
		}
		return option.CamelCase(o.Name) == name
	})
	return value
}

func withOption(u *route.URI, name, value string) {
	if value != "" {
		u.Options = append(u.Options, route.URIOption{Name: name, Value: value})
	}
}

// adapt rewrites a Camel endpoint URI into the form that Sakia's components accept. It maps the scheme, replaces
// references to beans with options, and resolves the path of any file that the URI names.
func (l *loader) adapt(at *yaml.Node, u route.URI) (_ route.URI, ok bool) {
	before := len(l.errs)
	var inherited []route.URIOption
	if d := l.declaration(u.Scheme); d != nil && componentScheme(d.class) != "" {
		b := l.build(d)
		if c, _ := l.component(b.scheme); b.scheme != "" && !slices.Contains(c.Schemes(), u.Scheme) {
			u.Scheme = b.scheme
		}
		inherited = b.options
	} else if today := sameAs[u.Scheme]; today != "" && !l.hasScheme(u.Scheme) {
		u = renamed(u, today)
	}
	if c, known := l.component(u.Scheme); known && u.Scheme != "http" && u.Scheme != "https" { // unknown HTTP options are query parameters
		u.Options = l.adaptOptions(at, c, u, inherited)
	}
	switch {
	case slices.Contains(readBeside, u.Scheme):
		if u.Path == "" { // a file given as resourceUri may also be in the working directory
			u.Path = "file:" + strings.TrimPrefix(take(&u, "resourceUri"), "file:")
		}
		u.Path = l.beside(u.Path)
	case u.Scheme == "platform-http" && l.server.Path != "":
		u.Path = path.Join("/", l.server.Path, cmp.Or(u.Path, take(&u, "path")))
	case u.Scheme == "sql" && (strings.HasPrefix(u.Path, "classpath:") || strings.HasPrefix(u.Path, "file:")):
		text, err := textio.ReadFile(l.beside(u.Path))
		l.fail(at, prefixed(u.String(), err))
		u.Path = ""
		withOption(&u, "query", text)
	}
	return u, len(l.errs) == before
}

// adaptOptions replaces the options that name a bean, and renames options that are spelled as in Camel 2. It keeps an
// option unchanged if the component accepts it as written, which a custom component may do.
func (l *loader) adaptOptions(at *yaml.Node, c route.Component, u route.URI, inherited []route.URIOption) (own []route.URIOption) {
	for _, o := range u.Options {
		name, taken := option.CamelCase(o.Name), c.CheckOption(o.Name, o.Value) == nil
		switch today := strings.TrimPrefix(o.Name, "consumer."); {
		case taken && u.Scheme != "sql" && u.Scheme != "file":
		case slices.Contains(beanOptions, name) && (strings.HasPrefix(o.Value, "#") || l.declaration(o.Value) != nil):
			options, _ := l.optionsOf(at, name, o.Value)
			inherited = withOptions(options, inherited)
			continue
		case strings.TrimPrefix(name, "consumer.") == "bridgeErrorHandler" && strings.EqualFold(o.Value, "true"):
			l.warnf(at, "%s: bridgeErrorHandler is ignored; when a source fails, Sakia reports the error and retries until the source recovers", u)
			continue
		case c.CheckOption(today, o.Value) == nil:
			o.Name = today
		}
		own = append(own, o)
	}
	return withOptions(own, inherited)
}

func renamed(u route.URI, scheme string) route.URI {
	switch u.Scheme {
	case "quartz", "quartz2":
		u.Path = cmp.Or(u.Path, take(&u, "triggerName"))
		withOption(&u, "schedule", take(&u, "cron"))
		withOption(&u, "timeZone", take(&u, "trigger.timeZone"))
		take(&u, "stateful") // ticks never overlap in Sakia
	case "scheduler": // the scheduler's delay is the timer's period
		u.Path = cmp.Or(u.Path, take(&u, "name"))
		withOption(&u, "period", cmp.Or(take(&u, "delay"), "500"))
		withOption(&u, "delay", take(&u, "initialDelay"))
	case "stub": // stub wraps another endpoint's URI, and ignores its options
		u.Options = nil
	case "servlet":
		take(&u, "servletName")
	}
	u.Scheme = scheme
	return u
}

// listener returns the URI of a source. It rewrites rest: and Camel's HTTP servers to platform-http, and returns any
// other URI as written.
func (l *loader) listener(at *yaml.Node, u route.URI, written string) (string, bool) {
	switch {
	case l.hasScheme(u.Scheme):
		return written, true
	case u.Scheme == "rest":
		parts := append(strings.SplitN(u.Path, ":", 3), "", "")
		server := l.restServer(cmp.Or(take(&u, "method"), parts[0]), cmp.Or(take(&u, "path"), parts[1]), cmp.Or(take(&u, "uriTemplate"), parts[2]))
		for _, name := range strings.Fields("inType outType description") { // only for API documentation and Java classes
			take(&u, name)
		}
		if binding := take(&u, "bindingMode"); binding == "json" {
			withOption(&u, "produces", cmp.Or(take(&u, "produces"), "application/json"))
		} else if binding != "" && binding != "off" && binding != "auto" {
			l.failf(at, "rest: bindingMode is %q; use off, auto or json", binding)
		}
		server.Options = withOptions(u.Options, server.Options)
		return server.Encode(), true
	case !slices.Contains(servers, u.Scheme):
		return written, true
	}
	address, err := url.Parse(u.Path)
	if err != nil || address.Scheme != "http" {
		l.failf(at, "%s: only an http:// URL is supported here; for TLS, use platform-http with certFile and keyFile", u.Scheme)
		return written, false
	}
	u.Scheme, u.Path = "platform-http", cmp.Or(address.Path, "/")
	withOption(&u, "host", address.Hostname())
	withOption(&u, "port", cmp.Or(address.Port(), "80"))
	return u.Encode(), true
}

// statementAfter tracks whether the body is a known constant, which a jdbc: endpoint needs as its SQL statement. Given
// the constant before a step, it returns the constant after the step, or nil if the body is not known.
func statementAfter(name string, s step, before *string) *string {
	if e, ok := s.(*evaluate); ok && (name == "setBody" || name == "transform") {
		if v, fixed := lang.ConstantOf(e.value); fixed && v != nil {
			return new(route.Text(v))
		}
	} else if name == "log" || name != "setBody" && (strings.HasPrefix(name, "set") || strings.HasPrefix(name, "remove")) {
		return before
	}
	return nil
}

// jdbcParameter matches the :? that starts a named parameter. It also matches quoted text, so that a :? in quotes can
// be left alone.
var jdbcParameter = regexp.MustCompile(`'[^']*'|:\?`)

// jdbc converts a jdbc: endpoint to a sql: endpoint. The route must have set the body to a constant statement.
func (l *loader) jdbc(at *yaml.Node, u route.URI) (string, bool) {
	if l.statement == nil {
		l.failf(at, "jdbc: runs the body as a statement, which is supported only straight after a setBody with a constant; use sql:, which binds what comes from a message, as in :#${body}")
		return "", false
	}
	statement, source := *l.statement, cmp.Or(u.Path, take(&u, "dataSourceName"))
	if take(&u, "useHeadersAsParameters") == "true" {
		statement = jdbcParameter.ReplaceAllStringFunc(statement, func(token string) string { return map[bool]string{true: ":#", false: token}[token == ":?"] })
	}
	if take(&u, "resetAutoCommit"); l.declaration(source) == nil && (source == "default" || strings.EqualFold(source, "dataSource")) {
		source = "dataSource"
	}
	options, ok := l.optionsOf(at, "dataSource", "#"+source)
	return route.URI{Scheme: "sql", Options: slices.Concat([]route.URIOption{{Name: "query", Value: statement}}, options, u.Options)}.Encode(), ok
}

// withJDBCHeaders renames the row count and update count headers of sql: to the names that jdbc: uses.
func withJDBCHeaders(send route.Processor) route.Processor {
	return dsl.Func(func(ctx context.Context, ex *route.Exchange) error {
		err := send.Process(ctx, ex)
		for _, count := range []string{"RowCount", "UpdateCount"} {
			if n := ex.Headers.Get("CamelSql" + count); n != nil {
				ex.Headers.Delete("CamelSql" + count)
				ex.Headers.Set("CamelJdbc"+count, n)
			}
		}
		return err
	})
}
