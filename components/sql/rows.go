package sql

import (
	"context"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route"
)

// A row is one row of a result. Each value is nil, a string or a [route.JSON].
type row struct {
	names  []string
	values []any
}

func (r row) object() route.JSON {
	members := make([]string, len(r.values))
	for i, v := range r.values {
		text := "null"
		if s, isText := v.(string); isText {
			text = jsondoc.Quote(s)
		} else if v != nil {
			text = route.Text(v)
		}
		members[i] = jsondoc.Quote(r.names[i]) + ":" + text
	}
	return route.JSON("{" + strings.Join(members, ",") + "}")
}

func list(rows []row) route.JSON {
	objects := make([]string, len(rows))
	for i, r := range rows {
		objects[i] = string(r.object())
	}
	return route.JSON("[" + strings.Join(objects, ",") + "]")
}

// A querier is a pool or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, values ...any) (*sql.Rows, error)
}

// read runs a query and returns up to most rows, stopping early once they exceed the message size limit. If most is
// negative, all rows are required, and exceeding the limit is an error.
func (o options) read(ctx context.Context, s *route.Scope, db querier, query string, values []any, most int) (all []row, err error) {
	ctx, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	rows, err := db.QueryContext(ctx, query, values...)
	if err != nil {
		return nil, classify(err)
	}
	defer rows.Close()
	names, _ := rows.Columns() // fails only if rows is closed
	types, _ := rows.ColumnTypes()
	for size := 0; len(all) != most && rows.Next(); {
		r, places := row{names, make([]any, len(names))}, make([]any, len(names))
		for i := range places {
			places[i] = &r.values[i]
		}
		if err := rows.Scan(places...); err != nil {
			return nil, classify(err)
		}
		for i, v := range r.values {
			r.values[i] = o.fromColumn(v, types[i])
			size += len(names[i]) + len(route.Text(r.values[i]))
		}
		if all = append(all, r); size > s.Limits().MessageSize && most < 0 {
			return nil, route.Permanent(fmt.Errorf("the rows are above the limit of %d bytes", s.Limits().MessageSize))
		} else if size > s.Limits().MessageSize {
			break
		}
	}
	return all, classify(rows.Err())
}

func (d dataSource) fromColumn(v any, column *sql.ColumnType) any {
	kind := column.DatabaseTypeName()
	if text := route.Text(v); v != nil && (kind == "JSON" || kind == "JSONB" || kind == "NUMERIC") && json.Valid([]byte(text)) {
		return route.JSON(text)
	}
	switch v := v.(type) {
	case nil, string:
		return v
	case []byte:
		if kind == "XML" || kind != "BYTEA" && !d.isSQLite() { // lib/pq returns most types as text in a []byte
			return string(v)
		}
		return base64.StdEncoding.EncodeToString(v)
	case time.Time:
		if kind == "DATE" {
			return v.Format(time.DateOnly)
		}
		return route.Text(v.UTC())
	case float64:
		if math.IsInf(v, 0) || math.IsNaN(v) {
			return fmt.Sprint(v)
		}
	}
	return route.JSON(route.Text(v))
}
