// Package lake is the component for lake: URIs, which write messages as Parquet or compressed NDJSON in folders by
// date, for Athena, BigQuery, Snowflake or DuckDB to read.
//
// A send returns once its row is in the state layer. Rows wait there until there are enough for a file of a useful
// size. Each file is published atomically. Start with [New].
package lake

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/claim"
	"github.com/sakia-go/sakia/internal/journal"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

// lastRoll is how long a shutdown spends writing files. Any remaining rows wait for the next start.
const lastRoll = 8 * time.Second

type options struct {
	Dir     string        `uri:"directoryName,path" doc:"Root folder of the lake."`
	To      string        `uri:"to" doc:"Object store that contains the lake's folder, such as aws2-s3:BUCKET or azure-storage-blob:ACCOUNT/CONTAINER. Wrap the URI in RAW(…) if it has options. By default the folder is local."`
	Format  string        `uri:"format" enum:"parquet,ndjson" default:"parquet" doc:"Format of the files. NDJSON is compressed with gzip."`
	Columns string        `uri:"columns" doc:"Fields of a JSON body to store in their own columns, as comma-separated PATH:TYPE pairs. By default, a body that has a schema gets a column for each field."`
	MaxSize option.Size   `uri:"maxSize" default:"256MB" doc:"Write a file once the waiting rows reach this size, before compression."`
	MaxAge  time.Duration `uri:"maxAge" default:"10m" doc:"Write a file once a row has waited this long. Waiting rows are also written at shutdown."`
}

type lake struct {
	options
	scope   *route.Scope
	journal journal.Journal
	columns []column
	name    string          // the folder, prefixed with its object store if it has one
	store   route.Processor // nil for a local folder
	scratch string          // random suffix of the temporary folder

	lastLayout atomic.Pointer[spelledLayout]
}

// New returns the component for lake: URIs. It needs a state layer.
func New() route.Component {
	return route.NewComponent("lake", route.Endpoints[options]{To: newSink, Browse: newBrowser})
}

func newSink(s *route.Scope, o options) (route.Processor, error) {
	o.Dir = filepath.Clean(o.Dir)
	l := &lake{options: o, scope: s, name: o.Dir, scratch: rand.Text()}
	var storeErr, stateErr, err error
	if o.To != "" {
		storeErr = l.openStore()
	}
	l.journal, stateErr = journal.Open(s, "lake", l.name)
	if l.columns, err = parseColumns(o.Columns); err != nil || stateErr != nil || storeErr != nil {
		return nil, errors.Join(err, stateErr, storeErr)
	}
	type key struct{}
	lakes, engine := route.Shared(s.Engine().Scope(), key{}, func() *claim.Table[string, *lake] { return &claim.Table[string, *lake]{} }), route.Internal(private.Key)
	if engine.Owner(s) == nil { // the URI was computed from a message
		if fixed, ok := lakes.Get(l.name); ok {
			return fixed, nil
		}
		return nil, errors.New("a lake's folder must be fixed in a route's definition, and not computed from a message")
	} else if other, ok := lakes.Planned(l.name); ok && other.options != o {
		return nil, errors.New("another step writes this folder with other options; give both steps the same options")
	}
	lakes.Add(engine.Owner(s), l.name, l)
	engine.InTurn(s, "lake:"+l.name, l.run)
	return l, nil
}

func (l *lake) openStore() error {
	u, err := route.ParseURI(l.To)
	if err == nil {
		l.name = l.scope.Label(u) + "/" + filepath.ToSlash(l.Dir)
		l.store, err = l.scope.To(u)
	}
	if err == nil && !filepath.IsLocal(l.Dir) {
		err = errors.New("a folder in an object store may not start with / or use .. to lead upwards")
	}
	return err
}

func (l *lake) Process(ctx context.Context, ex *route.Exchange) error {
	kept, err := l.entry(ctx, ex)
	if err != nil {
		return err
	}
	record, _ := kept.AppendBinary(nil) // it never fails
	return l.journal.Put(ctx, ex, record)
}

func (l *lake) run(ctx context.Context) {
	for backoff.Sleep(ctx, min(time.Second, max(l.MaxAge, 10*time.Millisecond))) == nil {
		if err := l.writeDue(ctx, false); ctx.Err() == nil {
			l.scope.Advise("lake:"+l.name, err)
		}
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastRoll)
	defer cancel()
	l.scope.Advise("lake:"+l.name, l.writeDue(last, true))
}

// writeDue writes the files that are due, or all waiting rows if all is set. It does nothing while another instance is
// writing this lake's files.
func (l *lake) writeDue(ctx context.Context, all bool) error {
	due, err := l.due(ctx, all)
	if !due {
		return err
	}
	_, leadErr := l.scope.Lead(ctx, "lake/"+l.name, func(ctx context.Context) {
		for due, err = l.due(ctx, all); due && err == nil; {
			if err = l.roll(ctx); err == nil {
				due, err = l.due(ctx, all)
			}
		}
	})
	return cmp.Or(leadErr, err)
}

func (l *lake) due(ctx context.Context, all bool) (bool, error) {
	lists, err := l.journal.Lists(ctx, l.journal.Kind, l.journal.Name)
	if len(lists) == 0 || err != nil {
		return false, err
	} else if all || lists[0].Bytes >= int64(l.MaxSize) {
		return true, nil
	}
	for oldest, err := range l.journal.After(ctx, 0) {
		return err == nil && time.Since(oldest.Written) >= l.MaxAge, err
	}
	return false, nil
}
