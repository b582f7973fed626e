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
	// flush writes the buffered rows to free their memory. finish completes the file.
	flush() error
	finish() error
}

func newEncoder(format string, columns []column, out io.Writer) encoder {
	if format == "ndjson" {
		return lines{gzip.NewWriter(out), columns}
	}
	group := parquet.Group{}
	for _, c := range columns {
		// Every Parquet reader supports plain encoding, Snappy and version 1 data pages.
		group[c.name] = parquet.Encoded(parquet.Optional(c.node()), &parquet.Plain)
	}
	schema := parquet.NewSchema("message", group)
	t := &table{columns: columns, row: make(parquet.Row, len(columns)), GenericWriter: newParquetWriter(out, schema)}
	for _, c := range columns {
		leaf, _ := schema.Lookup(c.name) // every column is in the schema
		t.places = append(t.places, leaf.ColumnIndex)
	}
	return t
}

func newParquetWriter(out io.Writer, schema *parquet.Schema) *parquet.GenericWriter[any] {
	return parquet.NewGenericWriter[any](out, schema, parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1),
		parquet.SkipPageBounds("body"), parquet.SkipPageBounds("headers"), parquet.KeyValueMetadata("sakia.lake.version", "1"))
}

// longDigits is the highest decimal precision that fits in an int64. A wider decimal is stored in wideSize bytes.
const longDigits, wideSize = 18, 16

func (c column) node() parquet.Node {
	switch {
	case c.kind == "decimal" && c.digits <= longDigits:
		return parquet.Decimal(c.places, c.digits, parquet.Int64Type)
	case c.kind == "decimal":
		return parquet.Decimal(c.places, c.digits, parquet.FixedLenByteArrayType(wideSize))
	}
	return map[string]parquet.Node{
		"string": parquet.String(), "long": parquet.Int(64), "double": parquet.Leaf(parquet.DoubleType), "boolean": parquet.Leaf(parquet.BooleanType),
		"date": parquet.Date(), "timestamp": parquet.Timestamp(parquet.Microsecond),
	}[c.kind]
}

type table struct {
	*parquet.GenericWriter[any]
	columns []column
	places  []int // each column's index in the schema, which sorts them by name
	row     parquet.Row
}

func (t *table) write(values []any) error {
	for i, v := range values {
		defined := 1
		switch typed := v.(type) {
		case nil:
			defined = 0
		case time.Time:
			if v = typed.UnixMicro(); t.columns[i].kind == "date" {
				v = int32(typed.Unix() / (24 * 60 * 60))
			}
		case *big.Int:
			if v = typed.Int64(); t.columns[i].digits > longDigits {
				var wide [wideSize]byte // in two's complement
				new(big.Int).Mod(typed, new(big.Int).Lsh(big.NewInt(1), 8*wideSize)).FillBytes(wide[:])
				v = wide
			}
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
			if text = typed.Format(`"2006-01-02T15:04:05.000000Z"`); l.columns[i].kind == "date" {
				text = typed.Format(`"2006-01-02"`)
			}
		case *big.Int:
			text = new(big.Rat).SetFrac(typed, powerOfTen(l.columns[i].places)).FloatString(l.columns[i].places)
		}
		members[i] = `"` + l.columns[i].name + `":` + text
	}
	_, err := io.WriteString(l, "{"+strings.Join(members, ",")+"}\n")
	return err
}

func (lines) flush() error    { return nil }
func (l lines) finish() error { return l.Close() }
