// Package lake is the component for lake: URIs, which write messages as Parquet or compressed NDJSON
// in folders by date, for Athena, BigQuery, Snowflake or DuckDB to read.
//
// A send returns once its row is in the state layer. Rows wait there until they make a file of a
// useful size, and a file appears whole or not at all. Start with [New].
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

// lastRoll is how long a shutdown spends on files. What is left waits for the next start.
const lastRoll = 8 * time.Second

type options struct {
	Dir     string        `uri:"directoryName,path" doc:"The lake's folder."`
	To      string        `uri:"to" doc:"Put that folder in a store, such as aws2-s3:BUCKET or azure-storage-blob:ACCOUNT/CONTAINER. With options it needs RAW(…)."`
	Format  string        `uri:"format" enum:"parquet,ndjson" default:"parquet" doc:"NDJSON is compressed with gzip."`
	Columns string        `uri:"columns" doc:"Members of a JSON body to give columns of their own, as PATH:TYPE with commas between them. The default is the fields of a body's schema."`
	MaxSize option.Size   `uri:"maxSize" default:"256MB" doc:"A file is written once this much is waiting, before compression."`
	MaxAge  time.Duration `uri:"maxAge" default:"10m" doc:"Or once a row has waited this long, and at a shutdown."`
}

type lake struct {
	options
	scope   *route.Scope
	journal journal.Journal
	columns []column
	name    string          // of the folder, with its store
	store   route.Processor // nil for a local folder
	scratch string          // tells its temporary folder from any other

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
	if engine.Owner(s) == nil { // a message has named it
		if fixed, ok := lakes.Get(l.name); ok {
			return fixed, nil
		}
		return nil, errors.New("a lake's folder must be fixed, and in a route")
	} else if other, ok := lakes.Planned(l.name); ok && other.options != o {
		return nil, errors.New("another step writes this folder with other options")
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
		err = errors.New("a folder in a store may not start with / or lead upwards")
	}
	return err
}

func (l *lake) Process(ctx context.Context, ex *route.Exchange) error {
	kept, err := l.entry(ctx, ex)
	if err != nil {
		return err
	}
	record, _ := kept.AppendBinary(nil) // it has no error
	return l.journal.Put(ctx, ex, record)
}

func (l *lake) run(ctx context.Context) {
	for backoff.Sleep(ctx, min(time.Second, max(l.MaxAge, 10*time.Millisecond))) == nil {
		if err := l.tend(ctx, false); ctx.Err() == nil {
			l.scope.Advise("lake:"+l.name, err)
		}
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastRoll)
	defer cancel()
	l.scope.Advise("lake:"+l.name, l.tend(last, true))
}

// tend writes the files that are due, or with all set everything, unless another instance is at it.
func (l *lake) tend(ctx context.Context, all bool) error {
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
