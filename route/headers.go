package route

import (
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/headername"
)

// Headers that several components or patterns agree on. The names are Camel's.
const (
	// KeyHeader holds the message's key, which picks its Kafka partition.
	KeyHeader = "kafka.KEY"
	// FileNameHeader holds the name of the file that a message came from or goes to.
	FileNameHeader = "CamelFileName"
)

// watermillIDHeader is where Watermill's Kafka and AMQP marshalers keep a message's UUID.
const watermillIDHeader = "_watermill_message_uuid"

// Header is one name and its value, which keeps the type that the broker gave it.
type Header struct {
	Name  string
	Value any
}

// Steers reports whether the header steers the engine (Camel*, kafka.*), and so never crosses the wire.
func (h Header) Steers() bool { return steersEngine(h.Name) }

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
	if !steersEngine(name) {
		h.Add(name, value)
	}
}

// Delete removes every header with the given name.
func (h *Headers) Delete(name string) {
	*h = slices.DeleteFunc(*h, func(header Header) bool { return sameName(header.Name, name) })
}

func (h Headers) index(name string) int {
	i := len(h) - 1
	for i >= 0 && !sameName(h[i].Name, name) {
		i--
	}
	return i
}

func sameName(a, b string) bool { return headername.Same(a, b) }

func steersEngine(name string) bool {
	return hasPrefixFold(name, "Camel") || hasPrefixFold(name, "kafka.")
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}
