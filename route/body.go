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

// Value returns the body as nil if it is null, as [JSON] if it was set from a number, a flag or a
// structure, and as a string otherwise.
func (ex *Exchange) Value() any { return ex.body.Value() }

// IsNull reports whether the body is null, as in a Kafka tombstone. An empty body is not null.
func (ex *Exchange) IsNull() bool { return ex.body.IsNull() }

// SetBody replaces the body. Nil makes it null; a string or []byte is taken as it is; any other
// value is written as JSON, and only that can fail.
func (ex *Exchange) SetBody(v any) error { return ex.body.Set(v) }

// Decode reads the body, as JSON or by its schema, into what v points to, as [json.Unmarshal] does. Numbers
// that land in an interface become [json.Number], so that none loses a digit. A body that does not
// fit gives a [Permanent] error, which names the place and never quotes the body.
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

// SetGoType gives the body a [internalAPI.GoType] until it is replaced.
func (internalAPI) SetGoType(ex *Exchange, t reflect.Type) { ex.body.GoType = t }

// Parsed returns the body as parse reads it, and keeps the result until the body changes. Copies of
// the exchange share that result, so nothing may edit it.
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

// Text returns a header's or an expression's value as text. Nil gives "", and a structure its JSON.
func Text(v any) string { return content.Text(v) }

// Charset returns the charset that the body's source or the last step has given it, or "".
func (ex *Exchange) Charset() string { return ex.body.Charset() }

// SetCharset says which charset the body's bytes are in, until they are replaced.
func (ex *Exchange) SetCharset(name string) { ex.body.SetCharset(name) }

// Decoded returns the body as UTF-8 text. Its bytes are read in the charset that a byte order mark gives, or else the
// source's option, the Content-Type, or the message itself: an XML declaration, MSH-18 or EDIFACT's syntax level.
// Undeclared bytes that are not UTF-8 are read as Windows-1252, and a binary body, which has a zero byte, is left as it is.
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

// OpenDecoded is [Exchange.Open] for text. Bytes with no declared charset pass as they are.
func (ex *Exchange) OpenDecoded() (io.ReadCloser, error) { return ex.body.OpenDecoded(ex.Headers) }

// Verbatim returns an expression's value, unless that is the whole of a body that had to be decoded. It then returns a
// value that keeps the bytes, so that a body which is put aside and restored does not change.
func (ex *Exchange) Verbatim(v any) any { return ex.body.Verbatim(ex.Headers, v) }

// SetValue is [Exchange.SetBody] for what a step has computed, where a string is text and not bytes. Text is written as
// UTF-8, unless it names another charset itself, as HL7 does in MSH-18. The charset in a Content-Type that described the
// old body is corrected.
func (ex *Exchange) SetValue(v any) (err error) { return ex.body.SetValue(ex.Headers, v) }

// TextIn returns the body's bytes in a charset. If they are in it already, or the name is empty, they stay as they are.
func (ex *Exchange) TextIn(charset string) (string, error) {
	return ex.body.TextIn(ex.Headers, charset)
}

// Stream returns the body if it is a stream, and else nil.
func (ex *Exchange) Stream() *Stream { return ex.body.Stream() }

// Open starts to read the body, whether or not it is a stream.
func (ex *Exchange) Open() (io.ReadCloser, error) { return ex.body.Open() }

// Divider is an expression that can give the parts of its value one by one, for a split.
type Divider interface {
	Expression
	Parts(ctx context.Context, ex *Exchange) iter.Seq2[any, error]
}
