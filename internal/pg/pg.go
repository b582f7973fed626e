// Package pg opens pools of connections to PostgreSQL that follow a failover, and that work behind PgBouncer.
package pg

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// ReadOnly is the SQLSTATE of a write on a standby.
const ReadOnly = "25006"

// hostTimeout leaves a call the time to try the next of several hosts.
const hostTimeout = 3 * time.Second

// Open returns a pool, which connects when it is first used. Its users must keep nothing in a session, since a pooler
// may run each transaction in another.
func Open(config pgx.ConnConfig) *sql.DB {
	if config.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement { // a named statement is part of a session
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	// A server that refuses a write is no longer the primary. All connections made until then are replaced, which looks
	// the host's name up again.
	var failovers atomic.Int64
	staysOpen := config.OnPgError
	config.OnPgError = func(conn *pgconn.PgConn, err *pgconn.PgError) bool {
		if err.Code == ReadOnly {
			failovers.Add(1)
		}
		return staysOpen(conn, err)
	}
	const born = "failovers"
	options := []stdlib.OptionOpenDB{
		stdlib.OptionAfterConnect(func(_ context.Context, conn *pgx.Conn) error {
			conn.PgConn().CustomData()[born] = failovers.Load()
			return nil
		}),
		stdlib.OptionResetSession(func(_ context.Context, conn *pgx.Conn) error {
			if conn.PgConn().CustomData()[born] != failovers.Load() {
				return driver.ErrBadConn
			}
			return nil
		}),
	}
	isOther := func(f *pgconn.FallbackConfig) bool { return f.Host != config.Host || f.Port != config.Port }
	if config.ValidateConnect != nil || !slices.ContainsFunc(config.Fallbacks, isOther) {
		return stdlib.OpenDB(config, options...)
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = hostTimeout
	}
	primary := config
	primary.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	return sql.OpenDB(preferring{stdlib.GetConnector(primary, options...), stdlib.GetConnector(config, options...)})
}

// preferring connects to the one of several hosts that takes writes. If there is none, any will do for reading.
type preferring struct {
	driver.Connector
	otherwise driver.Connector
}

func (p preferring) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := p.Connector.Connect(ctx)
	if err != nil && ctx.Err() == nil {
		return p.otherwise.Connect(ctx)
	}
	return conn, err
}
