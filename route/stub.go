package route

import (
	"cmp"
	"errors"
)

// Known returns an engine's component for a scheme. If a stub has replaced the component, it returns the original.
func (internalAPI) Known(e *Engine, scheme string) (Component, bool) {
	c, ok := e.components[scheme]
	return *cmp.Or(c.standsFor, &c), ok
}

// Stub wraps a test's stub so that it refuses the same URIs and routes as the original component. The stub's options
// type must be [URI]. The stub must have both From, which is used for a route with middleware, and Bind, which is used
// for any other route.
func (internalAPI) Stub(stub, original Component) Component {
	// The original runs in a separate engine, so that it cannot register anything, such as a schema registry, in this
	// one.
	ask := func(s *Scope, u any, question func(*Scope, endpoint) error) error {
		e := NewEngine(With(original), WithDefaults(s.Default), WithLogger(s.Logger()), WithState(s.engine.host.State))
		def := Route{ID: s.RouteID()}
		if s.route != nil {
			def.Tools = s.route.tools
		}
		ep, err := e.Scope().resolve(u.(URI), nil)
		if err != nil {
			return err
		}
		return question(e.looseRoute(def, ep).scope, ep)
	}
	reads := func(s *Scope, u any) error {
		return ask(s, u, func(own *Scope, ep endpoint) error { return own.route.open(ep, "") })
	}
	c := stub
	c.standsFor, c.path, c.templates = &original, original.path, original.templates
	c.bind = func(s *Scope, u any, p Processor) error { return errors.Join(reads(s, u), stub.bind(s, u, p)) }
	c.from = func(s *Scope, u any) (Source, error) {
		source, err := stub.from(s, u)
		return source, errors.Join(reads(s, u), err)
	}
	c.to = func(s *Scope, u any) (Processor, error) {
		sink, err := stub.to(s, u)
		return sink, errors.Join(err, ask(s, u, func(own *Scope, ep endpoint) (err error) {
			if err = errNotADestination; ep.to != nil {
				_, err = ep.to(own, ep.options)
			}
			return err
		}))
	}
	return c
}
