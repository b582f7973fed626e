// Package sql is the component for sql: URIs, on PostgreSQL and SQLite. It polls for rows, runs queries, and writes in
// batches.
//
// A statement's text is fixed when its route is added. Every value from a message is passed as a bound parameter. Start
// with [New].
package sql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"

	"github.com/sakia-go/sakia/components/internal/pull"
	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/pg"
	"github.com/sakia-go/sakia/internal/txn"
	"github.com/sakia-go/sakia/route"
)

type options struct {
	query
	dataSource
	statementOptions
}

type query struct {
	Query string `uri:"query,path" doc:"SQL statement. Parameters are written as :#name or :#${expression}."`
}

type statementOptions struct {
	Timeout   time.Duration `uri:"queryTimeout" default:"30s" doc:"Time limit for one statement, or for one batch of statements."`
	Type      string        `uri:"outputType" enum:"SelectList,SelectOne" default:"SelectList" doc:"Form of a query's result. SelectList gives a JSON array of the rows. SelectOne gives the only row, or its value if it has one column."`
	Header    string        `uri:"outputHeader" doc:"Put a query's result in this header, and keep the body unchanged."`
	OnConsume string        `uri:"onConsume" doc:"Statement that a source runs for each row once the row's message is safe, such as an update that marks the row as processed."`
	Delay     time.Duration `uri:"delay" default:"500" doc:"Time that a source waits between polls."`
	Polls     int           `uri:"repeatCount" doc:"Number of polls that a source makes. The default, 0, means no limit."`
	Most      int           `uri:"maxMessagesPerPoll" default:"1000" min:"1" doc:"Maximum number of rows that one poll reads."`
	Tuning    struct{}      `inert:"useIterator=true useFixedDelay transacted backoffMultiplier backoffErrorThreshold allowNamedParameters=true usePlaceholder runLoggingLevel"`
}

// statements lists the options in which a ${…} becomes a bound parameter and is never substituted as text.
var statements = []string{"query", "onConsume"}

// New returns the component for sql: URIs.
func New() route.Component {
	return route.NewComponent("sql", route.Endpoints[options]{Path: route.LiteralPath, Templates: statements, From: newSource, To: newSink})
}

// NewWithDB is like [New], but uses the given pool, so its URIs have no dataSource option. The driver must be pgx,
// lib/pq or modernc.org/sqlite. A wrapper around pgx or lib/pq also works.
//
// The caller keeps ownership of the pool, and closes it after the engine has stopped. A tap that sends to this
// component competes with the main flow for the pool's connections.
func NewWithDB(db *sql.DB) route.Component {
	type own struct {
		query
		statementOptions
	}
	complete := func(o own) options { return options{o.query, dataSource{pool: db, lent: true}, o.statementOptions} }
	return route.NewComponent("sql", route.Endpoints[own]{
		Path: route.LiteralPath, Templates: statements,
		From: func(s *route.Scope, o own) (route.Source, error) { return newSource(s, complete(o)) },
		To:   func(s *route.Scope, o own) (route.Processor, error) { return newSink(s, complete(o)) },
	})
}

type dataSource struct {
	URL      string `uri:"dataSource" env:"SQL_URL" doc:"Database to connect to, as postgres://user@host/db or sqlite:FILE. A jdbc: prefix is ignored."`
	Username string `uri:"username" doc:"PostgreSQL user name. It overrides any user in dataSource."`
	Password string `uri:"password" doc:"PostgreSQL password. It overrides any password in dataSource."`

	pool *sql.DB
	lent bool
}

func (d dataSource) url() string { return strings.TrimPrefix(strings.TrimSpace(d.URL), "jdbc:") }
func (d dataSource) isSQLite() bool {
	if d.pool != nil {
		return strings.Contains(d.driver(), "sqlite")
	}
	return strings.HasPrefix(d.url(), "sqlite:")
}

func (d dataSource) driver() string { return fmt.Sprintf("%T", d.pool.Driver()) }

