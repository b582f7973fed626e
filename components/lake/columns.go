package lake

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/route"
)

// plainDecimal is the type of a column that is declared as decimal. Four places are enough for any currency and for
// unit prices.
const plainDecimal = "decimal(18,4)"

// mostDigits is the highest decimal precision that Parquet readers accept.
const mostDigits = 38

type column struct {
	name, kind     string
	digits, places int      // precision and scale of a decimal
	path           []string // path in the body; nil for the standard columns
}

var (
	kinds      = []string{"string", "long", "double", "decimal", "boolean", "date", "timestamp"}
	notInAName = regexp.MustCompile(`[^a-z0-9_]`) // Athena allows only these characters
)

// addColumn appends a column. It prefixes the column's name with body_ until the name is unique.
func addColumn(all []column, path []string, kind string) []column {
	c := column{name: notInAName.ReplaceAllString(strings.ToLower(strings.Join(path, "_")), "_"), kind: kind, path: path}
	if n, _ := fmt.Sscanf(kind, "decimal(%d,%d)", &c.digits, &c.places); n == 2 && c.digits <= mostDigits {
		c.kind = "decimal"
	} else if !slices.Contains(kinds, kind) {
		c.kind = "string"
	}
	for c.name == "dt" || slices.ContainsFunc(all, func(other column) bool { return other.name == c.name }) {
		c.name = "body_" + c.name
	}
	return append(all, c)
}

func parseColumns(text string) ([]column, error) {
	all := []column{{name: "captured_at", kind: "timestamp"}}
	for name := range strings.FieldsSeq("channel tap_id message_id copy_id message_key headers body") {
		all = append(all, column{name: name, kind: "string"})
	}
	for _, declared := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' }) {
		path, kind, _ := strings.Cut(declared, ":")
		path, kind = strings.TrimSpace(path), strings.ToLower(strings.TrimSpace(kind))
		if !slices.Contains(kinds, kind) || path == "" {
			return nil, fmt.Errorf("columns: %q is not PATH:TYPE; the types are %s", declared, option.OneOf(kinds))
		} else if slices.ContainsFunc(all, func(other column) bool { return strings.Join(other.path, ".") == path }) {
			return nil, fmt.Errorf("columns: %s is given twice", path)
		}
		if kind == "decimal" {
			kind = plainDecimal
		}
		all = addColumn(all, strings.Split(path, "."), kind)
	}
	return all, nil
}

// row returns a value or nil for each column, or an error if the message does not fit the columns. The error does not
// quote the message.
func row(columns []column, ex *route.Exchange) ([]any, error) {
	text := func(v any) any {
		if v == nil || v == "" {
			return nil
		}
		return strings.ToValidUTF8(route.Text(v), "\ufffd")
	}
	values := []any{
		ex.Origin.Time.UTC(), text(ex.Origin.Channel), text(ex.Headers.Get("tap_id")), text(ex.Origin.ID),
		text(ex.Headers.Get("tap_copy_id")), text(ex.Headers.Get(route.KeyHeader)), headersOf(ex), nil,
	}
	var root jsondoc.Value
	var err error
	if !ex.IsNull() {
		decoded, _ := ex.Decoded() // if decoding fails, the raw bytes are used
		body := route.Text(ex.Verbatim(decoded))
		if values[len(values)-1] = body; !utf8.ValidString(body) {
			return nil, errors.New("the body is not UTF-8, and declares no other charset; marshal it as base64 first")
		} else if len(columns) > len(values) {
			root, err = jsondoc.Parse(body, ex.Limits().Depth)
		}
	}
	for _, c := range columns[len(values):] {
		v := root
		for _, name := range c.path {
			v = v.Get(name)
		}
		value, fits := c.convert(v)
		if values = append(values, value); !fits && err == nil {
			err = fmt.Errorf("%s is not a %s", strings.Join(c.path, "."), c.kind)
		}
	}
	return values, err
}

func (c column) convert(v jsondoc.Value) (value any, fits bool) {
	text := v.Raw()
	switch v.Kind() {
	case jsondoc.Missing, jsondoc.Null:
		return nil, true
	case jsondoc.String:
		text = v.Text()
	}
	switch c.kind {
	case "string":
		return strings.ToValidUTF8(text, "\ufffd"), true
	case "boolean":
		return text == "true", text == "true" || text == "false"
	case "date":
		t, err := time.Parse(time.DateOnly, text)
		return t, err == nil
	case "timestamp":
		t, err := time.Parse(time.RFC3339, text)
		if err != nil {
			t, err = time.Parse(time.DateOnly, text)
		}
		return t.UTC(), err == nil
	}
	// Parse as a float first, since parsing 1e999999999 exactly would take far too long.
	f, err := strconv.ParseFloat(text, 64)
	switch finite := !math.IsInf(f, 0) && !math.IsNaN(f); {
	case err != nil, !finite: // Avro and Protobuf allow NaN and infinities, but NDJSON does not
		return nil, err == nil && c.kind == "double"
	case c.kind == "double":
		return f, true
	}
	exact, ok := new(big.Rat).SetString(text)
	if ok && c.kind == "decimal" {
		exact.Mul(exact, new(big.Rat).SetInt(powerOfTen(c.places)))
		return exact.Num(), exact.IsInt() && exact.Num().CmpAbs(powerOfTen(c.digits)) < 0
	} else if ok {
		return exact.Num().Int64(), exact.IsInt() && exact.Num().IsInt64()
	}
	return nil, false
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// headersOf returns the headers that have no column of their own, as a JSON object.
func headersOf(ex *route.Exchange) string {
	all := map[string]string{}
	for _, h := range ex.Headers {
		all[h.Name] = route.Text(h.Value)
	}
	for _, name := range []string{route.KeyHeader, "tap_id", "tap_copy_id", "tap_captured_at", "tap_source_channel", "tap_original_message_id"} {
		delete(all, name)
	}
	return route.Text(all)
}
