package runner

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/shown"
)

// A listFormat is the value of --format for a command that prints a list.
type listFormat string

var listFormats = []string{"table", "json", "csv", "markdown"}

func (f *listFormat) attach(cmd *cobra.Command) {
	*f = "table"
	cmd.PersistentFlags().Var(f, "format", "output format: "+option.OneOf(listFormats))
}

func (f *listFormat) String() string { return string(*f) }
func (*listFormat) Type() string     { return "name" }

func (f *listFormat) Set(name string) error {
	if *f = listFormat(strings.ToLower(name)); !slices.Contains(listFormats, string(*f)) {
		return option.Unknown("format", name, listFormats)
	}
	return nil
}

// A list prints items in one of the list formats. For JSON it encodes each item directly, and for the other formats it
// prints the row that cells returns. A table is buffered until end is called, and the other formats are streamed.
type list[T any] struct {
	out    io.Writer
	format listFormat
	cells  func(T) []string
	table  *tabwriter.Writer
	items  int
}

func newList[T any](out io.Writer, format listFormat, heading string, cells func(T) []string) *list[T] {
	l := &list[T]{out: out, format: format, cells: cells, table: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	if format == "table" {
		heading = strings.ToUpper(heading)
	}
	// If these writes fail, so do those that follow.
	if names := strings.Split(heading, ","); format == "json" {
		_, _ = io.WriteString(out, "[")
	} else if _ = l.row(names); format == "markdown" {
		_ = l.row(slices.Repeat([]string{"---"}, len(names)))
	}
	return l
}

func (l *list[T]) add(item T) error {
	if l.items++; l.format != "json" {
		return l.row(l.cells(item))
	}
	var text strings.Builder
	_ = printJSON(&text, item) // cannot fail: every item type can be encoded
	_, err := fmt.Fprint(l.out, strings.Repeat(",", min(l.items-1, 1)), strings.ReplaceAll("\n"+strings.TrimSpace(text.String()), "\n", "\n  "))
	return err
}

func (l *list[T]) row(cells []string) (err error) {
	switch l.format {
	case "csv":
		return csv.NewWriter(l.out).WriteAll([][]string{mapCells(cells, shown.Inert)})
	case "markdown":
		_, err = fmt.Fprintf(l.out, "| %s |\n", strings.Join(mapCells(cells, markdownText), " | "))
	default:
		_, err = fmt.Fprintln(l.table, strings.Join(mapCells(cells, cell), "\t"))
	}
	return err
}

func (l *list[T]) end() (err error) {
	if l.format == "json" {
		_, err = io.WriteString(l.out, strings.Repeat("\n", min(l.items, 1))+"]\n")
	}
	return cmp.Or(err, l.table.Flush())
}

func printList[T any](out io.Writer, format listFormat, items []T, heading string, cells func(T) []string) error {
	l := newList(out, format, heading, cells)
	for _, item := range items {
		if err := l.add(item); err != nil {
			return err
		}
	}
	return l.end()
}

func cell(text string) string { return cmp.Or(shown.Printable(text), "-") }

func printJSON[T any](out io.Writer, v T) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(v); err != nil {
		return err
	}
	_, err := io.WriteString(out, printableJSON(text.String()))
	return err
}

// printableJSON escapes non-ASCII control characters. JSON allows them unescaped, but a terminal would interpret them.
func printableJSON(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r > '~' && r <= 0xffff && !unicode.IsGraphic(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func mapCells(cells []string, f func(string) string) []string {
	for i := range cells {
		cells[i] = f(cells[i])
	}
	return cells
}

func markdownText(text string) string {
	var out strings.Builder
	for _, r := range shown.Printable(text) {
		if strings.ContainsRune("\\`*_[]<>|&~$", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}

// printLine writes a line of JSON.
func printLine[T any](out io.Writer, v T) error {
	line, _ := json.Marshal(v) // cannot fail: v contains only strings, numbers and times
	_, err := fmt.Fprintln(out, printableJSON(string(line)))
	return err
}