func (d dataSource) check() error {
	if d.lent && d.pool == nil {
		return errors.New("the pool that was given to NewWithDB is nil")
	} else if d.lent {
		// These drivers do not support numbered parameters, or return errors that classify would all treat as an
		// outage. Any other driver is allowed, because it may be a wrapper around a supported one.
		if regexp.MustCompile(`(?i)mysql|mssql|go_ora|godror|sqlite3`).MatchString(d.driver()) {
			return fmt.Errorf("the pool's driver is a %s; use pgx, lib/pq or modernc.org/sqlite", d.driver())
		}
		return nil
	}
	if _, err := pgx.ParseConfig(d.url()); d.isSQLite() || err == nil && strings.HasPrefix(d.url(), "postgres") {
		return nil
	}
	return errors.New("dataSource must be postgres://user@host/db or sqlite:FILE")
}

// in returns the connection pool for scope s. The pool connects when it is first used.
func (d dataSource) in(s *route.Scope) *sql.DB {
	if d.pool != nil {
		return d.pool
	}
	return route.Shared(s, d, func() (db *sql.DB) {
		if !d.isSQLite() {
			config, _ := pgx.ParseConfig(d.url()) // check has validated it
			config.User, config.Password = cmp.Or(d.Username, config.User), cmp.Or(d.Password, config.Password)
			db = pg.Open(*config)
			db.SetMaxOpenConns(8)
			return db
		}
		file := (&url.URL{Path: strings.TrimPrefix(d.url(), "sqlite:")}).EscapedPath()
		db, _ = sql.Open("sqlite", "file:"+file+"?mode=rw&_txlock=immediate&_pragma=busy_timeout(5000)&_pragma=foreign_keys(1)") // fails only for an unregistered driver
		db.SetMaxOpenConns(1)
		return db
	})
}

// A stateError is a PostgreSQL error with an SQLSTATE, from pgx or from lib/pq.
type stateError interface {
	error
	SQLState() string
}

// classify sorts a database error into one of three kinds. An error in the data becomes a permanent failure of the
// message. An outage is returned unchanged, so that it is retried. Anything else, such as a syntax error, is marked
// with batch.Refused. PostgreSQL's text for a data error quotes the value, so that text is left out.
func classify(err error) error {
	const busy, locked, ioError, full, cannotOpen, tooBig, constraint, mismatch = 5, 6, 10, 13, 14, 18, 19, 20
	if e, ok := errors.AsType[stateError](err); ok && e.SQLState() == pg.ReadOnly { // as during a failover
		return err
	} else if ok {
		switch e.SQLState()[:2] {
		case "23":
			what := "a constraint"
			if own, ok := e.(*pgconn.PgError); ok {
				what = "the constraint on " + cmp.Or(own.ConstraintName, own.ColumnName)
			}
			return java.Raise(java.SQLConstraint, fmt.Errorf("the row breaks %s (SQLSTATE %s)", what, e.SQLState()))
		case "22", "44", "54", "P0": // data, a view's check, a limit, a trigger
			return java.Raise(java.SQL, fmt.Errorf("the database refuses a value (SQLSTATE %s)", e.SQLState()))
		case "08", "40", "53", "55", "57", "58": // connection, deadlock, resources, lock, shutdown, system
			return err
		}
		return batch.Refused(&java.Exception{Class: java.SQL, Err: e})
	} else if e, ok := errors.AsType[*sqlite.Error](err); ok {
		switch e.Code() & 0xff {
		case constraint:
			return java.Raise(java.SQLConstraint, e)
		case tooBig, mismatch:
			return java.Raise(java.SQL, e)
		case busy, locked, ioError, full, cannotOpen:
			return err
		}
		return batch.Refused(&java.Exception{Class: java.SQL, Err: e})
	}
	return err
}

const updateCountHeader = "CamelSqlUpdateCount"

type sink struct {
	options
	statement
}

func newSink(s *route.Scope, o options) (route.Processor, error) {
	st, err := parse(s, o.Query)
	return &sink{o, st}, errors.Join(err, o.check())
}

// A write is a statement with its values. After it has run, changed is the number of rows that it affected.
type write struct {
	text    string
	values  []any
	changed int64
}

