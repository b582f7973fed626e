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

// hostTimeout is the default timeout for connecting to one of several hosts. It leaves the call enough time to try the
// next host.
const hostTimeout = 3 * time.Second

// Open returns a pool, which connects when it is first used. Callers must not rely on session state, since a pooler may
// run each transaction in a different session.
func Open(config pgx.ConnConfig) *sql.DB {
	if config.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement { // a named statement is part of a session
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	// A server that refuses a write is no longer the primary. Replace all existing connections, which resolves the
	// host's name again.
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

// preferring connects to whichever of several hosts accepts writes. If none does, it connects to any host, so that
// reads still work.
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
