// Package schema says how the engine reads values that have a schema, as Avro and Protobuf do.
//
// Steps see such a value as JSON, and a change to it is made on the original bytes, so the result is
// valid under the same schema. The packages below implement the formats and the registry's client,
// and a program links only those that it imports. Start with [Schema].
package schema

import (
	"context"
	"crypto/tls"
	"fmt"
)

// Schema reads and writes the values of one type. Its errors never quote a value.
type Schema interface {
	// Decode reads a value.
	Decode(data string, l Limits) (Value, error)
	// Revise returns data with the edits made. What the schema cannot do without gets a neutral value.
	Revise(data string, l Limits, edits Edits) (string, error)
	// Encode writes the value that JSON spells as Decode would. All of it must fit.
	Encode(json string, l Limits) (string, error)
	// Columns lays the type out as a table.
	Columns() []Column
	// String names the schema.
	fmt.Stringer
}

// Limits bounds the size of a value's JSON, in bytes, and its nesting.
type Limits struct{ MessageSize, Depth int }

// Value is what a schema has read.
type Value struct {
	JSON string
	// Traits has one for each value within JSON, in the order that they start in.
	Traits []Trait
}

// Trait is what a schema says of a value, and JSON cannot.
type Trait uint8

const (
	// Personal is tagged as personal data, with all that is in it.
	Personal Trait = 1 << iota
	// Coded is a string that no person wrote: a symbol, a date or a time.
	Coded
	// Binary is bytes of unknown meaning, in Base64.
	Binary
)

// Edits are by a value's index in [Value.Traits].
type Edits map[int]Edit

// Edit removes a value, or gives it a new one.
type Edit struct {
	Remove bool
	Text   string
	// Hash, unless it is 0, says that Text is a pseudonym. A field that holds no text takes this instead.
	Hash uint64
}

// ColumnDepth is how many levels of records get columns. One further down is a column of JSON.
const ColumnDepth = 4

// Column is a field of a record, or of the records within it.
type Column struct {
	Path []string
	// Type is long, double, boolean, date, timestamp, decimal(P,S), or string, which a list or a map is too.
	Type string
}

// Finder knows the values that name their own schema.
type Finder interface {
	// Find returns the schema of data, or nil if data is not in its format. It may wait until ctx ends.
	Find(ctx context.Context, data string) (Schema, error)
	// Waits reports whether Find would have to ask a server.
	Waits(data string) bool
}

// Registry is a schema registry, which finds the schemas of values in Confluent's wire format.
type Registry interface {
	Finder
	// Latest returns a subject's newest schema. message picks a type from a Protobuf file; "" is the first.
	Latest(ctx context.Context, subject, message string) (Schema, error)
	// Register makes the schema that data has in the registry from a version of the subject, and
	// returns data with the ID that it has here. Data in no such format is returned as it is.
	Register(ctx context.Context, subject, data string, from Registry) (string, error)
	// String gives its address, and no password.
	fmt.Stringer
}

// Contextual is a [Registry] whose IDs are unique only within a context.
type Contextual interface {
	// For returns the registry as it is for the values of a topic, or for its keys.
	For(topic string, keys bool) Registry
}

// Server says how to reach a [Registry].
type Server struct {
	// URL may be several, with commas between them.
	URL                string
	Username, Password string
	// Token, if set, gives the bearer token for each request.
	Token func() (string, error)
	// Headers go with each request.
	Headers map[string]string
	TLS     *tls.Config
	// Report, if set, is told why the registry is being waited for, and is given nil once it answers.
	Report func(error)
}
