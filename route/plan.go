package route

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/graph"
)

// This file builds and checks a change. Neither affects the running routes.

// build builds the change's routes. It continues after a mistake, in order to report them all. It first marks the
// versions that the change retires, since the new routes may take over their names.
func (c *change) build() error {
	c.schemas = *c.engine.schemas.Load()
	replacing, replaceErr := definitions(c.Replace)
	adding, addErr := definitions(c.Add)
	all, former := []error{replaceErr, addErr}, map[string]*runningRoute{}
	var builds []func() error
	bring := func(def Route, old *runningRoute) {
		r := c.newRoute(def, old)
		ep, err := r.resolve(def, old)
		c.versions, builds = append(c.versions, version{old, r}), append(builds, func() error { return r.build(def, ep, err) })
	}
	for _, def := range replacing {
		def.ID = c.engine.nameOf(def, func(id string) bool { return former[id] != nil })
		old, err := c.former(def.ID, former)
		all = append(all, At(def.Place, err))
		bring(def, old)
	}
	for _, id := range c.Remove {
		old, err := c.former(id, former)
		if all = append(all, err); err == nil {
			c.versions = append(c.versions, version{old: old})
		}
	}
	places := map[string]string{} // of the routes that are added, by ID
	placeOf := func(id string) (place string, taken bool) {
		if r := c.engine.routes[id]; r != nil {
			return r.Place, true
		}
		place, taken = places[id]
		return place, taken
	}
	for _, def := range adding {
		if other, taken := placeOf(def.ID); taken {
			all, def.ID = append(all, At(def.Place, fmt.Errorf("route ID %q is already used at %s", def.ID, other))), ""
		}
		def.ID = c.engine.nameOf(def, func(id string) bool { _, taken := placeOf(id); return taken })
		places[def.ID] = def.Place
		bring(def, nil)
	}
	for _, v := range c.versions {
		c.begun, c.ended = append(c.begun, v.lives(v.new)...), append(c.ended, v.lives(v.old)...)
	}
	for _, l := range c.ended {
		l.EndWith(&c.Plan)
	}
	for _, build := range builds {
		all = append(all, build())
	}
	return errors.Join(all...)
}

// former returns a route that the change replaces or removes, and adds it to named. Naming a route twice is an error.
func (c *change) former(id string, named map[string]*runningRoute) (*runningRoute, error) {
	r, err := c.engine.findRoute(id)
	if err != nil {
		return nil, err
	} else if named[id] != nil {
		return nil, errs.Invalid(fmt.Errorf("the change names route %s twice", id))
	}
	named[id] = r
	return r, nil
}

func definitions(routes []Definition) (all []Route, err error) {
	for i, r := range routes {
		if v := reflect.ValueOf(r); r == nil || v.Kind() == reflect.Pointer && v.IsNil() {
			err = errors.Join(err, fmt.Errorf("route number %d is nil", i+1))
		} else {
			all = append(all, r.Definition())
		}
	}
	return all, err
}

// nameOf returns the route's ID, or a default ID if its definition has none.
func (e *Engine) nameOf(def Route, taken func(id string) bool) string {
	if def.ID != "" {
		return def.ID
	}
	var ep endpoint
	if u, err := ParseURI(def.From); err == nil {
		ep, _ = e.Scope().resolve(u, nil) // the route's build reports any mistake
	}
	return graph.Name(ep.uri, taken)
}

// NameOf returns the route's ID. If its definition has none, it returns a default ID for which taken is false.
func (internalAPI) NameOf(e *Engine, def Route, taken func(id string) bool) string {
	return e.nameOf(def, taken)
}

// check finds the mistakes that involve several routes. It examines only the routes that the change can affect.
func (c *change) check() error {
	e := c.engine
	checked := c.begun
	if c.vacates = slices.ContainsFunc(c.ended, func(l *life) bool { return l.Vacates() }); c.vacates {
		checked = append(slices.DeleteFunc(e.lives(), func(l *life) bool { return slices.Contains(c.ended, l) }), c.begun...)
	}
	all := []error{runChecks(checked)}
	e.mu.Lock()
	defer e.mu.Unlock()
	defer c.putInGraph()()
	for _, v := range c.versions {
		if v.new != nil && v.new.isTransactional() && e.router.hasAll {
			all = append(all, At(v.new.Place, errMiddleware))
		}
	}
	return errors.Join(append(all, e.checkLoops(e.graph.Affected(c.shapes())), e.checkTransactions(map[*graph.Node]bool{}))...)
}

func runChecks(lives []*life) error {
	var all []error
	for _, l := range lives {
		for _, check := range l.checks {
			all = append(all, check())
		}
	}
	return errors.Join(all...)
}