func (s *sink) Process(ctx context.Context, ex *route.Exchange) error {
	values, err := s.bind(ctx, ex, s.dataSource)
	if err != nil {
		return err
	} else if unit := txn.Of(ctx, ex); unit != nil {
		return s.within(ctx, ex.Scope(), unit, func(ctx context.Context, tx *sql.Tx) error { return s.runIn(ctx, ex, tx, values) })
	} else if s.givesRows {
		return s.query(ctx, ex, s.in(ex.Scope()), values)
	}
	type key struct {
		dataSource
		time.Duration
	}
	w := &write{text: s.text, values: values}
	if err = batch.Write(ctx, ex, key{s.dataSource, s.Timeout}, w, ex.Size(), func() batch.Sink[*write] {
		return batch.Sink[*write]{Subject: subject, MostItems: 500, Commit: s.commit}
	}); err == nil {
		ex.Headers.Set(updateCountHeader, int(w.changed))
	}
	return err
}

func (s *sink) runIn(ctx context.Context, ex *route.Exchange, tx *sql.Tx, values []any) error {
	if s.givesRows {
		return s.query(ctx, ex, tx, values)
	}
	result, err := tx.ExecContext(ctx, s.text, values...)
	if err == nil {
		changed, _ := result.RowsAffected() // all supported drivers report it
		ex.Headers.Set(updateCountHeader, int(changed))
	}
	return classify(err)
}

// commit runs the writes in one transaction.
func (o options) commit(ctx context.Context, s *route.Scope, writes []*write) error {
	ctx, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	tx, err := o.in(s).BeginTx(ctx, nil)
	if err != nil {
		return classify(err)
	}
	defer func() { _ = tx.Rollback() }() // after the commit it does nothing
	for _, w := range writes {
		result, err := tx.ExecContext(ctx, w.text, w.values...)
		if err = classify(err); err != nil && len(writes) > 1 && errors.As(err, new(*java.Exception)) {
			return route.Permanent(err) // makes the batcher split the batch, so that only this statement fails
		} else if err != nil {
			return err
		}
		w.changed, _ = result.RowsAffected() // all supported drivers report it
	}
	return classify(tx.Commit())
}

func (s *sink) query(ctx context.Context, ex *route.Exchange, db querier, values []any) error {
	rows, err := s.read(ctx, ex.Scope(), db, s.text, values, -1)
	if err != nil {
		return err
	}
	var result any
	switch {
	case s.Type == "SelectList":
		result = list(rows)
	case len(rows) > 1:
		return java.Raise(java.SQL, fmt.Errorf("outputType is SelectOne, and there are %d rows", len(rows)))
	case len(rows) == 1 && len(rows[0].values) == 1:
		result = rows[0].values[0]
	case len(rows) == 1:
		result = rows[0].object()
	}
	if ex.Headers.Set("CamelSqlRowCount", len(rows)); s.Header == "" {
		return ex.SetValue(result)
	}
	ex.Headers.Set(s.Header, result)
	return nil
}

type source struct {
	options
	poll, consume statement
}

func newSource(s *route.Scope, o options) (route.Source, error) {
	poll, pollErr := parse(s, o.Query)
	consume, err := parse(s, o.OnConsume)
	if len(poll.parameters) > 0 || o.Delay <= 0 {
		pollErr = errors.New("a source's query cannot have parameters, and its delay must be above 0")
	}
	return &source{o, poll, consume}, errors.Join(pollErr, err, o.check())
}

func (s *source) Read(ctx context.Context, in *route.Intake) error {
	open := func(_ context.Context, r row) (*route.Exchange, error) {
		ex := route.NewExchange(nil)
		return ex, ex.SetBody(r.object())
	}
	return pull.Source[row]{
		Channel: "sql", InFlight: route.DefaultInFlight, Delay: s.Delay, Polls: s.Polls, Open: open,
		Fetch: func(ctx context.Context) ([]row, error) {
			return s.read(ctx, in.Scope, s.in(in.Scope), s.poll.text, nil, s.Most)
		},
		Finish: func(ctx context.Context, rows []row) error {
			if s.OnConsume == "" {
				return nil
			}
			writes := make([]*write, len(rows))
			for i, r := range rows {
				ex, _ := open(ctx, r) // this has already succeeded for the same row
				values, err := s.consume.bind(ctx, ex, s.dataSource)
				if writes[i] = (&write{text: s.consume.text, values: values}); err != nil {
					return fmt.Errorf("onConsume: %w", err)
				}
			}
			return s.commit(ctx, in.Scope, writes)
		},
	}.Read(ctx, in)
}
