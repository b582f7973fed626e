// Package header has the headers of a message, and its origin. Package route has an alias for each type.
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

// Steers reports whether the header steers the engine (Camel*, kafka.*), and so never crosses the wire.
func (h Header) Steers() bool { return headername.Steers(h.Name) }

// Hidden is a header that expressions can read by its name, and that nothing else sees: no broker, store, dead
// letter or copy of a tap. A request's credentials are such headers.
type Hidden struct {
	Header
	// Shown is what the exchange's Headers have under the name, if anything. Once a step changes that, its value counts instead.
	Shown any
	// Secret keeps the value from the log step and from error handlers too.
	Secret bool
	// Proxied says that it came as a header of an HTTP request, so that a proxy may pass it on.
	Proxied bool
}

// Headers keeps a message's headers in order, with repeats. Look-up ignores case, and takes Camel 4.22's
// CamelKafkaKey and its siblings for kafka.KEY and so on.
type Headers []Header

// Get returns the last value under name, or nil.
func (h Headers) Get(name string) any {
	if i := h.index(name); i >= 0 {
		return h[i].Value
	}
	return nil
}

// Set makes value the only one under name.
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

// Accept appends a header that came from outside the process, unless its name is one that steers
// the engine (Camel*, kafka.*): a sender must not be able to pick a file name or a key that way.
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
