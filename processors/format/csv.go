package format

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// CSV is a list of rows, each a list of text or a map. Unmarshal reads UTF-8, UTF-16 and
// Windows-1252 with any line ends, skips empty lines, and leaves a [route.Stream] for a streaming
// split to read row by row.
type CSV struct {
	// Delimiter is a comma by default, or for Maps the semicolon or tab that the first line has instead.
	// Comment, if set, starts a line that is skipped.
	Delimiter, Comment rune
	// Header names the columns. Marshal writes it first, and Unmarshal takes it in the place of a
	// first line. SkipHeader makes Marshal leave it out, and Unmarshal skip the first line.
	Header     []string
	SkipHeader bool
	// Maps gives each row as a map by its column's name.
	Maps bool
	// Trim removes the white space around each value.
	Trim bool
	// Null, if set, is the text that stands for null.
	Null *string
	// LineEnd is CRLF by default. QuoteAll puts quotes around every value, not only where needed.
	LineEnd  string
	QuoteAll bool
}

// Unmarshal reads the body.
func (c CSV) Unmarshal(_ context.Context, ex *route.Exchange) error {
	if s := ex.Stream(); s != nil {
		return ex.SetBody(&route.Stream{Open: s.Open, Parts: c.rows})
	} else if ex.IsNull() {
		return nil
	}
	var rows []string
	for row, err := range c.rows(strings.NewReader(ex.Text())) {
		if rows = append(rows, route.Text(row)); err != nil {
			return err
		}
	}
	return ex.SetBody(route.JSON("[" + strings.Join(rows, ",") + "]"))
}

func (c CSV) rows(body io.Reader) iter.Seq2[any, error] {
	return func(yield func(any, error) bool) {
		text, _ := textio.Unicode(body)
		r := csvScanner{in: bufio.NewReader(text), delimiter: string(cmp.Or(c.Delimiter, ',')), trim: c.Trim, line: 1}
		if c.Comment != 0 {
			r.comment = string(c.Comment)
		}
		header := c.Header
		if c.Delimiter == 0 && c.Maps && header == nil {
			r.findDelimiter()
		}
		for first := true; ; first = false {
			fields, err := r.record()
			switch {
			case errors.Is(err, io.EOF):
				return
			case err != nil:
				yield(nil, java.Raise("java.io.UncheckedIOException", java.Raise(java.IO, fmt.Errorf("body: not valid CSV: %w", err))))
				return
			case first && c.Maps && header == nil:
				for _, field := range fields {
					header = append(header, c.clean(field))
				}
			case first && c.SkipHeader:
			case c.Maps && len(header) > 1 && len(fields) == 1 && strings.TrimSpace(fields[0]) == "":
			default:
				row, err := c.row(header, fields)
				if err != nil {
					err = java.Raise(java.IllegalArgument, fmt.Errorf("body: line %d: %w", r.start, err))
				}
				if !yield(row, err) {
					return
				}
			}
		}
	}
}

func (c CSV) clean(field string) string {
	if field = textio.UTF8(field); c.Trim {
		return strings.TrimSpace(field)
	}
	return field
}

func (c CSV) row(header, fields []string) (route.JSON, error) {
	var values []string
	for i, field := range fields {
		value := jsondoc.Quote(c.clean(field))
		if c.Null != nil && c.clean(field) == *c.Null {
			value = "null"
		}
		switch {
		case !c.Maps:
			values = append(values, value)
		case field == "" && i < len(header) && header[i] == "": // each line ends in a delimiter
		case i < len(header) && slices.Index(header, header[i]) == i:
			values = append(values, jsondoc.Quote(header[i])+":"+value)
		case field != "": // a map would lose it
			return "", fmt.Errorf("column %d has no name of its own; is the delimiter right?", i+1)
		}
	}
	if c.Maps {
		return route.JSON("{" + strings.Join(values, ",") + "}"), nil
	}
	return route.JSON("[" + strings.Join(values, ",") + "]"), nil
}

// Marshal writes a list of rows, or one map. Without a header, maps get the columns in the order in
// which their names first come.
func (c CSV) Marshal(_ context.Context, ex *route.Exchange) error {
	if ex.IsNull() {
		return nil
	}
	root, err := parse(ex)
	if err != nil {
		return err
	}
	rows := []jsondoc.Value{root}
	if root.Kind() == jsondoc.Array {
		rows = slices.Collect(root.Children())
	}
	var out strings.Builder
	if c.Header != nil && !c.SkipHeader {
		c.writeRow(&out, slices.Collect(java.Of(c.Header).(jsondoc.Value).Children()))
	}
	columns := slices.Clone(c.Header)
	for _, row := range rows {
		values := slices.Collect(row.Children())
		if row.Kind() == jsondoc.Object {
			for _, v := range values {
				if c.Header == nil && !slices.Contains(columns, v.Key()) {
					columns = append(columns, v.Key())
				}
			}
			values = nil
			for _, name := range columns {
				values = append(values, row.Get(name))
			}
		} else if row.Kind() != jsondoc.Array {
			return java.Raise(java.TypeConversion, errors.New("body: a row of CSV must be a list or a map"))
		}
		c.writeRow(&out, values)
	}
	return ex.SetBody(out.String())
}

// writeRow quotes as Camel's library does.
func (c CSV) writeRow(out *strings.Builder, values []jsondoc.Value) {
	delimiter := string(cmp.Or(c.Delimiter, ','))
	for i, v := range values {
		if i > 0 {
			out.WriteString(delimiter)
		}
		text := java.Text(v)
		switch {
		case java.Of(v) == nil && c.Null != nil:
			out.WriteString(*c.Null)
		case java.Of(v) == nil && len(values) > 1:
		case c.QuoteAll || text == "" && i == 0 || strings.ContainsAny(text, "\"\r\n"+delimiter) || text != "" && (text[0] <= '#' || text[len(text)-1] <= ' '):
			out.WriteString(`"` + strings.ReplaceAll(text, `"`, `""`) + `"`)
		default:
			out.WriteString(text)
		}
	}
	out.WriteString(cmp.Or(c.LineEnd, "\r\n"))
}
