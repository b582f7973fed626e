package lake

import (
	"compress/gzip"
	"io"
	"math/big"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route"
)

// An encoder writes one file of rows.
type encoder interface {
	write(values []any) error
	// flush frees the memory that rows take, and finish ends the file.
	flush() error
	finish() error
}

func newEncoder(format string, columns []column, out io.Writer) encoder {
	if format == "ndjson" {
		return lines{gzip.NewWriter(out), columns}
	}
	group := parquet.Group{}
	for _, c := range columns {
		group[c.name] = parquet.Optional(map[string]parquet.Node{
			"string": parquet.String(), "long": parquet.Int(64), "double": parquet.Leaf(parquet.DoubleType), "boolean": parquet.Leaf(parquet.BooleanType),
			"decimal": parquet.Decimal(decimalPlaces, decimalDigits, parquet.Int64Type), "timestamp": parquet.Timestamp(parquet.Millisecond),
		}[c.kind])
		// Plain values, Snappy and pages of version 1 are what every reader knows.
		group[c.name] = parquet.Encoded(group[c.name], &parquet.Plain)
	}
	schema := parquet.NewSchema("message", group)
	t := &table{row: make(parquet.Row, len(columns)), Writer: parquet.NewWriter(out, schema, parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1),
		parquet.SkipPageBounds("body"), parquet.SkipPageBounds("headers"), parquet.KeyValueMetadata("sakia.lake.version", "1"))}
	for _, c := range columns {
		leaf, _ := schema.Lookup(c.name) // it is there
		t.places = append(t.places, leaf.ColumnIndex)
	}
	return t
}

type table struct {
	*parquet.Writer
	places []int // of the columns, which the schema has sorted
	row    parquet.Row
}

func (t *table) write(values []any) error {
	for i, v := range values {
		defined := 1
		switch typed := v.(type) {
		case nil:
			defined = 0
		case time.Time:
			v = typed.UnixMilli()
		case decimal:
			v = int64(typed)
		}
		t.row[t.places[i]] = parquet.ValueOf(v).Level(0, defined, t.places[i])
	}
	_, err := t.WriteRows([]parquet.Row{t.row})
	return err
}

func (t *table) flush() error  { return t.Flush() }
func (t *table) finish() error { return t.Close() }

type lines struct {
	*gzip.Writer
	columns []column
}

func (l lines) write(values []any) error {
	members := make([]string, len(values))
	for i, v := range values {
		text := route.Text(v)
		switch typed := v.(type) {
		case nil:
			text = "null"
		case string:
			text = jsondoc.Quote(typed)
		case time.Time:
			text = typed.Format(`"2006-01-02T15:04:05.000Z"`)
		case decimal:
			text = big.NewRat(int64(typed), decimalUnit).FloatString(decimalPlaces)
		}
		members[i] = `"` + l.columns[i].name + `":` + text
	}
	_, err := io.WriteString(l, "{"+strings.Join(members, ",")+"}\n")
	return err
}

func (lines) flush() error    { return nil }
func (l lines) finish() error { return l.Close() }
