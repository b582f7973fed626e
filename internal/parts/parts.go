// Package parts is how a format hands a split the messages or the files that a body holds.
package parts

import (
	"errors"
	"io"
	"iter"

	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// Part is one that has headers of its own.
type Part struct {
	Data    string
	Charset textio.Charset
	Headers route.Headers
	// Flaw fails this part alone, before its first step.
	Flaw error
}

// Put gives the part to an exchange.
func (p Part) Put(ex *route.Exchange) {
	_ = ex.SetBody(p.Data) // text always can be set
	ex.SetCharset(string(p.Charset))
	for _, h := range p.Headers {
		if h.Value == nil {
			ex.Headers.Delete(h.Name)
		} else {
			ex.Headers.Set(h.Name, h.Value)
		}
	}
}

// Text returns the part's body, for a list.
func (p Part) Text() (string, error) {
	if p.Flaw != nil {
		return "", p.Flaw
	}
	return textio.Decode(p.Data, p.Charset)
}

// Divide says what a body consists of, for a split on ${body}. The body keeps its bytes, so it can still be sent or become
// a dead letter.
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

// Divided returns what [Divide] has said of a body in memory, or nil.
func Divided(ex *route.Exchange) *route.Stream {
	s, _ := route.Parsed(ex, func(*route.Exchange) (*route.Stream, error) { return nil, errors.ErrUnsupported })
	return s
}
