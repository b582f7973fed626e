// Package shown has a message as commands and the admin API show it, as it is or redacted.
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

// Whole is the length at which no body is cut.
const Whole = math.MaxInt

// Message is a message as it is shown.
type Message struct {
	Time    time.Time   `json:"time"`
	Channel string      `json:"channel"`
	Headers [][2]string `json:"headers"`
	// Body is null for a null body. It is in Base64 if it is not UTF-8. With Cut it is only the start of the Size bytes.
	Body   *string `json:"body"`
	Base64 bool    `json:"base64,omitempty"`
	Size   int     `json:"size"`
	Cut    bool    `json:"cut,omitempty"`
}

// Of returns an exchange with no more than so many bytes of its body.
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
		text = strings.ToValidUTF8(text, "") // the cut may lie within a character
	}
	m.Body = &text
	return m
}

// Pseudonyms returns the function that makes a redactor's, or nil.
func Pseudonyms(redact route.Processor) pseudonym.Func {
	if r, ok := redact.(interface{ Pseudonym(string) string }); ok {
		return r.Pseudonym
	}
	return nil
}

// Redacted returns a redacted copy of ex, in which the pseudonyms that it had are as they were. A UUID counts as one only if ex
// is known to be a redacted copy itself. If ex cannot be redacted, the result is nil.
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
			pairs = append(pairs, hash(token), token) // of one length, so that a body with a schema stays valid
		}
	}
	restore := strings.NewReplacer(pairs...)
	for i, h := range cp.Headers {
		if text, ok := h.Value.(string); ok {
			cp.Headers[i].Value = restore.Replace(text)
		}
	}
	if text, charset := restore.Replace(cp.Text()), cp.Charset(); text != cp.Text() {
		_ = cp.SetBody(text) // text always can be set
		cp.SetCharset(charset)
	}
	return cp
}

// Shape returns a message with no headers, whose body has x for each letter of that of ex and 9 for each digit. That shows
// where a malformed body goes wrong, and nothing that it says.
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
