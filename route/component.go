package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/sakia-go/sakia/internal/environment"
	"github.com/sakia-go/sakia/internal/option"
)

// Component serves the URIs of one scheme. It holds no connection: what its endpoints share, they
// keep with [Shared].
type Component struct {
	scheme  string
	aliases []string
	options reflect.Type
	fields  []option.Field
	path    PathKind

	from    func(*Scope, any) (Source, error)
	observe func(*Scope, any, string) (Source, error)
	bind    func(*Scope, any, Processor) error
	to      func(*Scope, any) (Processor, error)
	poll    func(*Scope, any) (Poller, error)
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

// Poller takes one message on behalf of ex. It waits for one until patience ends, and then returns
// nil. The message must stay available until ex is safe: see [Exchange.WhenSafe].
type Poller func(patience context.Context, ex *Exchange) (*Exchange, error)

// NewComponent returns the component for a scheme, which also answers to the aliases.
func NewComponent[O any](scheme string, e Endpoints[O], aliases ...string) Component {
	c := Component{scheme: scheme, aliases: aliases, options: reflect.TypeFor[O](), path: e.Path}
	c.fields = option.Fields(c.options, "uri")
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
	return c
}

func warned[O any](s *Scope, options any) O {
	if o, ok := options.(interface{ Warning() string }); ok && o.Warning() != "" {
		s.Logger().Warn(o.Warning(), "route", s.RouteID())
	}
	return options.(O)
}

// Schemes returns the component's scheme, and then its aliases.
func (c Component) Schemes() []string { return append([]string{c.scheme}, c.aliases...) }

// String gives the form of the component's URIs, and where a route can have them.
func (c Component) String() string {
	form := c.scheme + ":"
	if i := slices.IndexFunc(c.fields, func(f option.Field) bool { return f.Role == "path" }); i >= 0 {
		form += c.fields[i].Name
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
func (c Component) Options() []OptionInfo { return option.Describe(c.fields) }

// OptionInfo describes an option of a component or a key of a pattern, as its tags declare it.
type OptionInfo = option.Info

// CheckOption returns an error if the component has no such option, or it cannot have that value.
func (c Component) CheckOption(name, value string) error {
	if _, ok := option.Find(c.fields, name); !ok && c.fields != nil { // set would pass it on as one of the rest
		return option.Unknown("option", name, option.Names(c.fields))
	}
	return c.set(reflect.New(c.options).Elem(), URIOption{name, value}, false)
}

func (c Component) set(options reflect.Value, o URIOption, nameOnly bool) error {
	f, ok := option.Find(c.fields, o.Name)
	switch {
	case c.options == reflect.TypeFor[URI]():
		return nil
	case !ok:
		return c.setRest(options, o)
	case nameOnly:
		return nil
	}
	// Any text is a valid string, so the value quoted here is never a password.
	if err := f.Set(options, o.Value); err != nil {
		return fmt.Errorf("%s is %q; %w", f.Name, o.Value, err)
	}
	return nil
}

// setRest refuses what looks like a mistyped option, since that could send a password on as a parameter.
func (c Component) setRest(options reflect.Value, o URIOption) error {
	const shortest = 9 // shorter names are near one another by chance
	names := option.Names(c.fields)
	i := slices.IndexFunc(c.fields, func(f option.Field) bool { return f.Role == "rest" })
	if i < 0 || len(o.Name) >= shortest && option.Nearest(o.Name, names) != "" {
		return option.Unknown("option", o.Name, names)
	}
	rest := c.fields[i].In(options)
	rest.Set(reflect.Append(rest, reflect.ValueOf(o)))
	return nil
}

// decode fills the options from u, then the engine's defaults, the environment and the tags. It
// also returns the path. Of the options for which later is true, only the name is checked.
func (c Component) decode(u URI, defaults Defaults, later func(URIOption) bool) (options any, path string, err error) {
	if c.options == reflect.TypeFor[URI]() {
		return u, u.Path, nil
	}
	v := reflect.New(c.options).Elem()
	var errs []error
	given := map[string]string{}
	for _, o := range u.Options {
		errs = append(errs, c.set(v, o, later != nil && later(o)))
		name := option.CamelCase(o.Name)
		f, declared := option.Find(c.fields, name)
		name = cmp.Or(f.Name, name)
		if _, twice := given[name]; twice && declared {
			errs = append(errs, fmt.Errorf("option %q is given twice", o.Name))
		}
		given[name] = o.Value
	}
	for _, f := range c.fields {
		value, isGiven := given[f.Name]
		switch {
		case f.Role == "path":
			path = cmp.Or(u.Path, value)
			if path == "" || u.Path != "" && isGiven {
				errs = append(errs, fmt.Errorf("give the %s once: after %q, or as an option", f.Name, u.Scheme+":"))
				continue
			}
			value = path
		case isGiven || f.Role == "rest":
			continue
		default:
			fromEnvironment, _, err := environment.Lookup(f.Env)
			value, errs = cmp.Or(c.configured(f, defaults), fromEnvironment, f.Default), append(errs, err)
		}
		if value != "" {
			errs = append(errs, c.set(v, URIOption{f.Name, value}, false))
		}
	}
	return v.Interface(), path, errors.Join(errs...)
}

func (c Component) configured(f option.Field, defaults Defaults) string {
	for _, scheme := range c.Schemes() {
		if value := defaults(scheme, f.Name); value != "" {
			return value
		} else if f.Alias != "" && defaults(scheme, f.Alias) != "" {
			return defaults(scheme, f.Alias)
		}
	}
	return ""
}
