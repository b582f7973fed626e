package sqlstore

import (
	"database/sql"
	"path/filepath"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/sakia-go/sakia/internal/testenv"
)

func TestMigrationsRunOnceAndAllOrNothing(t *testing.T) {
	s := &Store{db: testenv.Must(sql.Open("sqlite", filepath.Join(t.TempDir(), "db")))}
	defer s.Close()
	const first, second = "CREATE TABLE a (n INT)", "INSERT INTO a VALUES (1)"
	for _, tt := range []struct {
		steps         []string
		ok            bool
		version, rows int
	}{
		{[]string{first}, true, 1, 0},
		{[]string{first, second, "nonsense"}, false, 1, 0},
		{[]string{first, second}, true, 2, 1},
		{[]string{first, second}, true, 2, 1},
		{[]string{first}, false, 2, 1},
	} {
		err := s.transact(t.Context(), func(tx *sql.Tx) error { return migrate(t.Context(), tx, Dialect{}, tt.steps) })
		version, rows := testenv.Must(schemaVersion(t.Context(), s.db.QueryRowContext)), 0
		testenv.Check(t, s.db.QueryRow("SELECT COUNT(*) FROM a").Scan(&rows))
		if (err == nil) != tt.ok || version != tt.version || rows != tt.rows {
			t.Errorf("%q: error %v, version %d, %d rows; want %+v", tt.steps, err, version, rows, tt)
		}
	}
}
