// Package schema defines how the engine reads values that have a schema, such as Avro and Protobuf values.
//
// Steps see such a value as JSON. Edits are applied to the original bytes, so the result is valid under the same
// schema. The subpackages implement the formats and the registry client, and a program links only those that it
// imports. Start with [Schema].
package schema

import (
	"context"
	"crypto/tls"
	"fmt"
)

// Schema reads and writes the values of one type. Its errors never quote a value.
type Schema interface {
	// Decode converts an encoded value to JSON.
	Decode(data string, l Limits) (Value, error)
	// Revise returns data with the edits applied. A removed value that the schema requires is replaced by a neutral
	// placeholder, such as zero or an empty string.
	Revise(data string, l Limits, edits Edits) (string, error)
	// Encode is the inverse of Decode. It fails if any part of the JSON does not fit the schema.
	Encode(json string, l Limits) (string, error)
	// Columns returns the type's fields as the columns of a table.
	Columns() []Column
	// String names the schema.
	fmt.Stringer
}

// Limits bounds the size of a value's JSON, in bytes, and its nesting.
type Limits struct{ MessageSize, Depth int }

// Value is a decoded value.
type Value struct {
	JSON string
	// Traits has one entry for each value in JSON, including objects and arrays, in document order.
	Traits []Trait
}

// Trait is a set of facts about a value that its schema provides but JSON cannot express.
type Trait uint8

const (
	// Personal marks a value that is tagged as personal data. It covers everything nested in that value.
	Personal Trait = 1 << iota
	// Coded marks a string that is not free text: an enum symbol, a date or a time.
	Coded
	// Binary marks opaque bytes, which are written in Base64.
	Binary
)

// Edits maps a value's index in [Value.Traits] to the edit for that value.
type Edits map[int]Edit

// Edit removes a value or replaces it with Text.
type Edit struct {
	Remove bool
	Text   string
	// Hash is non-zero if Text is a pseudonym. A field that cannot store text gets a value derived from Hash instead.
	Hash uint64
}

// ColumnDepth is how many levels of nested records are flattened into columns. A deeper record is a single column of
// JSON.
const ColumnDepth = 4

// Column is a field of a record, or of a nested record.
type Column struct {
	Path []string
	// Type is long, double, boolean, date, timestamp, decimal(P,S) or string. Lists and maps are strings.
	Type string
}

// Finder finds the schema of values that identify their own schema.
type Finder interface {
	// Find returns the schema of data, or nil if data is not in the finder's format. It may block until ctx ends.
	Find(ctx context.Context, data string) (Schema, error)
	// Waits reports whether Find would have to ask a server.
	Waits(data string) bool
}

// Registry is a schema registry, which finds the schemas of values in Confluent's wire format.
type Registry interface {
	Finder
	// Latest returns a subject's newest schema. message selects a type from a Protobuf file, and "" selects the first.
	Latest(ctx context.Context, subject, message string) (Schema, error)
	// Register looks up the schema of data in the registry from, and registers it in this registry as a version of
	// subject. It returns data with this registry's ID for the schema. Data that is not in the wire format is returned
	// unchanged.
	Register(ctx context.Context, subject, data string, from Registry) (string, error)
	// String returns the registry's address, without any password.
	fmt.Stringer
}

// Contextual is a [Registry] whose IDs are unique only within a context.
type Contextual interface {
	// For returns a view of the registry that resolves IDs for a topic's values or, if keys is true, for its keys.
	For(topic string, keys bool) Registry
}

// Server says how to reach a [Registry].
type Server struct {
	// URL is one address, or a comma-separated list.
	URL                string
	Username, Password string
	// Token, if set, returns the bearer token for each request.
	Token func() (string, error)
	// Headers are sent with each request.
	Headers map[string]string
	TLS     *tls.Config
	// Report, if set, is called with the error while requests to the registry are being retried, and with nil once the
	// registry responds.
	Report func(error)
}
