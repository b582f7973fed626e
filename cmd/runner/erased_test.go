package runner_test

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route/archive"
)

const audit = " store = (SELECT id FROM sakia_stores WHERE name = 'audit') AND "

func TestVerifyAcceptsOnlyAnErasureThatTheChainLists(t *testing.T) {
	const rows = "UPDATE sakia_messages SET "
	blank := "(SELECT data FROM sakia_messages WHERE" + audit + "seq = 3)"
	for script, want := range map[string]string{
		"DELETE FROM sakia_messages WHERE" + audit + "seq = 6; UPDATE sakia_stores SET last = 5 WHERE name = 'audit'": "3 has been blanked, and no erasure lists it",
		rows + "data = " + blank + " WHERE" + audit + "seq = 4":                                                       "4 has been changed",
		rows + "data = substr(" + blank + ", 1, 1) WHERE" + audit + "seq = 4":                                         "4 has been changed",
		rows + "time = time + 1 WHERE" + audit + "seq = 3":                                                            "3 has been changed",
		rows + "copy = link WHERE" + audit + "seq = 3":                                                                "3 has been changed since it was erased",
	} {
		onEachState(t, want, func(t *testing.T, state string, execute func(string)) {
			fillStore(t, 5, "", state)
			expectRun(t, "", "store index audit n=body.n"+state, 0, `n +5 `)
			expectRun(t, "yes\n", "subject erase n=3 --reason asked"+state, 0, `store:audit +1 +erased`)
			expectRun(t, "", "store verify audit"+state, 0, "1 to 6 are whole\n1 of them are erased")
			execute(script)
			expectRun(t, "", "store verify audit"+state, 1, "^audit: entry "+want)
		})
	}
}

// The link of an entry from before there were salts cannot be computed without its content.
func TestAnOldEntryThatIsBlankedByHandIsFound(t *testing.T) {
	onFrozen(t, "state-v2-people", func(t *testing.T, database, state string) {
		if script := "UPDATE sakia_messages SET data = %s WHERE" + audit + "seq = 2"; database == "postgres" {
			testenv.SQL(t, strings.TrimPrefix(state, " --state "), fmt.Sprintf(script, `'\x05'`))()
		} else {
			db := testenv.Must(sql.Open("sqlite", "state.db"))
			defer db.Close()
			testenv.Must(db.Exec(fmt.Sprintf(script, "x'05'")))
		}
		expectRun(t, "", "store verify audit"+state, 1, "^audit: entry 2 has been blanked, and no erasure lists it")
	})
}

func TestATimeMayBeADayOrHowLongAgoItIs(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Now()
	for text, ago := range map[string]time.Duration{"6h": 6 * time.Hour, "90m": 90 * time.Minute, "7d": 7 * day} {
		if got := now.Sub(testenv.Must(archive.ParseTime(text))); (got - ago).Abs() > time.Minute {
			t.Errorf("%s is %v ago", text, got)
		}
	}
	today := testenv.Must(archive.ParseTime("today"))
	if !today.Equal(today.Truncate(day)) || today.After(time.Now()) || now.Sub(today) >= day {
		t.Errorf("today starts at %v", today)
	}
	if got := testenv.Must(archive.ParseTime("2026-04-07 14:30:05.250 UTC")); got != time.Date(2026, 4, 7, 14, 30, 5, 250e6, time.UTC) {
		t.Errorf("a time as the console shows it is read as %v", got)
	}
}
