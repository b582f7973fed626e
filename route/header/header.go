// Package header defines a message's headers and its origin. Package route has an alias for each type.
package header

import (
	"slices"

	"github.com/sakia-go/sakia/internal/headername"
)

// Header is one name and its value, which keeps the type that the broker gave it.
type Header struct {
	Name  string
	Value any
}

// Steers reports whether the header is a control header (Camel*, kafka.*). Control headers direct the engine, and are
// never sent to or accepted from another system.
func (h Header) Steers() bool { return headername.Steers(h.Name) }

// Hidden is a header that expressions can read by name, but that is never passed to a broker, a store, a dead letter or
// a tap's copy. The credentials of a request are hidden headers, for example.
type Hidden struct {
	Header
	// Shown is the value, if any, that the exchange's Headers contain under the same name. If a step changes that
	// value, expressions see the step's value instead of the hidden one.
	Shown any
	// Secret also hides the value from the log step and from error handlers.
	Secret bool
	// Proxied is true if the header arrived in an HTTP request, so that a proxy route may forward it.
	Proxied bool
}

// Headers is an ordered list of a message's headers, in which a name may repeat. Look-up ignores case, and treats Camel
// 4.22's names such as CamelKafkaKey as aliases of kafka.KEY and so on.
type Headers []Header

// Get returns the last value under name, or nil.
func (h Headers) Get(name string) any {
	if i := h.index(name); i >= 0 {
		return h[i].Value
	}
	return nil
}

// Set replaces all values under name with value.
func (h *Headers) Set(name string, value any) {
	i := h.index(name)
	if i < 0 {
		h.Add(name, value)
		return
	}
	(*h)[i].Value = value
	earlier := (*h)[:i]
	earlier.Delete(name)
	*h = slices.Delete(*h, len(earlier), i)
}

// Add appends a header, even if the name is already there.
func (h *Headers) Add(name string, value any) { *h = append(*h, Header{headername.Own(name), value}) }

// Accept appends a header that arrived from outside the process. It ignores a control header (Camel*, kafka.*), because
// a sender must not be able to choose a file name or a key that way.
func (h *Headers) Accept(name string, value any) {
	if !headername.Steers(name) {
		h.Add(name, value)
	}
}

// Delete removes every header with the given name.
func (h *Headers) Delete(name string) {
	*h = slices.DeleteFunc(*h, func(header Header) bool { return headername.Same(header.Name, name) })
}

func (h Headers) index(name string) int {
	i := len(h) - 1
	for i >= 0 && !headername.Same(h[i].Name, name) {
		i--
	}
	return i
}
