package runner

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/internal/option"
)

// A listFormat is the value of --format for a command that prints a list.
type listFormat string

var listFormats = []string{"table", "json", "csv", "markdown"}

func (f *listFormat) attach(cmd *cobra.Command) {
	*f = "table"
	cmd.PersistentFlags().Var(f, "format", option.OneOf(listFormats))
}

func (f *listFormat) String() string { return string(*f) }
func (*listFormat) Type() string     { return "name" }

func (f *listFormat) Set(name string) error {
	if *f = listFormat(strings.ToLower(name)); !slices.Contains(listFormats, string(*f)) {
		return option.Unknown("format", name, listFormats)
	}
	return nil
}

// printList writes items as they are for JSON, and else as the rows that cells makes of them.
func printList[T any](out io.Writer, format listFormat, items []T, heading string, cells func(T) []string) error {
	if format == "json" {
		return printJSON(out, append([]T{}, items...))
	}
	rows := [][]string{strings.Split(heading, ",")}
	for _, item := range items {
		rows = append(rows, cells(item))
	}
	switch format {
	case "csv":
		return csv.NewWriter(out).WriteAll(mapCells(rows, inert))
	case "markdown":
		rows = slices.Insert(mapCells(rows, markdownText), 1, slices.Repeat([]string{"---"}, len(rows[0])))
		for _, row := range rows {
			fmt.Fprintf(out, "| %s |\n", strings.Join(row, " | "))
		}
		return nil
	}
	rows[0] = strings.Split(strings.ToUpper(heading), ",")
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range mapCells(rows, func(text string) string { return cmp.Or(printable(text), "-") }) {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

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

// printableJSON escapes the controls above ASCII too, which JSON allows as they are and a terminal obeys.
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

func mapCells(rows [][]string, f func(string) string) [][]string {
	for _, row := range rows {
		for i := range row {
			row[i] = f(row[i])
		}
	}
	return rows
}

// printable spells out what could break a line or steer a terminal.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// inert keeps a spreadsheet from taking text for a formula, and a terminal from obeying it.
func inert(text string) string {
	text = printable(text)
	if first := strings.TrimSpace(text); first != "" && strings.ContainsRune("=+-@", rune(first[0])) {
		return "'" + text
	}
	return text
}

func markdownText(text string) string {
	var out strings.Builder
	for _, r := range printable(text) {
		if strings.ContainsRune("\\`*_[]<>|&~$", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}
