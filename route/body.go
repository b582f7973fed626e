package route

import (
	"context"
	"io"
	"iter"
	"reflect"

	"github.com/sakia-go/sakia/route/internal/content"
)

// Body returns the body's bytes, or nil for a null body. They belong to this exchange alone, and
// editing them edits the body. [Exchange.Text] reads the body without copying it.
func (ex *Exchange) Body() []byte { return ex.body.Bytes() }

// Text returns the body's bytes as a string, and "" for a null body. [Exchange.Decoded] returns them as UTF-8.
func (ex *Exchange) Text() string { return ex.body.Text() }

// Value returns the body as nil if it is null, as [JSON] if it was set from a number, a boolean or a structure, and as
// a string otherwise.
func (ex *Exchange) Value() any { return ex.body.Value() }

// IsNull reports whether the body is null, as in a Kafka tombstone. An empty body is not null.
func (ex *Exchange) IsNull() bool { return ex.body.IsNull() }

// SetBody replaces the body. Nil makes it null, and a string or []byte is used unchanged. Any other value is encoded as
// JSON, which is the only case that can fail.
func (ex *Exchange) SetBody(v any) error { return ex.body.Set(v) }

// Decode decodes the body into the value that v points to, as [json.Unmarshal] does. The body must be JSON or have a
// schema. Numbers stored in an interface value become [json.Number], so that no digits are lost. A body that does not
// match v gives a [Permanent] error, which names the location and never quotes the body.
func (ex *Exchange) Decode(ctx context.Context, v any) error {
	view, err := ex.View(ctx)
	if err != nil {
		return err
	}
	if err := view.body.Unmarshal(v, ex.Limits().Depth); err != nil {
		return Permanent(err)
	}
	return nil
}

// GoType returns the type of the Go value that the body was set from, or nil.
func (internalAPI) GoType(ex *Exchange) reflect.Type { return ex.body.GoType }

// SetGoType sets the result of [internalAPI.GoType] until the body is replaced.
func (internalAPI) SetGoType(ex *Exchange, t reflect.Type) { ex.body.GoType = t }

// Parsed returns the result of calling parse on ex, and caches it until the body changes. Copies of the exchange share
// the result, so it must not be modified.
func Parsed[T any](ex *Exchange, parse func(*Exchange) (T, error)) (T, error) {
	if v, ok := ex.body.Parsed().(T); ok {
		return v, nil
	}
	v, err := parse(ex)
	if err == nil {
		ex.body.KeepParsed(v)
	}
	return v, err
}

// Text returns a header's or an expression's value as text. It returns "" for nil, and JSON for a structure.
func Text(v any) string { return content.Text(v) }

// Charset returns the charset that the source or the latest step set for the body, or "".
func (ex *Exchange) Charset() string { return ex.body.Charset() }

// SetCharset declares the charset of the body's bytes. It applies until the body is replaced.
func (ex *Exchange) SetCharset(name string) { ex.body.SetCharset(name) }

// Decoded returns the body as UTF-8 text. The charset of the bytes is taken from the first of these that gives one:
//   - a byte order mark
//   - the source's charset option
//   - the Content-Type header
//   - the message itself: an XML declaration, HL7's MSH-18 or EDIFACT's syntax level
//
// Bytes that have no declared charset and are not valid UTF-8 are read as Windows-1252. A binary body, meaning one that
// contains a zero byte, is returned unchanged.
func (ex *Exchange) Decoded() (string, error) {
	view, err := ex.textView()
	return view.Text(), err
}

func (ex *Exchange) textView() (*Exchange, error) {
	text, err := ex.body.Decoded(ex.Headers)
	if text == &ex.body {
		return ex, err
	}
	view := *ex
	view.body = *text
	return &view, nil
}

// OpenDecoded is like [Exchange.Open], but decodes the body to UTF-8. Bytes with no declared charset are not changed.
func (ex *Exchange) OpenDecoded() (io.ReadCloser, error) { return ex.body.OpenDecoded(ex.Headers) }

// Verbatim returns v, an expression's value, unless v is the entire body after charset decoding. In that case it
// returns a value that preserves the original bytes, so that a body which is saved in a variable and later restored
// does not change.
func (ex *Exchange) Verbatim(v any) any { return ex.body.Verbatim(ex.Headers, v) }

// SetValue is like [Exchange.SetBody] for a value that a step has computed. It treats a string as text to be encoded,
// and not as raw bytes. Text is encoded as UTF-8 unless it declares another charset itself, as HL7 does in MSH-18. If
// the Content-Type gave the old body's charset, it is updated.
func (ex *Exchange) SetValue(v any) (err error) { return ex.body.SetValue(ex.Headers, v) }

// TextIn returns the body encoded in the given charset. If the body is already in that charset, or charset is empty,
// the bytes are returned unchanged.
func (ex *Exchange) TextIn(charset string) (string, error) {
	return ex.body.TextIn(ex.Headers, charset)
}

// Stream returns the body if it is a stream, and nil otherwise.
func (ex *Exchange) Stream() *Stream { return ex.body.Stream() }

// Open returns a reader for the body, whether or not it is a stream.
func (ex *Exchange) Open() (io.ReadCloser, error) { return ex.body.Open() }

// Divider is an expression that can yield the parts of its value one by one, for a split.
type Divider interface {
	Expression
	Parts(ctx context.Context, ex *Exchange) iter.Seq2[any, error]
}
