package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// erasedHashes is a trigger that removes an erased entry's hashes from sakia_hashes.
const erasedHashes = `
CREATE TRIGGER sakia_hashes_erase AFTER UPDATE OF message_id, copy ON sakia_messages BEGIN
	DELETE FROM sakia_hashes WHERE settled IN (0, 1) AND hash IN (OLD.message_id, OLD.copy) AND store = OLD.store AND seq = OLD.seq;
END;`

// purge rewrites the database and truncates its write-ahead log. secure_delete alone is not enough: when SQLite moves
// rows between pages, it can leave a copy in a page's unused space.
func purge(ctx context.Context, db *sql.DB) (remains string, err error) {
	_, err = db.ExecContext(ctx, "PRAGMA temp_store = FILE; VACUUM")
	_, resetErr := db.ExecContext(context.WithoutCancel(ctx), "PRAGMA temp_store = MEMORY")
	err = errors.Join(err, resetErr)
	const timeout = time.Minute
	// Each attempt waits for other connections, up to the busy timeout.
	for start, busy := time.Now(), true; busy && err == nil; {
		if err = db.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, new(int), new(int)); busy && time.Since(start) > timeout {
			err = errors.New("another program keeps reading the database")
		}
	}
	if err != nil {
		return "", fmt.Errorf("SQLite's files could not be rewritten, which needs free space of twice their size: %w", err)
	}
	return "backups and snapshots of the state folder, and blocks that its file system has freed", nil
}
