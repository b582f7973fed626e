package content

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/sakia-go/sakia/internal/headername"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route/header"
	"github.com/sakia-go/sakia/route/internal/errs"
)

// decoded caches the UTF-8 text of a body whose bytes are in another encoding.
type decoded struct {
	Body
	declared bool
}

// contentType returns the header that contains the media type, under its HTTP name or a broker's name, or nil.
func contentType(h header.Headers) *header.Header {
	for i := len(h) - 1; i >= 0; i-- {
		switch name := h[i].Name; {
		case headername.Same(name, "Content-Type"), headername.Same(name, "contentType"), name == "CamelSpringRabbitmqContentType",
			name == "CamelAzureServiceBusContentType":
			return &h[i]
		}
	}
	return nil
}

func charsetIn(h header.Headers) textio.Charset {
	if found := contentType(h); found != nil {
		return textio.InContentType(Text(found.Value))
	}
	return ""
}

// givenCharset returns the body's own charset. If the body has none and is not valid UTF-8, it returns the charset of
// the Content-Type. The header is otherwise ignored, because it may have been set for a reply or a later body.
func (b *Body) givenCharset(h header.Headers, data string) textio.Charset {
	if b.charset == "" && !utf8.ValidString(data) {
		return charsetIn(h)
	}
	return b.charset
}

// Charset returns the body's own charset, or "".
func (b *Body) Charset() string { return string(b.charset) }

// SetCharset says which charset the bytes are in.
func (b *Body) SetCharset(name string) {
	b.charset, b.plain, b.decoded = textio.Charset(name), false, nil
}

// AdoptCharset copies the Content-Type's charset to a body that has none, so that the charset survives the header's
// removal.
func (b *Body) AdoptCharset(h header.Headers) {
	if b.charset == "" {
		b.charset = charsetIn(h)
	}
}

// charsetToStore returns the charset if the bytes would be decoded differently without it, which is rare. Otherwise it
// returns "".
func (b *Body) charsetToStore() string {
	if b.charset == "" || b.form == formJSON || b.stream != nil || b.charset.AsSent() == textio.UTF8 && textio.Within(b.Text()) == "" {
		return ""
	}
	return b.Charset()
}

// Decoded returns the body as UTF-8 text. That is b itself unless its bytes had to be decoded.
func (b *Body) Decoded(h header.Headers) (*Body, error) {
	if b.plain || b.form != formText && b.form != formBytes {
		return b, nil
	}
	if b.decoded == nil || b.form == formBytes {
		data := b.Text()
		given := b.givenCharset(h, data)
		text, err := textio.Decode(data, given)
		if err != nil {
			return b, errs.Permanent(fmt.Errorf("body: %w; give the source the option charset, or use convertBodyTo", err))
		} else if b.decoded = nil; text == data || strings.IndexByte(text, 0) >= 0 {
			b.plain = b.form == formText
			return b, nil
		}
		b.decoded = &decoded{Body{form: formText, text: text, charset: textio.UTF8, plain: true}, textio.Declared(data, given) != ""}
	}
	return &b.decoded.Body, nil
}

// OpenDecoded is like [Body.Open], but decodes the body to UTF-8.
func (b *Body) OpenDecoded(h header.Headers) (io.ReadCloser, error) {
	given := b.charset
	if b.Stream() == nil {
		given = textio.Declared(b.Text(), b.givenCharset(h, b.Text()))
	}
	body, err := b.Open()
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{textio.NewReader(body, given), body}, nil
}

// Verbatim returns v, unless v is the entire decoded body. In that case it returns a value that preserves the original
// bytes.
func (b *Body) Verbatim(h header.Headers, v any) any {
	d := b.decoded
	if text, ok := v.(string); !ok || d == nil || text != d.text {
		return v
	} else if d.declared {
		return textio.Encoded{Data: b.Text(), Text: text, Charset: b.givenCharset(h, b.Text())}
	}
	return b.Text()
}

// SetValue is like [Body.Set], but treats a string as text to be encoded and not as raw bytes. It updates the charset
// of the Content-Type in h to match.
func (b *Body) SetValue(h header.Headers, v any) (err error) {
	before, now := b.charset, textio.UTF8
	switch text := v.(type) {
	case nil, []byte, *Stream:
		return b.Set(v)
	case textio.Encoded:
		now = text.Charset
	case string:
		if !utf8.ValidString(text) {
			return b.Set(v)
		} else if v, now, err = asItDeclares(text); err != nil {
			return errs.Permanent(fmt.Errorf("body: %w, the charset that the text itself declares", err))
		}
	}
	if err := b.Set(v); err != nil {
		return err
	}
	if b.charset = now; before != "" && now != "" && !before.AsSent().Is(now.AsSent()) && before == charsetIn(h) {
		found := contentType(h)
		media, parameters, _ := strings.Cut(Text(found.Value), ";")
		found.Value = media + ";" + strings.Replace(parameters, string(before), now.Name(), 1)
	}
	return nil
}

// asItDeclares encodes text in the charset that the text itself declares, as in an XML declaration, or else in UTF-8.
func asItDeclares(text string) (data string, c textio.Charset, err error) {
	c = textio.Within(text)
	if c.AsSent() == "" || c.AsSent() == textio.UTF8 {
		return text, textio.UTF8, nil
	}
	e, err := c.Encoding()
	switch {
	case err != nil: // an unknown charset: leave the text unchanged
		return text, textio.UTF8, nil //nolint:nilerr // an unknown name is ignored when reading too
	case strings.HasPrefix(strings.TrimSpace(text), "<"):
		data, err = encoding.HTMLEscapeUnsupported(e.NewEncoder()).String(text)
	default:
		data, err = c.AsSent().Encode(text)
	}
	return data, c, err
}

// TextIn returns the body encoded in the given charset.
func (b *Body) TextIn(h header.Headers, charset string) (string, error) {
	data, wanted := b.Text(), textio.Charset(charset)
	if wanted == "" || textio.Of(data, b.givenCharset(h, data)).Is(wanted.AsSent()) && b.charset != "" {
		return data, nil
	}
	text, err := b.Decoded(h)
	if err == nil {
		data, err = wanted.Encode(text.Text())
	}
	if err != nil {
		return "", errs.Permanent(fmt.Errorf("body: %w", err))
	}
	return data, nil
}
