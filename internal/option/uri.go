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

// OfURI describes the options of a component's URIs, as the component's options struct declares them.
type OfURI struct {
	// Schemes is the component's scheme, followed by its aliases.
	Schemes []string
	Fields  []Field
	kind    reflect.Type
	inert   Inert
}

// patternOption is allowed on any endpoint, as in Camel. The engine applies it, unless the component declares it.
const patternOption = "exchangePattern"

// common lists, in the notation of [InertOf], the options that Camel accepts on every endpoint. Sakia can ignore them:
// a destination never connects before it has a message, and a source that fails is reported and retried until it
// recovers.
const common = "lazyStartProducer autowiredEnabled basicPropertyBinding bridgeErrorHandler=false " + patternOption + "=InOnly|InOut"

// ForURI returns the options that the struct O declares. If O is [uri.URI], every option is accepted.
func ForURI[O any](schemes []string) OfURI {
	t := reflect.TypeFor[O]()
	return OfURI{schemes, Fields(t, "uri"), t, InertOf(t, common)}
}

// Pattern returns the exchange pattern that u sets. It returns "" if u sets none, or if the component handles the
// option itself.
func (c OfURI) Pattern(u uri.URI) string {
	i := slices.IndexFunc(u.Options, func(o uri.Option) bool { return CamelCase(o.Name) == patternOption })
	if _, declared := Find(c.Fields, patternOption); i < 0 || declared || c.Fields == nil {
		return ""
	} else if strings.EqualFold(u.Options[i].Value, "InOut") {
		return "InOut"
	}
	return "InOnly"
}

// Check returns an error if the component has no option with this name, or if the value is invalid.
func (c OfURI) Check(name, value string) error {
	if _, ok := Find(c.Fields, name); !ok && !c.inert.Has(name) && c.Fields != nil { // set would accept it as a pass-through option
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
	// Quoting the value cannot reveal a password: a password is a string option, and setting a string never fails.
	if err := f.Set(options, o.Value); err != nil {
		return fmt.Errorf("%s is %q; %w", f.Name, o.Value, err)
	}
	return nil
}

// setRest adds an undeclared option to the field with the role "rest", which collects pass-through options such as HTTP
// query parameters. It rejects a name that looks like a misspelt option, because passing that on could leak a password.
func (c OfURI) setRest(options reflect.Value, o uri.Option) error {
	const shortest = 9 // shorter names often resemble an option by chance
	names := Names(c.Fields)
	i := slices.IndexFunc(c.Fields, func(f Field) bool { return f.Role == "rest" })
	if i < 0 || len(o.Name) >= shortest && within(len(o.Name)/3+1, o.Name, names) != "" {
		return Unknown("option", o.Name, names)
	}
	rest := c.Fields[i].In(options)
	rest.Set(reflect.Append(rest, reflect.ValueOf(o)))
	return nil
}

// Decode returns the options struct for u, and u's path. Each option gets the first value found in u, in defaults, in
// its environment variable, and in its default tag. If later returns true for an option in u, only the option's name is
// checked, because its value is not known yet.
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
