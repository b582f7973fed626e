package format

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// CSV converts between CSV text and a list of rows. Each row is a list of strings, or a map.
//
// Unmarshal accepts any line endings, and skips empty lines and empty rows. If the body is a [route.Stream], it remains
// a stream, which a streaming split reads row by row.
type CSV struct {
	// Delimiter is a comma by default. With Maps and no Header, the default is instead a semicolon or tab, if the first
	// line contains one and no comma. Comment, if set, is the character that starts a comment line, which is skipped.
	Delimiter, Comment rune
	// Header names the columns. Marshal writes it as the first line, and Unmarshal uses it instead of reading the names
	// from the first line. SkipHeader makes Marshal omit the header, and makes Unmarshal skip the first line.
	Header     []string
	SkipHeader bool
	// SkipRows is how many lines Unmarshal skips before anything else, such as a title above the header.
	SkipRows int
	// Maps makes Unmarshal return each row as a map from column name to value.
	Maps bool
	// Trim removes the white space around each value.
	Trim bool
	// Null, if set, is the text that represents null.
	Null *string
	// LineEnd is CRLF by default. QuoteAll puts quotes around every value, not only where needed.
	LineEnd  string
	QuoteAll bool
	// EscapeFormulas makes Marshal put an apostrophe before text that a spreadsheet would interpret as a formula.
	EscapeFormulas bool
}

// Unmarshal reads the body.
func (c CSV) Unmarshal(_ context.Context, ex *route.Exchange) error {
	if s := ex.Stream(); s != nil {
		charset := textio.Charset(ex.Charset())
		return ex.SetBody(&route.Stream{Open: s.Open, Parts: func(body io.Reader) iter.Seq2[any, error] { return c.rows(textio.NewReader(body, charset)) }})
	} else if ex.IsNull() {
		return nil
	}
	body, err := ex.OpenDecoded()
	if err != nil {
		return err
	}
	defer body.Close()
	list := []byte{'['}
	for row, err := range c.rows(body) {
		if err != nil {
			return err
		} else if len(list) > 1 {
			list = append(list, ',')
		}
		list = append(list, route.Text(row)...)
	}
	return ex.SetValue(route.JSON(frozen.String(append(list, ']'))))
}

func (c CSV) rows(body io.Reader) iter.Seq2[any, error] {
	return func(yield func(any, error) bool) {
		r := csvScanner{in: bufio.NewReader(body), delimiter: string(cmp.Or(c.Delimiter, ',')), trim: c.Trim, line: 1}
		if c.Comment != 0 {
			r.comment = string(c.Comment)
		}
		for range c.SkipRows {
			r.skipLine()
		}
		header, headerLine := c.Header, 0
		if c.Delimiter == 0 && c.Maps && header == nil {
			if title := r.findDelimiter(); title > 0 {
				yield(nil, java.Raise(java.IllegalArgument, fmt.Errorf(
					"body: line %d has more columns than the lines above it; if those are a title, set skipRows: %d, and otherwise set the delimiter", title+1, title)))
				return
			}
		}
		for first := true; ; {
			fields, err := r.record()
			switch {
			case errors.Is(err, io.EOF):
				return
			case err != nil:
				yield(nil, java.Raise("java.io.UncheckedIOException", java.Raise(java.IO, fmt.Errorf("body: not valid CSV: %w", err))))
				return
			case filled(fields) == 0 && (len(fields) > 1 && (c.Maps || !r.quoted) || c.Maps && len(header) > 1):
				continue // a spreadsheet saves an empty row as a line of delimiters
			case first && c.Maps && header == nil:
				for _, field := range fields {
					header, headerLine = append(header, c.clean(field)), r.start
				}
			case first && c.SkipHeader:
			default:
				row, err := c.row(header, fields)
				if err != nil {
					err = java.Raise(java.IllegalArgument, fmt.Errorf("body: line %d: %w; %s", r.start, err, advice(header, headerLine, fields, r.start)))
				}
				if !yield(row, err) {
					return
				}
			}
			first = false
		}
	}
}

// filled counts the fields that are not blank.
func filled(fields []string) (n int) {
	for _, field := range fields {
		if strings.TrimSpace(field) != "" {
			n++
		}
	}
	return n
}

// advice returns the likely cause of a row that does not match the header. headerLine is 0 if the header came from the
// route's options.
func advice(header []string, headerLine int, fields []string, line int) string {
	if headerLine > 0 && 2*filled(header) <= filled(fields) {
		return fmt.Sprintf("line %d looks like a title, and if the header is on line %d, set skipRows: %d", headerLine, line, line-1)
	} else if len(fields) > len(header) {
		return fmt.Sprintf("the header has %d columns, so a value may have the delimiter in it and no quotes", len(header))
	}
	return "give the column a unique name in the file, or set the options header and skipHeaderRecord"
}

func (c CSV) clean(field string) string {
	if field = textio.Valid(field); c.Trim {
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
		case field == "" && i < len(header) && header[i] == "": // every line ends with a delimiter
		case i < len(header) && slices.Index(header, header[i]) == i:
			values = append(values, jsondoc.Quote(header[i])+":"+value)
		case field != "": // the value has no unique column name, so a map would lose it
			return "", fmt.Errorf("column %d has no name of its own", i+1)
		}
	}
	if c.Maps {
		return route.JSON("{" + strings.Join(values, ",") + "}"), nil
	}
	return route.JSON("[" + strings.Join(values, ",") + "]"), nil
}

// Marshal writes a list of rows, or a single map. If Header is not set, the columns of maps are written in the order in
// which their names first appear.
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
	return ex.SetValue(out.String())
}

// writeRow writes one row, and quotes values as Camel's CSV library does.
func (c CSV) writeRow(out *strings.Builder, values []jsondoc.Value) {
	delimiter := string(cmp.Or(c.Delimiter, ','))
	for i, v := range values {
		if i > 0 {
			out.WriteString(delimiter)
		}
		text := java.Text(v)
		if c.EscapeFormulas && isFormula(text) {
			text = "'" + text
		}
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

var signedNumber = regexp.MustCompile(`^[+-]\d[\d.,]*(?:[eE][+-]?\d+)?$`)

// isFormula reports whether text starts with a character that begins a formula in Excel, LibreOffice or Google Sheets.
// A signed number such as -1.5 is not a formula.
func isFormula(text string) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeft(text, " "))
	return strings.ContainsRune("=+-@\t\r\n＝＋－＠", first) && !signedNumber.MatchString(text)
}
