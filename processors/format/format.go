// Package format provides the data formats for marshal and unmarshal: [JSON], [XML], [XMLDocument], [CSV], [HL7],
// [EDIFACT], [X12], [Base64], [Gzip], [Zip], [Tar], and [Typed] for Avro and Protobuf.
//
// An unmarshalled body is a structure, which expressions can index and which is sent as JSON. A null body remains null.
// An error gives the position of the problem, and never quotes the body.
package format

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/route"
)

// Format converts a body to and from its form on the wire.
type Format interface {
	Marshal(context.Context, *route.Exchange) error
	Unmarshal(context.Context, *route.Exchange) error
}

const contentTypeHeader = "Content-Type"

// Base64 encodes the body as Base64 text, optionally in lines. Unmarshal accepts both the standard and the URL-safe
// alphabet, and any line endings.
type Base64 struct {
	// LineLength is the maximum length of a line. If it is 0, Marshal writes one line with no line ending. LineEnd is
	// CRLF by default.
	LineLength int
	LineEnd    string
	URLSafe    bool
}

// Marshal encodes the body.
func (b Base64) Marshal(_ context.Context, ex *route.Exchange) error {
	if ex.IsNull() {
		return nil
	}
	alphabet := base64.StdEncoding
	if b.URLSafe {
		alphabet = base64.RawURLEncoding
	}
	encoded, width := alphabet.AppendEncode(nil, []byte(ex.Text())), b.LineLength/4*4
	if width <= 0 {
		return ex.SetValue(string(encoded))
	}
	var out strings.Builder
	for line := range slices.Chunk(encoded, width) {
		out.Write(line)
		out.WriteString(cmp.Or(b.LineEnd, "\r\n"))
	}
	return ex.SetValue(out.String())
}

// Unmarshal decodes the body.
func (b Base64) Unmarshal(_ context.Context, ex *route.Exchange) error {
	if ex.IsNull() {
		return nil
	}
	text, err := ex.Decoded()
	if err != nil {
		return err
	}
	text = strings.Join(strings.Fields(text), "")
	decoded, err := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(strings.TrimRight(text, "=")))
	if err != nil {
		return java.Raise(java.IllegalArgument, fmt.Errorf("body: %w", err))
	}
	return ex.SetBody(string(decoded))
}

// Gzip is gzip compression. Unmarshal fails if the result exceeds the engine's limit on message size, unless the body
// is a [route.Stream].
type Gzip struct{}

// Marshal compresses the body.
func (Gzip) Marshal(_ context.Context, ex *route.Exchange) error {
	if ex.IsNull() {
		return nil
	}
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := io.WriteString(w, ex.Text())
	return errors.Join(err, w.Close(), ex.SetBody(out.Bytes()))
}

// Unmarshal expands the body.
func (Gzip) Unmarshal(_ context.Context, ex *route.Exchange) error {
	if ex.IsNull() {
		return nil
	} else if s := ex.Stream(); s != nil {
		return ex.SetBody(&route.Stream{Open: func() (io.ReadCloser, error) { return expanding(s) }})
	}
	var out strings.Builder
	limit := ex.Limits().MessageSize
	r, err := gzip.NewReader(strings.NewReader(ex.Text()))
	if err == nil {
		_, err = io.Copy(&out, io.LimitReader(r, int64(limit)+1))
	}
	if out.Len() > limit {
		err = fmt.Errorf("it expands to more than the limit of %d bytes", limit)
	}
	if err != nil {
		return java.Raise("java.util.zip.ZipException", fmt.Errorf("body: reading gzip: %w", err))
	}
	return ex.SetBody(out.String())
}

func expanding(s *route.Stream) (io.ReadCloser, error) {
	body, err := s.Open()
	if err != nil {
		return nil, err
	}
	r, err := gzip.NewReader(body)
	if err != nil {
		return nil, errors.Join(java.Raise("java.util.zip.ZipException", fmt.Errorf("body: reading gzip: %w", err)), body.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{r, body}, nil
}
