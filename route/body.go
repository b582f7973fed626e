package route

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/textio"
)

// JSON is a value in its JSON spelling. Expressions return objects and arrays in this form, which
// keeps the order of members and the digits of numbers, and which nobody can edit in place.
type JSON string

// MarshalJSON returns j as it is.
func (j JSON) MarshalJSON() ([]byte, error) { return []byte(j), nil }

// A body is immutable text that copies share, until somebody asks for bytes to edit.
type body struct {
	form    form
	plain   bool // the bytes have been found to need no decoding
	text    string
	bytes   []byte
	charset textio.Charset
	decoded *decoded
	parsed  any // see Parsed
	stream  *Stream
	typed   *Typed
}

type form uint8

const (
	formNull form = iota
	formText
	formJSON // text that was set from a number, a flag or a structure
	formBytes
	formStream
)

func bytesBody(b []byte) body {
	if b == nil {
		return body{}
	}
	return body{form: formBytes, bytes: b}
}

func (b *body) size() int { return len(b.text) + len(b.bytes) }

// replacement returns text, or a copy if it is a small part of b, all of which it would keep in memory.
func (b *body) replacement(text string) string {
	if len(text) < len(b.text)/2 && frozen.Within(text, b.text) {
		return strings.Clone(text)
	}
	return text
}

// share returns the body for a copy. Bytes that have been handed out may be edited at any later
// time, so they are never shared.
func (b *body) share() body {
	if b.form == formBytes {
		return body{form: formText, text: string(b.bytes), charset: b.charset}
	}
	return *b
}

// Body returns the body's bytes, or nil for a null body. They belong to this exchange alone, and
// editing them edits the body. [Exchange.Text] reads the body without copying it.
func (ex *Exchange) Body() []byte {
	if ex.body.form != formNull && ex.body.form != formBytes {
		ex.body = body{form: formBytes, bytes: append([]byte{}, ex.Text()...), charset: ex.body.charset}
	}
	return ex.body.bytes
}

// Text returns the body's bytes as a string, and "" for a null body. [Exchange.Decoded] returns them as UTF-8.
func (ex *Exchange) Text() string {
	if ex.body.form == formStream {
		panic(errStreamed)
	}
	return ex.body.share().text
}

// Value returns the body as nil if it is null, as [JSON] if it was set from a number, a flag or a
// structure, and as a string otherwise.
func (ex *Exchange) Value() any {
	switch ex.body.form {
	case formNull:
		return nil
	case formJSON:
		return JSON(ex.body.text)
	default:
		return ex.Text()
	}
}

// IsNull reports whether the body is null, as in a Kafka tombstone. An empty body is not null.
func (ex *Exchange) IsNull() bool { return ex.body.form == formNull }

// SetBody replaces the body. Nil makes it null; a string or []byte is taken as it is; any other
// value is written as JSON, and only that can fail.
func (ex *Exchange) SetBody(v any) error {
	switch v := v.(type) {
	case nil:
		ex.body = body{}
	case []byte:
		ex.body = bytesBody(v)
	case string:
		ex.body = body{form: formText, text: ex.body.replacement(v)}
	case textio.Encoded:
		ex.body = body{form: formText, text: v.Data, charset: v.Charset}
	case *Stream:
		ex.body = body{form: formStream, stream: v}
	case JSON:
		ex.body = body{form: formJSON, text: ex.body.replacement(string(v))}
	case time.Time:
		return ex.SetBody(Text(v))
	default:
		text, err := marshal(v)
		if err != nil {
			return fmt.Errorf("a %T cannot be written as JSON", v)
		}
		ex.body = body{form: formJSON, text: text}
	}
	return nil
}

// Decode reads the body, as JSON or by its schema, into what v points to, as [json.Unmarshal] does. Numbers
// that land in an interface become [json.Number], so that none loses a digit. An error names the
// place and never quotes the body.
func (ex *Exchange) Decode(ctx context.Context, v any) error {
	view, err := ex.View(ctx)
	if err != nil {
		return err
	}
	root, err := jsondoc.Parse(view.Text(), ex.Limits().Depth)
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

// Parsed returns the body as parse reads it, and keeps the result until the body changes. Copies of
// the exchange share that result, so nothing may edit it.
func Parsed[T any](ex *Exchange, parse func(*Exchange) (T, error)) (T, error) {
	if v, ok := ex.body.parsed.(T); ok {
		return v, nil
	}
	v, err := parse(ex)
	if err == nil && ex.body.form != formBytes {
		ex.body.parsed = v
	}
	return v, err
}

// Text returns a header's or an expression's value as text. Nil gives "", and a structure its JSON.
func Text(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	case JSON:
		return string(v)
	case []byte:
		return string(v)
	case bool:
		return strconv.FormatBool(v)
	case time.Time:
		return v.Format(time.RFC3339Nano)
	case error, fmt.Stringer:
		return fmt.Sprint(v)
	}
	if reflect.TypeOf(v).Kind() != reflect.String {
		if text, err := marshal(v); err == nil {
			return text
		}
	}
	return fmt.Sprint(v)
}

func marshal(v any) (string, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return strings.TrimSuffix(frozen.String(out.Bytes()), "\n"), err
}
