package sql

import (
	"context"
	"database/sql"
	"errors"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/txn"
	"github.com/sakia-go/sakia/route"
)

// A transaction is one database's part of a transacted step.
type transaction struct {
	*sql.Tx
	conn *sql.Conn
}

func (t *transaction) Commit() error {
	defer func() { _ = t.conn.Close() }() // this only returns the connection to the pool
	return classify(t.Tx.Commit())
}

func (t *transaction) Rollback() {
	_, _ = t.Tx.Rollback(), t.conn.Close() // if either fails, the connection is lost and the database rolls back
}

// subject is the name under which an outage is reported. Batches and transactions share it, so that an outage is
// reported once.
const subject = "sql: the database"

// begin starts a transaction. Like a batch, it retries until the database is available, which is safe because nothing
// has been done yet.
func (o options) begin(ctx context.Context, s *route.Scope, unit *txn.Unit) (*transaction, error) {
	for delay := (backoff.Delay{}); ; {
		t, err := o.tryBegin(ctx, s, unit)
		if err = classify(err); err == nil || batch.IsRefused(err) || errors.As(err, new(*java.Exception)) {
			s.Report(subject, nil)
			return t, err
		} else if ctx.Err() == nil {
			s.Report(subject, err)
		}
		if err := delay.Wait(ctx); err != nil {
			return nil, err
		}
	}
}

func (o options) tryBegin(ctx context.Context, s *route.Scope, unit *txn.Unit) (*transaction, error) {
	ctx, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	conn, err := o.in(s).Conn(ctx)
	if err != nil {
		return nil, err
	}
	tx, err := conn.BeginTx(unit.Context, nil)
	if err != nil {
		_ = conn.Close() // the connection is unused
		return nil, err
	}
	return &transaction{tx, conn}, nil
}

// within runs work in the unit's transaction on this database. A savepoint undoes a failed statement alone. Without it,
// PostgreSQL would refuse every later statement of the transaction, even after a doCatch.
func (o options) within(ctx context.Context, s *route.Scope, unit *txn.Unit, work func(context.Context, *sql.Tx) error) error {
	return txn.Use(unit, o.dataSource, func() (*transaction, error) { return o.begin(ctx, s, unit) }, func(t *transaction) error {
		ctx, cancel := context.WithTimeout(ctx, o.Timeout)
		defer cancel()
		if _, err := t.ExecContext(ctx, "SAVEPOINT sakia"); err != nil {
			return classify(err)
		}
		end, err := "RELEASE SAVEPOINT sakia", work(ctx, t.Tx)
		if err != nil {
			end = "ROLLBACK TO SAVEPOINT sakia"
		}
		if _, endErr := t.ExecContext(ctx, end); err == nil {
			return classify(endErr)
		}
		return err
	})
}
