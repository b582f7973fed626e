package testenv

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Postgres returns the URL of an empty schema on the main server. The schema is dropped when the test ends.
func Postgres(t testing.TB) string { return newSchema(t, "POSTGRES_URL") }

// FragilePostgres is [Postgres] on the server that the fault suite kills.
func FragilePostgres(t testing.TB) string { return newSchema(t, "TEST_POSTGRES3_URL") }

func newSchema(t testing.TB, variable string) string {
	server, schema := Need(t, variable), "test_"+strings.ToLower(rand.Text()[:10])
	SQL(t, server, "CREATE SCHEMA "+schema)()
	t.Cleanup(func() { SQL(t, server, "DROP SCHEMA "+schema+" CASCADE")() })
	return server + "?sslmode=disable&search_path=" + schema
}

// SQL runs a script on PostgreSQL, and returns the function that closes its connection.
func SQL(t testing.TB, url, script string) (hangUp func()) {
	t.Helper()
	ctx := context.Background() // the test's own context has already ended during cleanup
	conn := Must(pgx.Connect(ctx, url))
	_, err := conn.Exec(ctx, script)
	Check(t, err)
	return func() { _ = conn.Close(ctx) }
}
