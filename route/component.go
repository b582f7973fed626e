package route

import (
	"context"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/option"
)

// Component serves the URIs of one scheme. It holds no connection: what its endpoints share, they
// keep with [Shared].
type Component struct {
	options   option.OfURI
	path      PathKind
	templates []string
	// standsFor is the component that a test's stub has replaced, whose options its URIs must fit.
	standsFor *Component

	from    func(*Scope, any) (Source, error)
	observe func(*Scope, any, string) (Source, error)
	bind    func(*Scope, any, Processor) error
	to      func(*Scope, any) (Processor, error)
	poll    func(*Scope, any) (Poller, error)
	browse  func(*Scope, any) (Browser, error)
}

// Endpoints says what can be done with a scheme. A function that is nil is a use that the scheme
// does not have. None of them connects: they check their options and return.
//
// O is a struct that declares the options, with the tags
//
//	uri:"name"       the option's name; uri:"name,path" is the part after the scheme
//	doc:"..."        what it does
//	default:"..."    its value unless one is given
//	env:"NAME"       an environment variable that comes before the default
//	enum:"a,b"       the values it may have
//	min:"1"          the least value of a number
//
// A []URIOption with the tag uri:",rest" takes the options that have no field. O may also be [URI],
// which takes them all. If O has a method Warning() string, any text that it returns is logged when an endpoint is made.
type Endpoints[O any] struct {
	// Path says how far a message may complete the part after the scheme.
	Path PathKind
	// Templates names the options that are never filled in, so that a ${…} in one is the component's to read.
	Templates []string
	// From returns the source of a route.
	From func(*Scope, O) (Source, error)
	// Observe returns a source that reads all of a channel without taking anything from its other
	// readers, under a durable subscription with the given name.
	Observe func(s *Scope, options O, subscription string) (Source, error)
	// Bind takes the place of From for a channel within the process: it gets the route to call.
	Bind func(s *Scope, options O, route Processor) error
	// To returns the step that sends an exchange. A dynamic URI calls it for each new destination,
	// so it should be cheap.
	To func(*Scope, O) (Processor, error)
	// Poll returns what takes single messages, for pollEnrich. It too should be cheap.
	Poll func(*Scope, O) (Poller, error)
	// Browse returns what shows the channel's messages without taking them, for sakia dlq, reconcile and subject.
	Browse func(*Scope, O) (Browser, error)
}

// PathKind is what the paths of a scheme's URIs are.
type PathKind int

const (
	// NamePath names a channel. Text from a message may be a part of it.
	NamePath PathKind = iota
	// URLPath is host:port/path. Text from a message is escaped, and may only follow the host.
	URLPath
	// LiteralPath is never filled in, so a ${…} in it is the component's to read.
	LiteralPath
)

// PathKind returns that of a scheme.
func (s *Scope) PathKind(scheme string) PathKind { return s.engine.components[scheme].path }

// FillsIn reports whether an option of a scheme is a template that is filled in for each message.
func (s *Scope) FillsIn(scheme string, o URIOption) bool {
	return (strings.Contains(o.Value, "${") || strings.Contains(o.Value, "$simple{")) && !slices.Contains(s.engine.components[scheme].templates, option.CamelCase(o.Name))
}

// Poller takes one message on behalf of ex. It waits for one until patience ends, and then returns
// nil. The message must stay available until ex is safe: see [Exchange.WhenSafe].
type Poller func(patience context.Context, ex *Exchange) (*Exchange, error)

// NewComponent returns the component for a scheme, which also answers to the aliases.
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

// String gives the form of the component's URIs, and where a route can have them.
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

// CheckOption returns an error if the component has no such option, or it cannot have that value.
func (c Component) CheckOption(name, value string) error { return c.options.Check(name, value) }
