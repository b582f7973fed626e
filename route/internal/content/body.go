// Package content implements the contents of a message, both in memory and in stored form. That includes the [Body],
// which can be read as bytes, as text or as a value with a schema, and the values of headers, properties and variables.
// The methods of route.Exchange document the rules for users.
package content

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"reflect"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/files"
	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/schema"
)

// A Body is a message's payload. It is an immutable string that copies share, until a caller asks for bytes to edit.
type Body struct {
	form    form
	plain   bool // the bytes are known to need no charset decoding
	text    string
	bytes   []byte
	charset textio.Charset
	decoded *decoded
	parsed  any
	stream  *Stream
	typed   *Typed
	// GoType is the type of the Go value that the body was set from, if known.
	GoType reflect.Type
}

type form uint8

const (
	formNull form = iota
	formText
	formJSON // text that was set from a number, a boolean or a structure
	formBytes
	formStream
)

// OfBytes returns a body that owns b. The body is null if b is nil.
func OfBytes(b []byte) Body {
	if b == nil {
		return Body{}
	}
	return Body{form: formBytes, bytes: b}
}

// OfText returns a body with the bytes of text.
func OfText(text string) Body { return Body{form: formText, text: text} }

// Size returns the number of bytes that the body occupies in memory.
func (b *Body) Size() int { return len(b.text) + len(b.bytes) }

// replacement returns text for use as the new body. If text is a small substring of the current body, it returns a
// copy, because the substring would keep the whole old body in memory.
func (b *Body) replacement(text string) string {
	if len(text) < len(b.text)/2 && frozen.Within(text, b.text) {
		return strings.Clone(text)
	}
	return text
}

// Share returns the body for a copy of the exchange. Bytes that [Body.Bytes] has returned may be edited at any later
// time, so they are copied and not shared.
func (b *Body) Share() Body {
	if b.form == formBytes {
		return Body{form: formText, text: string(b.bytes), charset: b.charset, GoType: b.GoType}
	}
	return *b
}

// Stream is a body that exceeds the message size limit, and so is not loaded into memory. Only a streaming split can
// read it. Any other step that tries to read it fails.
type Stream struct {
	// Open returns a reader positioned at the start of the body.
	Open func() (io.ReadCloser, error)
	// Parts, if set, divides the body into parts in the way that an earlier step has chosen.
	Parts func(io.Reader) iter.Seq2[any, error]
}

// Bytes returns bytes that may be edited, or nil for a null body.
func (b *Body) Bytes() []byte {
	if b.form != formNull && b.form != formBytes {
		*b = Body{form: formBytes, bytes: append([]byte{}, b.Text()...), charset: b.charset}
	}
	return b.bytes
}

// Text returns the bytes as a string. It panics for a stream.
func (b *Body) Text() string {
	if b.form == formStream {
		panic(errs.ErrStreamed)
	}
	return b.Share().text
}

// Value returns nil, [JSON] or a string.
func (b *Body) Value() any {
	switch b.form {
	case formNull:
		return nil
	case formJSON:
		return JSON(b.text)
	default:
		return b.Text()
	}
}

// IsNull reports whether the body is null. An empty body is not null.
func (b *Body) IsNull() bool { return b.form == formNull }

// Set replaces the body. A string or []byte is used unchanged, and any other value is encoded as JSON.
func (b *Body) Set(v any) error {
	switch v := v.(type) {
	case nil:
		*b = Body{}
	case []byte:
		*b = OfBytes(v)
	case string:
		*b = Body{form: formText, text: b.replacement(v)}
	case textio.Encoded:
		*b = Body{form: formText, text: v.Data, charset: v.Charset}
	case *Stream:
		*b = Body{form: formStream, stream: v}
	case JSON:
		*b = Body{form: formJSON, text: b.replacement(string(v))}
	case time.Time:
		return b.Set(Text(v))
	default:
		text, err := marshal(v)
		if err != nil {
			return fmt.Errorf("a %T cannot be written as JSON", v)
		}
		*b = Body{form: formJSON, text: text, GoType: reflect.TypeOf(v)}
	}
	return nil
}

// Stream returns the body if it is a stream, and nil otherwise.
func (b *Body) Stream() *Stream { return b.stream }

// Open returns a reader for the body, whether or not it is a stream.
func (b *Body) Open() (io.ReadCloser, error) {
	if b.stream != nil {
		return b.stream.Open()
	}
	text := b.Text()
	return files.Section(strings.NewReader(text), int64(len(text))), nil
}

// Parsed returns the value that [Body.KeepParsed] has cached, or nil.
func (b *Body) Parsed() any { return b.parsed }

// KeepParsed caches a parser's result until the body changes. It does nothing if the body is editable bytes, which
// could change unnoticed.
func (b *Body) KeepParsed(v any) {
	if b.form != formBytes {
		b.parsed = v
	}
}

// Unmarshal decodes the body as JSON nested at most depth levels deep. An error gives the location and never quotes the
// body.
func (b *Body) Unmarshal(v any, depth int) error {
	root, err := jsondoc.Parse(b.Text(), depth)
	if err != nil {
		return fmt.Errorf("body: %w", err)
	}
	decoder := json.NewDecoder(strings.NewReader(root.Raw()))
	decoder.UseNumber()
	if err = decoder.Decode(v); err == nil {
		return nil
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		kind, _, _ := strings.Cut(wrong.Value, " ") // the rest is the value itself
		return fmt.Errorf("%s: this JSON %s does not fit a Go %s", strings.TrimSuffix("body."+wrong.Field, "."), kind, wrong.Type)
	}
	return fmt.Errorf("body: a value could not be decoded into a %T", v)
}

// OfTyped returns a body that contains t as JSON.
func OfTyped(t *Typed) Body { return Body{form: formJSON, text: t.JSON, typed: t} }

// IsJSON reports whether the body was set from a value, and not from bytes or text.
func (b *Body) IsJSON() bool { return b.form == formJSON }

// Typed returns the body as decoded with its schema, or nil if that result is not cached.
func (b *Body) Typed() *Typed { return b.typed }

// KeepTyped is like [Body.KeepParsed] for the result of decoding with a schema.
func (b *Body) KeepTyped(t *Typed) {
	if b.form != formBytes {
		b.typed = t
	}
}

// Revise applies edits to the body, which t must have been decoded from. The body keeps its form: encoded bytes or
// JSON.
func (b *Body) Revise(t *Typed, edits schema.Edits, limits schema.Limits) error {
	data, err := t.Revised(edits)
	if err != nil {
		return err
	} else if b.form != formJSON {
		return b.Set(data)
	}
	if t, err = Read(t.Schema, data, limits); err == nil {
		*b = OfTyped(t)
	}
	return err
}
