package dsl

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
)

// To sends the exchange to uri, and goes on once it is safe there. An option's value may be a
// [Simple] template, as in file:out?fileName=${header.id}.json.
func (c *Chain) To(uri string) *Chain { return c.add("to "+label(uri), sender(uri, false)) }

// ToD is [Chain.To] for a destination whose name is a [Simple] template too, as in
// kafka:orders.${header.region}. Text from a message cannot change the scheme or add an option.
func (c *Chain) ToD(uri string) *Chain { return c.add("toD "+label(uri), sender(uri, true)) }

// label returns a URI as logs may show it.
func label(uri string) string {
	u, _ := route.ParseURI(uri)
	return u.String()
}

func sender(uri string, dynamic bool) func(*route.Scope) (route.Processor, error) {
	return func(s *route.Scope) (route.Processor, error) { return send(s, uri, dynamic) }
}

func isTemplate(text string) bool {
	return strings.Contains(text, "${") || strings.Contains(text, "$simple{")
}

func hasTemplate(o route.URIOption) bool { return isTemplate(o.Value) }

func send(s *route.Scope, uri string, dynamic bool) (route.Processor, error) {
	u, err := route.ParseURI(uri)
	switch {
	case err != nil:
		return nil, err
	case isTemplate(u.Path) && !dynamic:
		return nil, fmt.Errorf("%s: only toD fills in the name of a destination", u)
	case !isTemplate(u.Path) && !slices.ContainsFunc(u.Options, hasTemplate):
		return s.To(u)
	}
	where, templateErr := lang.URI(u)
	open, err := s.Dynamic(u, hasTemplate)
	return processors.ToD(where, func(filled route.URI) (route.Processor, error) {
		to, err := open(filled)
		// As a sequence of its own, a destination keeps order with those that call routes. It goes by
		// the template's name, since the filled-in one holds text from a message.
		return s.Sequence(route.Step{Name: "toD " + u.String(), Processor: to}), err
	}), errors.Join(templateErr, err)
}
