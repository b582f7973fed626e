package lake

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/sakia-go/sakia/internal/files"
	"github.com/sakia-go/sakia/route"
)

// A storedRow contains the columns that every lake has.
type storedRow struct {
	Captured  time.Time       `json:"captured_at"`
	Channel   string          `json:"channel"`
	Tap       string          `json:"tap_id"`
	MessageID string          `json:"message_id"`
	Key       string          `json:"message_key"`
	Headers   json.RawMessage `json:"headers"`
	Body      string          `json:"body"`
}

func (r storedRow) exchange() *route.Exchange {
	ex := route.NewExchange([]byte(r.Body))
	var text string
	if json.Unmarshal(r.Headers, &text) == nil { // headers are a JSON string in a row, and an object in a reject
		r.Headers = []byte(text)
	}
	headers := map[string]string{}
	_ = json.Unmarshal(r.Headers, &headers) // the body is still shown if the headers are damaged
	headers["tap_id"], headers[route.KeyHeader] = r.Tap, r.Key
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if headers[name] != "" {
			ex.Headers.Add(name, headers[name])
		}
	}
	ex.Origin = route.Origin{Channel: r.Channel, ID: r.MessageID, Time: r.Captured}
	return ex
}

// A sifter reads a file in one format, and calls keep for each row. If out is not nil, it copies the rows for which
// keep returns true to out.
type sifter func(in *os.File, out io.Writer, keep func(storedRow) (bool, error)) error

// newBrowser reads the rows of a local lake, for the export or erasure of a person's data. If a row is removed, its
// file is rewritten and replaced atomically.
func newBrowser(_ *route.Scope, o options) (route.Browser, error) {
	if o.To != "" {
		return nil, errors.New("a lake in an object store cannot be read back")
	}
	return func(ctx context.Context, r route.Range, visit func(route.Browsed) (bool, error)) error {
		if _, err := os.Stat(o.Dir); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the folder is %w", route.ErrNotFound)
		}
		return filepath.WalkDir(o.Dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			sift := map[string]sifter{".parquet": siftParquet, ".gz": siftPacked, ".rejected": siftRejects}[filepath.Ext(path)]
			if err = cmp.Or(err, ctx.Err()); err != nil || sift == nil || entry.IsDir() || !strings.HasPrefix(entry.Name(), "part-") {
				return err
			} else if err := browseFile(path, sift, r, visit); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			return nil
		})
	}, nil
}

func browseFile(path string, sift sifter, r route.Range, visit func(route.Browsed) (bool, error)) error {
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	gone, rows := map[int]bool{}, 0
	if err := sift(in, nil, func(row storedRow) (remove bool, err error) {
		if rows++; r.Has(row.Captured) {
			ex := row.exchange()
			ex.Origin.Position = fmt.Sprintf("%s, row %d", path, rows)
			if remove, err = visit(route.Browsed{Message: ex, Removable: true}); remove {
				gone[rows] = true
			}
		}
		return true, err
	}); err != nil || len(gone) == 0 {
		return err
	} else if len(gone) == rows {
		return os.Remove(path)
	}
	draft, err := files.NewDraft(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer draft.Discard()
	if _, err = in.Seek(0, io.SeekStart); err == nil {
		rows = 0
		err = sift(in, draft, func(storedRow) (bool, error) { rows++; return !gone[rows], nil })
	}
	if err != nil {
		return err
	}
	return draft.Publish(path)
}

func siftPacked(in *os.File, out io.Writer, keep func(storedRow) (bool, error)) error {
	plain, err := gzip.NewReader(in)
	if err != nil {
		return err
	} else if out == nil {
		return siftText(plain, nil, keep, readRow)
	}
	packed := gzip.NewWriter(out)
	return errors.Join(siftText(plain, packed, keep, readRow), packed.Close())
}

func readRow(line []byte) (row storedRow, err error) {
	err = json.Unmarshal(line, &row)
	return row, err
}

func siftRejects(in *os.File, out io.Writer, keep func(storedRow) (bool, error)) error {
	return siftText(in, out, keep, func(line []byte) (storedRow, error) {
		var r reject
		err := json.Unmarshal(line, &r)
		return storedRow{Captured: r.Time, Channel: r.Channel, Headers: r.Headers, Body: string(r.Body)}, err
	})
}

func siftText(in io.Reader, out io.Writer, keep func(storedRow) (bool, error), read func([]byte) (storedRow, error)) error {
	for lines, number := bufio.NewReader(in), 1; ; number++ {
		line, err := lines.ReadBytes('\n')
		if len(line) == 0 && errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		row, err := read(line)
		if err != nil {
			return fmt.Errorf("line %d is not a valid lake row", number) // the parser's error could quote the line
		}
		kept, err := keep(row)
		if kept && out != nil && err == nil {
			_, err = out.Write(line)
		}
		if err != nil {
			return err
		}
	}
}

func siftParquet(in *os.File, out io.Writer, keep func(storedRow) (bool, error)) error {
	info, err := in.Stat()
	if err != nil {
		return err
	}
	file, err := parquet.OpenFile(in, info.Size())
	if err != nil {
		return err
	}
	writer := newParquetWriter(cmp.Or(out, io.Discard), file.Schema())
	for _, group := range file.RowGroups() {
		rows := group.Rows()
		_, err := parquet.CopyRows(parquet.RowWriterFunc(func(some []parquet.Row) (int, error) {
			for _, values := range some {
				kept, err := keep(rowOf(file.Schema(), values))
				if kept && out != nil && err == nil {
					_, err = writer.WriteRows([]parquet.Row{values})
				}
				if err != nil {
					return 0, err
				}
			}
			return len(some), nil
		}), rows)
		if err = errors.Join(err, rows.Close(), writer.Flush()); err != nil {
			return err
		}
	}
	return writer.Close()
}

func rowOf(schema *parquet.Schema, values parquet.Row) storedRow {
	column := func(name string) (v parquet.Value) {
		if leaf, ok := schema.Lookup(name); ok {
			v = values[leaf.ColumnIndex]
		}
		return v
	}
	text := func(name string) string { return string(column(name).ByteArray()) }
	return storedRow{
		Captured: time.UnixMicro(column("captured_at").Int64()).UTC(), Channel: text("channel"), Tap: text("tap_id"), MessageID: text("message_id"),
		Key: text("message_key"), Headers: []byte(text("headers")), Body: text("body"),
	}
}
