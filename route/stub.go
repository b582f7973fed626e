package route

import (
	"cmp"
	"errors"
)

// Known returns the component that an engine has for a scheme.
func (internalAPI) Known(e *Engine, scheme string) (Component, bool) {
	c, ok := e.components[scheme]
	return *cmp.Or(c.standsFor, &c), ok
}

// Stub returns a test's stub such that it refuses the URIs and the routes that the original would. The stub's options are a [URI].
// It must have both From, which is used for a route with middleware, and Bind, which is used for any other.
func (internalAPI) Stub(stub, original Component) Component {
	// The original is asked on an engine of its own, so that it leaves nothing behind, such as a schema registry.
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
