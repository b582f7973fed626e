// Package parts lets a data format tell a split which messages or files a body contains.
package parts

import (
	"errors"
	"io"
	"iter"

	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// Part is a message or file from within a body, with its own charset and headers.
type Part struct {
	Data    string
	Charset textio.Charset
	Headers route.Headers
	// Flaw, if set, is the reason why the part could not be read. It fails only this part, before its first step.
	Flaw error
}

// Put sets the body, charset and headers of ex from the part. A header with a nil value is deleted.
func (p Part) Put(ex *route.Exchange) {
	_ = ex.SetBody(p.Data) // setting a string cannot fail
	ex.SetCharset(string(p.Charset))
	for _, h := range p.Headers {
		if h.Value == nil {
			ex.Headers.Delete(h.Name)
		} else {
			ex.Headers.Set(h.Name, h.Value)
		}
	}
}

// Text returns the part's decoded body, for a split that groups parts into lists.
func (p Part) Text() (string, error) {
	if p.Flaw != nil {
		return "", p.Flaw
	}
	return textio.Decode(p.Data, p.Charset)
}

// Divide attaches to the body a function that yields its parts, which a split on ${body} then uses. The body keeps its
// bytes, so it can still be sent or become a dead letter.
func Divide(ex *route.Exchange, parts func(io.Reader) iter.Seq2[any, error]) error {
	if s := ex.Stream(); s != nil {
		return ex.SetBody(&route.Stream{Open: s.Open, Parts: parts})
	}
	if err := ex.SetBody(ex.Text()); err != nil {
		return err
	}
	whole := ex.Copy()
	_, err := route.Parsed(ex, func(*route.Exchange) (*route.Stream, error) {
		return &route.Stream{Open: whole.Open, Parts: parts}, nil
	})
	return err
}

// Divided returns the parts that [Divide] attached to an in-memory body, as a stream. It returns nil if there are none.
func Divided(ex *route.Exchange) *route.Stream {
	s, _ := route.Parsed(ex, func(*route.Exchange) (*route.Stream, error) { return nil, errors.ErrUnsupported })
	return s
}
