// Package edibody reads and edits an exchange's body as HL7 v2, EDIFACT or X12.
package edibody

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/sakia-go/sakia/internal/edi"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/parts"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// Fail wraps an error in the body as a permanent failure of the message, with the exception class that Camel uses.
func Fail(err error) error {
	if e, ok := errors.AsType[*edi.Error](err); ok && e.Format == edi.HL7 {
		return java.Raise(java.HL7, fmt.Errorf("body: %w", err))
	}
	return java.Raise(java.InvalidPayload, fmt.Errorf("body: %w", err))
}

// Read parses the body into segments. The result is cached until the body changes.
func Read(ctx context.Context, ex *route.Exchange) (*edi.Message, error) {
	view, err := ex.View(ctx)
	if err != nil {
		return nil, err
	}
	m, err := route.Parsed(view, func(view *route.Exchange) (*edi.Message, error) { return edi.Parse(view.Text()) })
	if err != nil {
		return nil, Fail(err)
	}
	return m, nil
}

// Write sets the body to after, which is an edited version of the message before that [Read] returned. It keeps the
// body's charset and byte order mark, unless the edit declares another charset, for example in MSH-18.
func Write(ex *route.Exchange, before, after *edi.Message) error {
	if after == before {
		return nil
	} else if textio.Within(before.Text) != textio.Within(after.Text) {
		return ex.SetValue(after.Text)
	}
	old, given := ex.Text(), ex.Charset()
	charset, data := textio.Of(old, textio.Charset(given)), after.Text
	if mark, err := charset.Encode(textio.ByteOrderMark); err == nil && strings.HasPrefix(old, mark) {
		data = textio.ByteOrderMark + data
	}
	if charset != textio.UTF8 {
		var err error
		if data, err = charset.Encode(data); err != nil {
			return Fail(err)
		}
	}
	err := ex.SetBody(data)
	if ex.SetCharset(given); data == after.Text {
		_, _ = route.Parsed(ex, func(*route.Exchange) (*edi.Message, error) { return after, nil }) // cache it for the next step
	}
	return err
}

// Unit is an [edi.Unit] together with the charset that was declared for the body.
type Unit struct {
	edi.Unit
	charset textio.Charset
}

// Walk calls [edi.Walk] on the body, which may be a stream. It reads bytes rather than decoded text, because each
// message of a batch may declare its own charset, and because the length of an EDIFACT package is in bytes.
func Walk(ex *route.Exchange) iter.Seq2[Unit, error] {
	return func(yield func(Unit, error) bool) {
		body, err := ex.Open()
		if err != nil {
			yield(Unit{}, err)
			return
		}
		defer body.Close()
		source := &watched{Reader: body}
		in, charset := bufio.NewReader(source), textio.Charset(ex.Charset())
		if head, _ := in.Peek(4); strings.HasPrefix(string(head), textio.ByteOrderMark) || textio.Of(string(head), "").IsUTF16() {
			charset = textio.UTF8
		}
		text := textio.NewLineReader(in)
		if ex.Stream() == nil {
			text = short{text, len(ex.Text())}
		}
		for u, err := range edi.Walk(text, ex.Limits().MessageSize) {
			if err != nil && source.err == nil {
				err = Fail(err)
			}
			if !yield(Unit{u, charset}, err) {
				return
			}
		}
	}
}

// A short reader reports its approximate length, so that edi.Walk does not allocate a full stream buffer for a small
// message.
type short struct {
	io.Reader
	about int
}

func (s short) Len() int { return s.about }

// A watched reader records its own read error. That distinguishes an I/O failure, which may be transient, from invalid
// content.
type watched struct {
	io.Reader
	err error
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

// Charset returns the charset that was declared for the unit's bytes, or "".
func (u Unit) Charset() textio.Charset { return u.charset }

// Part returns the unit as one part of a split. The values in its envelopes become edi_* headers.
func (u Unit) Part() parts.Part {
	p := parts.Part{Data: u.Alone(), Charset: u.charset}
	if u.Fault != nil {
		p.Flaw = Fail(u.Fault)
	}
	for name, value := range u.Facts() {
		if strings.ContainsFunc(value, func(r rune) bool { return r > '~' || r < ' ' }) { // charset detection is slow, so skip it for ASCII
			if text, err := textio.Decode(value, textio.Declared(p.Data, u.charset)); err == nil {
				value = text
			}
		}
		p.Headers = append(p.Headers, route.Header{Name: "edi_" + name, Value: textio.Valid(value)})
	}
	return p
}
