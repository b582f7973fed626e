// Package content is what a message holds: its [Body] as bytes, as text and as a value with a schema, and the other
// values in it, in memory and as they are stored. The methods of route.Exchange document the rules for users.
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

// A Body is immutable text that copies share, until somebody asks for bytes to edit.
type Body struct {
	form    form
	plain   bool // the bytes have been found to need no decoding
	text    string
	bytes   []byte
	charset textio.Charset
	decoded *decoded
	parsed  any
	stream  *Stream
	typed   *Typed
	// GoType is that of the value which the body was set from, if that is known.
	GoType reflect.Type
}

type form uint8

const (
	formNull form = iota
	formText
	formJSON // text that was set from a number, a flag or a structure
	formBytes
	formStream
)

// OfBytes returns a body that owns b. It is null if b is nil.
func OfBytes(b []byte) Body {
	if b == nil {
		return Body{}
	}
	return Body{form: formBytes, bytes: b}
}

// OfText returns a body with the bytes of text.
func OfText(text string) Body { return Body{form: formText, text: text} }

// Size returns the bytes that it takes in memory.
func (b *Body) Size() int { return len(b.text) + len(b.bytes) }

// replacement returns text, or a copy if it is a small part of b, all of which it would keep in memory.
func (b *Body) replacement(text string) string {
	if len(text) < len(b.text)/2 && frozen.Within(text, b.text) {
		return strings.Clone(text)
	}
	return text
}

// Share returns the body for a copy. Bytes that have been handed out may be edited at any later
// time, so they are never shared.
func (b *Body) Share() Body {
	if b.form == formBytes {
		return Body{form: formText, text: string(b.bytes), charset: b.charset, GoType: b.GoType}
	}
	return *b
}

// Stream is a body that is above the limit on a message's size, and so stays where it is. Only a
// streaming split can read it; any other step that tries to fails.
type Stream struct {
	// Open starts to read it from the beginning.
	Open func() (io.ReadCloser, error)
	// Parts, if set, is what a step has decided that it consists of.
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

// IsNull reports whether there is no body, not even an empty one.
func (b *Body) IsNull() bool { return b.form == formNull }

// Set takes a string or []byte as it is, and writes any other value as JSON.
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

// Stream returns the body if it is a stream, and else nil.
func (b *Body) Stream() *Stream { return b.stream }

// Open starts to read the body, whether or not it is a stream.
func (b *Body) Open() (io.ReadCloser, error) {
	if b.stream != nil {
		return b.stream.Open()
	}
	text := b.Text()
	return files.Section(strings.NewReader(text), int64(len(text))), nil
}

// Parsed returns what [Body.KeepParsed] has kept, or nil.
func (b *Body) Parsed() any { return b.parsed }

// KeepParsed keeps what a parser has read until the body changes, unless its bytes have been handed out to edit.
func (b *Body) KeepParsed(v any) {
	if b.form != formBytes {
		b.parsed = v
	}
}

// Unmarshal reads the body as JSON of up to so many levels. An error names the place and never quotes the body.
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
	return fmt.Errorf("body: a value was refused while decoding a %T", v)
}

// OfTyped returns the body that is the JSON of t.
func OfTyped(t *Typed) Body { return Body{form: formJSON, text: t.JSON, typed: t} }

// IsJSON reports whether the body was set from a value, and not from bytes or text.
func (b *Body) IsJSON() bool { return b.form == formJSON }

// Typed returns what a schema has read of the body, if that is known.
func (b *Body) Typed() *Typed { return b.typed }

// KeepTyped is [Body.KeepParsed] for what a schema has read.
func (b *Body) KeepTyped(t *Typed) {
	if b.form != formBytes {
		b.typed = t
	}
}

// Revise edits the body, which t is of. It stays bytes or JSON, whichever it was.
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
