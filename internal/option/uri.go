package option

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/environment"
	"github.com/sakia-go/sakia/route/uri"
)

// OfURI is the struct that declares the options of a component's URIs.
type OfURI struct {
	// Schemes is the component's scheme, and then its aliases.
	Schemes []string
	Fields  []Field
	kind    reflect.Type
	inert   Inert
}

// patternOption may be on any endpoint, as in Camel. Unless the component declares it, the engine applies it.
const patternOption = "exchangePattern"

// common are the other options that Camel gives every endpoint. Nothing here connects before it has a message, and a
// source's own faults are reported and waited out.
const common = "lazyStartProducer autowiredEnabled basicPropertyBinding bridgeErrorHandler=false " + patternOption + "=InOnly|InOut"

// ForURI returns the options that O declares. If O is [uri.URI], it takes them all.
func ForURI[O any](schemes []string) OfURI {
	t := reflect.TypeFor[O]()
	return OfURI{schemes, Fields(t, "uri"), t, InertOf(t, common)}
}

// Pattern returns the exchange pattern that u gives and its component does not deal with, or "".
func (c OfURI) Pattern(u uri.URI) string {
	i := slices.IndexFunc(u.Options, func(o uri.Option) bool { return CamelCase(o.Name) == patternOption })
	if _, declared := Find(c.Fields, patternOption); i < 0 || declared || c.Fields == nil {
		return ""
	} else if strings.EqualFold(u.Options[i].Value, "InOut") {
		return "InOut"
	}
	return "InOnly"
}

// Check returns an error if the component has no such option, or it cannot have that value.
func (c OfURI) Check(name, value string) error {
	if _, ok := Find(c.Fields, name); !ok && !c.inert.Has(name) && c.Fields != nil { // set would pass it on as one of the rest
		return Unknown("option", name, Names(c.Fields))
	}
	return c.set(reflect.New(c.kind).Elem(), uri.Option{Name: name, Value: value}, false)
}

func (c OfURI) set(options reflect.Value, o uri.Option, nameOnly bool) error {
	f, ok := Find(c.Fields, o.Name)
	switch {
	case c.kind == reflect.TypeFor[uri.URI]():
		return nil
	case !ok && c.inert.Has(o.Name):
		if harmless, ok := c.inert.Allows(o.Name, o.Value); !ok {
			return fmt.Errorf("%s is %q; Sakia always acts as Camel does with %s", o.Name, o.Value, OneOf(harmless))
		}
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
func (c OfURI) setRest(options reflect.Value, o uri.Option) error {
	const shortest = 9 // shorter names are near one another by chance
	names := Names(c.Fields)
	i := slices.IndexFunc(c.Fields, func(f Field) bool { return f.Role == "rest" })
	if i < 0 || len(o.Name) >= shortest && within(len(o.Name)/3+1, o.Name, names) != "" {
		return Unknown("option", o.Name, names)
	}
	rest := c.Fields[i].In(options)
	rest.Set(reflect.Append(rest, reflect.ValueOf(o)))
	return nil
}

// Decode fills the options from u, then the defaults, the environment and the tags. It
// also returns the path. Of the options for which later is true, only the name is checked.
func (c OfURI) Decode(u uri.URI, defaults func(scheme, option string) string, later func(uri.Option) bool) (options any, path string, err error) {
	if c.kind == reflect.TypeFor[uri.URI]() {
		return u, u.Path, nil
	}
	v := reflect.New(c.kind).Elem()
	var errs []error
	given := map[string]string{}
	for _, o := range u.Options {
		errs = append(errs, c.set(v, o, later != nil && later(o)))
		name := CamelCase(o.Name)
		f, declared := Find(c.Fields, name)
		name = cmp.Or(f.Name, name)
		if _, twice := given[name]; twice && declared {
			errs = append(errs, fmt.Errorf("option %q is given twice", o.Name))
		}
		given[name] = o.Value
	}
	for _, f := range c.Fields {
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
			errs = append(errs, c.set(v, uri.Option{Name: f.Name, Value: value}, false))
		}
	}
	return v.Interface(), path, errors.Join(errs...)
}

func (c OfURI) configured(f Field, defaults func(scheme, option string) string) string {
	for _, scheme := range c.Schemes {
		if value := defaults(scheme, f.Name); value != "" {
			return value
		} else if f.Alias != "" && defaults(scheme, f.Alias) != "" {
			return defaults(scheme, f.Alias)
		}
	}
	return ""
}
