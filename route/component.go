package route

import (
	"context"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/option"
)

// Component implements the URIs of one scheme. It holds no connections: endpoints keep what they share with [Shared].
type Component struct {
	options   option.OfURI
	path      PathKind
	templates []string
	// standsFor is set on a test's stub. It is the real component, whose options the stub's URIs are validated against.
	standsFor *Component

	from    func(*Scope, any) (Source, error)
	observe func(*Scope, any, string) (Source, error)
	bind    func(*Scope, any, Processor) error
	to      func(*Scope, any) (Processor, error)
	poll    func(*Scope, any) (Poller, error)
	browse  func(*Scope, any) (Browser, error)
}

// Endpoints lists the ways in which a scheme can be used. Leave a function nil if the scheme does not support that use.
// The functions must not connect to anything: they only check their options and return.
//
// O is a struct that declares the options, with the tags
//
//	uri:"name"       the option's name; uri:"name,path" is the part after the scheme
//	doc:"..."        the option's description
//	default:"..."    the default value
//	env:"NAME"       an environment variable that overrides the default
//	enum:"a,b"       the allowed values
//	min:"1"          the minimum value of a number
//
// A []URIOption field with the tag uri:",rest" receives the options that match no other field. O may also be [URI],
// which accepts every option. If O has a method Warning() string, any text that it returns is logged when an endpoint
// is created.
type Endpoints[O any] struct {
	// Path says which parts of the URI's path may be computed from a message.
	Path PathKind
	// Templates lists the options in which the engine does not evaluate ${…}, because the component interprets it.
	Templates []string
	// From returns the source of a route.
	From func(*Scope, O) (Source, error)
	// Observe returns a source that reads every message of a channel without taking any from the channel's other
	// consumers. It uses a durable subscription with the given name.
	Observe func(s *Scope, options O, subscription string) (Source, error)
	// Bind is used instead of From for a channel within the process, such as direct:. It receives the route to call.
	Bind func(s *Scope, options O, route Processor) error
	// To returns the step that sends an exchange. A dynamic URI calls it for each new destination,
	// so it should be cheap.
	To func(*Scope, O) (Processor, error)
	// Poll returns a [Poller], for pollEnrich. Like To, it should be cheap.
	Poll func(*Scope, O) (Poller, error)
	// Browse returns a [Browser], which sakia dlq, reconcile and subject use to read messages without consuming them.
	Browse func(*Scope, O) (Browser, error)
}

// PathKind says how the path of a scheme's URIs is interpreted.
type PathKind int

const (
	// NamePath means that the path names a channel. Any part of it may be computed from a message.
	NamePath PathKind = iota
	// URLPath means that the path is host:port/path. Text from a message is escaped, and may only follow the host.
	URLPath
	// LiteralPath means that the engine does not evaluate ${…} in the path, because the component interprets it.
	LiteralPath
)

// PathKind returns the kind of path that a scheme has.
func (s *Scope) PathKind(scheme string) PathKind { return s.engine.components[scheme].path }

// FillsIn reports whether an option of a scheme contains an expression that the engine evaluates for each message.
func (s *Scope) FillsIn(scheme string, o URIOption) bool {
	return (strings.Contains(o.Value, "${") || strings.Contains(o.Value, "$simple{")) && !slices.Contains(s.engine.components[scheme].templates, option.CamelCase(o.Name))
}

// Poller receives one message on behalf of ex. If none arrives before the context is done, it returns nil. The message
// must remain available in its channel until ex is safe: see [Exchange.WhenSafe].
type Poller func(ctx context.Context, ex *Exchange) (*Exchange, error)

// NewComponent returns the component for a scheme. The aliases are alternative names for the scheme.
func NewComponent[O any](scheme string, e Endpoints[O], aliases ...string) Component {
	c := Component{options: option.ForURI[O](append([]string{scheme}, aliases...)), path: e.Path, templates: e.Templates}
	if e.From != nil {
		c.from = func(s *Scope, o any) (Source, error) { return e.From(s, warned[O](s, o)) }
	}
	if e.Observe != nil {
		c.observe = func(s *Scope, o any, name string) (Source, error) { return e.Observe(s, warned[O](s, o), name) }
	}
	if e.Bind != nil {
		c.bind = func(s *Scope, o any, p Processor) error { return e.Bind(s, warned[O](s, o), p) }
	}
	if e.To != nil {
		c.to = func(s *Scope, o any) (Processor, error) { return e.To(s, warned[O](s, o)) }
	}
	if e.Poll != nil {
		c.poll = func(s *Scope, o any) (Poller, error) { return e.Poll(s, warned[O](s, o)) }
	}
	if e.Browse != nil {
		c.browse = func(s *Scope, o any) (Browser, error) { return e.Browse(s, o.(O)) }
	}
	return c
}

func warned[O any](s *Scope, options any) O {
	if o, ok := options.(interface{ Warning() string }); ok && o.Warning() != "" {
		s.Logger().Warn(o.Warning(), "route", s.RouteID())
	}
	return options.(O)
}

// Schemes returns the component's scheme, and then its aliases.
func (c Component) Schemes() []string { return slices.Clone(c.options.Schemes) }

// String describes the syntax of the component's URIs, and where a route can use them.
func (c Component) String() string {
	form := c.options.Schemes[0] + ":"
	if i := slices.IndexFunc(c.options.Fields, func(f option.Field) bool { return f.Role == "path" }); i >= 0 {
		form += c.options.Fields[i].Name
	}
	var uses []string
	for i, has := range []bool{c.from != nil || c.bind != nil, c.to != nil, c.poll != nil, c.observe != nil} {
		if has {
			uses = append(uses, []string{"from", "to", "pollEnrich", "a tap file's source"}[i])
		}
	}
	return form + ", in " + option.OneOf(uses)
}

// Options describes the component's options, for manuals and editors.
func (c Component) Options() []OptionInfo { return option.Describe(c.options.Fields) }

// CheckOption returns an error if the component has no such option, or if the value is not valid for it.
func (c Component) CheckOption(name, value string) error { return c.options.Check(name, value) }
