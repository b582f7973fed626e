package lake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/sakia-go/sakia/internal/files"
	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/internal/journal"
	"github.com/sakia-go/sakia/route"
)

const (
	// Query engines ignore these two folders: their names start with an underscore, and their files do not have the
	// extension of a data file.
	draftFolder, rejectFolder = "_writing", "_rejected"
	// mostDates limits the number of open files, which matters when a year of messages is replayed, for example.
	mostDates = 32
	// groupBytes limits the size of the rows in memory, across all open files.
	groupBytes = 32 << 20
)

// A roll writes the oldest entries of the journal to files, one file for each combination of date and schema.
//
// The files are named after the first entry. After a crash, the next roll starts from the same entry and covers at
// least the same entries. It therefore overwrites the interrupted roll's files, and no row is written twice.
type roll struct {
	*lake
	name     string
	open     map[string]*output // by path
	shapes   map[string]shape   // by layout
	buffered int
}

type output struct {
	files.Draft
	encoder // nil for rejects
}

// drafts returns the folder for files that are being written.
func (l *lake) drafts() string {
	if l.store == nil {
		return filepath.Join(l.Dir, draftFolder)
	}
	return filepath.Join(os.TempDir(), "sakia-lake-"+l.scratch)
}

// publish atomically moves a finished file to path. For an object store, it reads the whole file into memory and
// uploads it.
func (l *lake) publish(ctx context.Context, d files.Draft, path string) error {
	if l.store == nil {
		return d.Publish(path)
	}
	content, err := os.ReadFile(d.Name())
	if err != nil {
		return err
	}
	ex := route.NewExchange(nil)
	ex.Headers.Add(route.FileNameHeader, filepath.ToSlash(path))
	_ = ex.SetBody(frozen.String(content)) // setting a string cannot fail
	return l.store.Process(ctx, ex)
}

func (l *lake) roll(ctx context.Context) error {
	if err := os.RemoveAll(l.drafts()); err != nil { // left over from a crash
		return err
	}
	r := &roll{lake: l, open: map[string]*output{}, shapes: map[string]shape{}}
	defer func() {
		for _, o := range r.open {
			o.Discard()
		}
		_ = os.Remove(l.drafts()) // an empty folder does no harm
	}()
	through, size := int64(0), 0
	for e, err := range l.journal.After(ctx, 0) {
		if err == nil {
			err = r.add(e)
		}
		if err != nil {
			return err
		} else if through, size = e.Seq, size+e.Size; size >= int(l.MaxSize) || len(r.open) >= mostDates {
			break
		}
	}
	for path, o := range r.open {
		err := ctx.Err() // ctx is cancelled if this instance loses the lease
		if err == nil && o.encoder != nil {
			err = o.finish()
		}
		if err == nil {
			err = l.publish(ctx, o.Draft, path)
		}
		if err != nil {
			return err
		}
	}
	return l.journal.Forget(ctx, through)
}

func (r *roll) add(e journal.Entry) error {
	if r.name == "" {
		r.name = "part-" + e.Written.UTC().Format("20060102T150405") + "-" + e.ID
	}
	for record, misfit := range e.Records {
		ex, values, s := &route.Exchange{}, []any(nil), shape{}
		if misfit == nil {
			misfit = ex.UnmarshalBinary(record.Payload)
		}
		if misfit != nil {
			ex = route.NewExchange(record.Payload)
		} else if reason, ok := ex.Properties()[misfitProperty].(string); ok {
			misfit = errors.New(reason)
		} else if s, misfit = r.shapeOf(ex); misfit == nil {
			values, misfit = row(s.columns, ex)
		}
		if err := r.write(ex, s, values, misfit); err != nil {
			return err
		}
	}
	if r.buffered += e.Size; r.buffered < groupBytes {
		return nil
	}
	r.buffered = 0
	for _, o := range r.open {
		if o.encoder != nil {
			if err := o.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *roll) write(ex *route.Exchange, s shape, values []any, misfit error) (err error) {
	path := filepath.Join(r.Dir, "dt="+ex.Origin.Time.UTC().Format(time.DateOnly), r.name+s.suffix+map[string]string{"parquet": ".parquet", "ndjson": ".json.gz"}[r.Format])
	if misfit != nil {
		path = filepath.Join(r.Dir, rejectFolder, r.name+".rejected")
	}
	o := r.open[path]
	if o == nil {
		o = &output{}
		if o.Draft, err = files.NewDraft(r.drafts()); err != nil {
			return err
		}
		if r.open[path] = o; misfit == nil {
			o.encoder = newEncoder(r.Format, s.columns, o.Draft)
		} else {
			r.scope.Logger().Warn("lake: messages that do not fit are kept aside", "file", path, "first", misfit)
		}
	}
	if misfit == nil {
		return o.write(values)
	}
	line, _ := json.Marshal(reject{misfit.Error(), ex.Origin.Time.UTC(), ex.Origin.Channel, json.RawMessage(headersOf(ex)), ex.Body()}) // encoding text, bytes and a time cannot fail
	_, err = fmt.Fprintf(o.Draft, "%s\n", line)
	return err
}

// A reject is one line of a .rejected file, which stores the messages that do not fit the columns.
type reject struct {
	Reason  string          `json:"reason"`
	Time    time.Time       `json:"time"`
	Channel string          `json:"channel"`
	Headers json.RawMessage `json:"headers"`
	Body    []byte          `json:"body_base64"`
}
