package route

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/sakia-go/sakia/internal/textio"
)

// charsetProperty keeps a body's charset in a stored exchange.
const charsetProperty = "CamelSakiaCharset"

// decoded is a body whose bytes are not its text.
type decoded struct {
	body
	declared bool
}

// Charset returns the charset that the body's source or the last step has given it, or "".
func (ex *Exchange) Charset() string { return string(ex.body.charset) }

// SetCharset says which charset the body's bytes are in, until they are replaced.
func (ex *Exchange) SetCharset(name string) {
	ex.body.charset, ex.body.plain, ex.body.decoded = textio.Charset(name), false, nil
}

// contentType returns the header that has the media type, under its HTTP name or a broker's, or nil.
func (h Headers) contentType() *Header {
	for i := len(h) - 1; i >= 0; i-- {
		switch name := h[i].Name; {
		case sameName(name, "Content-Type"), sameName(name, "contentType"), name == "CamelSpringRabbitmqContentType",
			name == "CamelAzureServiceBusContentType":
			return &h[i]
		}
	}
	return nil
}

func (h Headers) charset() textio.Charset {
	if header := h.contentType(); header != nil {
		return textio.InContentType(Text(header.Value))
	}
	return ""
}

// givenCharset is the body's own. Without one, a Content-Type may have been set for a reply or a later body, so it
// counts only for bytes that are not UTF-8.
func (ex *Exchange) givenCharset(data string) textio.Charset {
	if ex.body.charset == "" && !utf8.ValidString(data) {
		return ex.Headers.charset()
	}
	return ex.body.charset
}

// Decoded returns the body as UTF-8 text. Its bytes are read in the charset that a byte order mark gives, or else the
// source's option, the Content-Type, or the message itself: an XML declaration, MSH-18 or EDIFACT's syntax level.
// Undeclared bytes that are not UTF-8 are read as Windows-1252, and a binary body, which has a zero byte, is left as it is.
func (ex *Exchange) Decoded() (string, error) {
	view, err := ex.textView()
	return view.Text(), err
}

func (ex *Exchange) textView() (*Exchange, error) {
	b := &ex.body
	if b.plain || b.form != formText && b.form != formBytes {
		return ex, nil
	}
	if b.decoded == nil || b.form == formBytes {
		data := ex.Text()
		given := ex.givenCharset(data)
		text, err := textio.Decode(data, given)
		if err != nil {
			return ex, Permanent(fmt.Errorf("body: %w; give the source the option charset, or use convertBodyTo", err))
		} else if b.decoded = nil; text == data || strings.IndexByte(text, 0) >= 0 {
			b.plain = b.form == formText
			return ex, nil
		}
		b.decoded = &decoded{body{form: formText, text: text, charset: textio.UTF8, plain: true}, textio.Declared(data, given) != ""}
	}
	view := *ex
	view.body = b.decoded.body
	return &view, nil
}

// OpenDecoded is [Exchange.Open] for text. Bytes with no declared charset pass as they are.
func (ex *Exchange) OpenDecoded() (io.ReadCloser, error) {
	given := ex.body.charset
	if ex.Stream() == nil {
		given = textio.Declared(ex.Text(), ex.givenCharset(ex.Text()))
	}
	body, err := ex.Open()
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{textio.NewReader(body, given), body}, nil
}

// Verbatim returns an expression's value, unless that is the whole of a body that had to be decoded. It then returns a
// value that keeps the bytes, so that a body which is put aside and restored does not change.
func (ex *Exchange) Verbatim(v any) any {
	d := ex.body.decoded
	if text, ok := v.(string); !ok || d == nil || text != d.text {
		return v
	} else if d.declared {
		return textio.Encoded{Data: ex.Text(), Text: text, Charset: ex.givenCharset(ex.Text())}
	}
	return ex.Text()
}

// SetValue is [Exchange.SetBody] for what a step has computed, where a string is text and not bytes. Text is written as
// UTF-8, unless it names another charset itself, as HL7 does in MSH-18. The charset in a Content-Type that described the
// old body is corrected.
func (ex *Exchange) SetValue(v any) (err error) {
	before, now := ex.body.charset, textio.UTF8
	switch text := v.(type) {
	case nil, []byte, *Stream:
		return ex.SetBody(v)
	case textio.Encoded:
		now = text.Charset
	case string:
		if !utf8.ValidString(text) {
			return ex.SetBody(v)
		} else if v, now, err = asItDeclares(text); err != nil {
			return Permanent(fmt.Errorf("body: %w, which it declares", err))
		}
	}
	if err := ex.SetBody(v); err != nil {
		return err
	}
	if ex.body.charset = now; before != "" && now != "" && !before.AsSent().Is(now.AsSent()) && before == ex.Headers.charset() {
		header := ex.Headers.contentType()
		media, parameters, _ := strings.Cut(Text(header.Value), ";")
		header.Value = media + ";" + strings.Replace(parameters, string(before), now.Name(), 1)
	}
	return nil
}

func asItDeclares(text string) (data string, c textio.Charset, err error) {
	c = textio.Within(text)
	if c.AsSent() == "" || c.AsSent() == textio.UTF8 {
		return text, textio.UTF8, nil
	}
	e, err := c.Encoding()
	switch {
	case err != nil: // as it came in
		return text, textio.UTF8, nil //nolint:nilerr // a name that is unknown has been passed over in reading too
	case strings.HasPrefix(strings.TrimSpace(text), "<"):
		data, err = encoding.HTMLEscapeUnsupported(e.NewEncoder()).String(text)
	default:
		data, err = c.AsSent().Encode(text)
	}
	return data, c, err
}

// TextIn returns the body's bytes in a charset. If they are in it already, or the name is empty, they stay as they are.
func (ex *Exchange) TextIn(charset string) (string, error) {
	data, wanted := ex.Text(), textio.Charset(charset)
	if wanted == "" || textio.Of(data, ex.givenCharset(data)).Is(wanted.AsSent()) && ex.body.charset != "" {
		return data, nil
	}
	text, err := ex.Decoded()
	if err == nil {
		data, err = wanted.Encode(text)
	}
	if err != nil {
		return "", Permanent(fmt.Errorf("body: %w", err))
	}
	return data, nil
}

// readsAlikeWithoutCharset spares most stored exchanges the property.
func (ex *Exchange) readsAlikeWithoutCharset() bool {
	return ex.body.charset.AsSent() == textio.UTF8 && textio.Within(ex.Text()) == ""
}
