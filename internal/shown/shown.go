// Package shown formats messages and taps for display by the command line and the admin API, with or without redaction.
package shown

import (
	"context"
	"encoding/base64"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/sakia-go/sakia/internal/pseudonym"
	"github.com/sakia-go/sakia/route"
)

// Whole is the length limit that never truncates a body.
const Whole = math.MaxInt

// Message is a message as it is shown.
type Message struct {
	Time    time.Time   `json:"time"`
	Channel string      `json:"channel"`
	Headers [][2]string `json:"headers"`
	// Body is null for a null body, and is in Base64 if it is not valid UTF-8. Size is the body's full length in bytes.
	// If Cut is true, Body contains only the start.
	Body   *string `json:"body"`
	Base64 bool    `json:"base64,omitempty"`
	Size   int     `json:"size"`
	Cut    bool    `json:"cut,omitempty"`
}

// Of converts an exchange for display, truncating its body to longest bytes.
func Of(ex *route.Exchange, longest int) *Message {
	ex = ex.Readable()
	m := &Message{Time: ex.Origin.Time, Channel: ex.Origin.Channel, Headers: [][2]string{}}
	for _, h := range ex.Headers {
		m.Headers = append(m.Headers, [2]string{h.Name, route.Text(h.Value)})
	}
	if ex.IsNull() || ex.Stream() != nil {
		return m
	}
	text := ex.Text()
	m.Size, m.Base64, m.Cut, text = len(text), !utf8.ValidString(text), len(text) > longest, text[:min(len(text), longest)]
	if m.Base64 {
		text = base64.StdEncoding.EncodeToString([]byte(text))
	} else {
		text = strings.ToValidUTF8(text, "") // the cut may split a character
	}
	m.Body = &text
	return m
}

// Pseudonyms returns a redactor's pseudonym function, or nil if it has none.
func Pseudonyms(redact route.Processor) pseudonym.Func {
	if r, ok := redact.(interface{ Pseudonym(string) string }); ok {
		return r.Pseudonym
	}
	return nil
}

// Redacted returns a redacted copy of ex, or nil if ex cannot be redacted. Pseudonyms that ex already contains are
// kept, and not hashed a second time. A UUID is treated as a pseudonym only if isRedacted says that ex has already been
// redacted.
func Redacted(ctx context.Context, redact route.Processor, ex *route.Exchange, isRedacted bool) *route.Exchange {
	cp := ex.Copy()
	if cp.Forget(); route.Try(ctx, redact, cp) != nil {
		return nil
	}
	hash := Pseudonyms(redact)
	if hash == nil {
		return cp
	}
	tokens := pseudonym.In(ex.Text())
	for _, h := range ex.Headers {
		tokens = append(tokens, pseudonym.In(route.Text(h.Value))...)
	}
	var pairs []string
	for _, token := range slices.Compact(slices.Sorted(slices.Values(tokens))) {
		if isRedacted || pseudonym.Is(token) {
			pairs = append(pairs, hash(token), token) // equal lengths keep a body with a schema valid
		}
	}
	restore := strings.NewReplacer(pairs...)
	for i, h := range cp.Headers {
		if text, ok := h.Value.(string); ok {
			cp.Headers[i].Value = restore.Replace(text)
		}
	}
	if text, charset := restore.Replace(cp.Text()), cp.Charset(); text != cp.Text() {
		_ = cp.SetBody(text) // setting a string cannot fail
		cp.SetCharset(charset)
	}
	return cp
}

// Shape returns a message that has no headers, and whose body is that of ex with each letter replaced by x and each
// digit by 9. The result shows the structure of a malformed body without revealing its content.
func Shape(ex *route.Exchange) *route.Exchange {
	shape := route.NewExchange([]byte(strings.Map(func(r rune) rune {
		if unicode.IsNumber(r) {
			return '9'
		} else if r >= utf8.RuneSelf || unicode.IsLetter(r) {
			return 'x'
		}
		return r
	}, ex.Readable().Text())))
	shape.Origin.Channel, shape.Origin.Time = ex.Origin.Channel, ex.Origin.Time
	return shape
}
