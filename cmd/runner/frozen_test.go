package runner_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route/state"
	"github.com/sakia-go/sakia/route/state/postgres"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

// onFrozen runs a test in a copy of a sample, on each database. A sample was written by the first Sakia
// that had its version, and is never made again.
func onFrozen(t *testing.T, sample string, test func(t *testing.T, database, state string)) {
	databases := []string{"sqlite", "postgres"}
	if sample == "state-v3" {
		databases = databases[:1] // that version changed nothing in PostgreSQL
	}
	for _, database := range databases {
		t.Run(database, func(t *testing.T) {
			t.Chdir(t.TempDir())
			testenv.Check(t, os.CopyFS(".", os.DirFS(testenv.Root("cmd/runner/testdata", sample))))
			state := "."
			if database == "postgres" {
				state = testenv.Postgres(t)
				testenv.SQL(t, state, string(testenv.Must(os.ReadFile("postgres.sql"))))()
			} else {
				testenv.Check(t, os.WriteFile("state.db", gunzip("state.db.gz"), 0o600))
			}
			test(t, database, " --state "+state)
		})
	}
}

func gunzip(path string) []byte {
	return testenv.Must(io.ReadAll(testenv.Must(gzip.NewReader(bytes.NewReader(testenv.Must(os.ReadFile(path)))))))
}

// The sample has a key, two copies that wait, and one that is set aside.
func TestStateOfVersion1OpensWhole(t *testing.T) {
	onFrozen(t, "state-v1", func(t *testing.T, _, state string) {
		expectRun(t, "", "spool"+state, 0, `WT-1@file:out +2 +1 `)
		expectRun(t, "", "spool show WT-1"+state, 0, `2026-12-25T\S+ +[-0-9a-f]{36} +line 1 .*setBody`)
		expectRun(t, "", "spool resend WT-1"+state, 0, `1 put back`)
		expectRun(t, `{"n":3,"patientId":"P-1"}`, "run . --max-messages 1 --set fallback=0"+state, 0, `"seen":4,"delivered":4,`)
		expectRun(t, "", "spool"+state, 0, `^SPOOL.*\n$`)

		// What is sent again may pass what was waiting. The new copy's pseudonym is the stored one.
		copies := string(testenv.Must(os.ReadFile("out/copies")))
		patient := regexp.MustCompile(`(?m)^0 (HASH-\w+) 2 WT-1\n`).FindStringSubmatch(copies)
		if patient == nil || !regexp.MustCompile(`^1 `+patient[1]+` 3 WT-1\n2 HASH-\w+ 3 WT-1\n3 `+patient[1]+` 3 WT-1\n$`).MatchString(strings.Replace(copies, patient[0], "", 1)) {
			t.Errorf("the observer got:\n%s", copies)
		}
	})
}

// The sample has a sealed store that is on hold and has been replayed, and two rows that wait for the
// lake. Each monitor has the message A in its saved state, and B in its journal.
func TestStateOfVersion2OpensWhole(t *testing.T) {
	t.Setenv("SAKIA_ENCRYPTION_KEYS", "k1:0123456789abcdef")
	onFrozen(t, "state-v2", func(t *testing.T, database, state string) {
		expectRun(t, "", "store"+state, 0, `audit +1 +5 +lawsuit`)
		expectRun(t, "", "store query audit"+state, 0, `(\n.*"id":"A".*){2}(\n.*"id":"B".*){2}\n$`)
		expectRun(t, "", "replay audit --to mock:x"+state, 0, `after entry 4`)
		got := sakia(t, `{"id":"C","total":0,"at":"2020-01-09T00:00:00Z"}`, strings.Fields("run . --max-idle 4s"+state)...)
		for _, want := range []string{`"deadline","key":"A"`, `"deadline","key":"B"`, `one of the 2 senders seen since 2020-01-01`, `"count":2,"sum":3.25`} {
			if !strings.Contains(got.stdout, want) {
				t.Errorf("%s is missing from %+v", want, got)
			}
		}
		if rows := gunzip(testenv.Must(filepath.Glob("lake/dt=2026-12-25/*"))[0]); !regexp.MustCompile(`1\.25.*\n.*"B`).Match(rows) {
			t.Errorf("the lake has %s", rows)
		}
		expectRun(t, "", "store verify audit --key seal.pub --seals "+database+"-seals"+state, 0, `1 to 7 are whole\nseals cover them up to entry 5`)
	})
}

// Version 3 has the store of version 2, whose hashes the migration has settled, and two entries whose hashes are new.
func TestAStoreOfAnyVersionFindsItsEntriesAndKnowsARepeat(t *testing.T) {
	for sample, entries := range map[string]int{"state-v2": 5, "state-v3": 7} {
		t.Run(sample, func(t *testing.T) {
			onFrozen(t, sample, func(t *testing.T, database, flag string) {
				open := map[string]func(context.Context, string) (state.Store, error){"sqlite": sqlite.Open, "postgres": postgres.Open}[database]
				store := testenv.Must(open(t.Context(), strings.TrimPrefix(flag, " --state ")))
				defer store.Close()
				rows := func(f state.Filter) (all []state.Row) {
					for row, err := range store.Rows(t.Context(), "audit", f) {
						all = append(all, testenv.Must(row, err))
					}
					return all
				}
				before := rows(state.Filter{})
				for _, row := range before {
					if !slices.ContainsFunc(rows(state.Filter{MessageID: row.MessageID}), func(found state.Row) bool { return found.Seq == row.Seq }) {
						t.Errorf("entry %d is not found by its message's ID", row.Seq)
					}
				}
				testenv.Check(t, store.Extend(t.Context(), "audit", before, func([]byte, *state.Row) {}))
				if after := rows(state.Filter{}); len(before) != entries || len(after) != entries {
					t.Errorf("it has %d entries, and %d after they are repeated; want %d", len(before), len(after), entries)
				}
			})
		})
	}
}

// The first release has written this sample. It has six results of two patients: redacted in audit, which is sealed, and whole in
// originals, but for one of the patient MRN-700001 that is a dead letter in dead.
func TestAReleasedStoreIsIndexedAndHasAPersonErased(t *testing.T) {
	t.Setenv("SAKIA_KEY", "the-key-of-the-frozen-samples")
	onFrozen(t, "state-v2-people", func(t *testing.T, database, state string) {
		verify, person := "store verify audit --key seal.pub --seals "+database+"-seals"+state, " patient=Patient/MRN-700001"+state
		expectRun(t, "", verify, 0, `1 to 6 are whole\nseals cover them up to entry 6`)
		expectRun(t, "", "trace order=4713"+state, 2, `unknown key "order"; use id`)
		expectRun(t, "", "store index audit order=body.number"+state, 1, `no entry has a value for the key order`)
		expectRun(t, "", "store index audit order=body.order patient=body.subject.reference"+state, 0, `order +6 +0 +false\npatient +6 +0 +true`)
		expectRun(t, "", "store index originals"+state, 0, `order +5 +0 +false`)
		expectRun(t, "", "trace order=4713"+state, 0, `^TIME.*\n(.*store:(audit|originals), entry 3.*\n){2}$`)
		expectRun(t, "", "trace patient=MRN-700001"+state, 0, `^TIME.*\n(.*store:audit, entry [135].*\n){3}$`)
		expectRun(t, "", "subject export"+person, 0, `store:audit +3 +exported\nstore:dead +1 +exported\nstore:originals +2 +exported`)

		expectRun(t, "", "subject erase --reason asked --yes"+person, 1, `store:audit +3 +erased\nstore:dead +1 +stay: .*--undelivered.*\nstore:originals +2 +erased`)
		expectRun(t, "", "subject erase --reason asked --yes --undelivered"+person, 0, `store:dead +1 +erased`)
		expectRun(t, "", verify, 0, `1 to 7 are whole\n3 of them are erased:\n  3 of patient=HASH-\w+, by \S+ at \S+: asked\nseals cover them up to entry 6`)
		expectRun(t, "", "store query originals"+state, 0, `^SEQ.*\n(.*"LR-[246]".*\n){3}$`)
		expectRun(t, "", "trace order=4713"+state, 0, `no message has that key`)
		expectRun(t, "", "store query audit --message-id LR-3"+state, 0, `^SEQ.*\n$`)
		for _, path := range testenv.Must(filepath.Glob("state.db*")) {
			if data := testenv.Must(os.ReadFile(path)); database == "sqlite" && regexp.MustCompile(`MRN-700001|LR-[135]`).Match(data) {
				t.Errorf("%s still has the person", path)
			}
		}
	})
}

// Version 4 has four results. The first patient's is erased, the third is filtered, and the fourth is a dead letter that has been
// edited and is queued. The second has been replayed, the store is reconciled with another, and the tap has a duty of 100 years.
func TestStateOfVersion4OpensWhole(t *testing.T) {
	t.Setenv("SAKIA_KEY", "the-key-of-the-frozen-samples")
	onFrozen(t, "state-v4", func(t *testing.T, database, state string) {
		expectRun(t, "", "store verify audit --key seal.pub --report "+database+"-report.json"+state, 0, `1 to 4 are whole\n1 of them are erased:\n.*: asked\nseals cover them up to entry 4`)
		expectRun(t, "", "trace patient=P-1"+state, 0, `has asked for the erasure`)
		expectRun(t, "", "trace patient=P-2"+state, 0, `(?s)received.*order=2.*WT-1 +copied.*validate +passed.*replayed +store:audit, entry 2`)
		expectRun(t, "", "trace order=3"+state, 0, `WT-1 +filtered`)
		expectRun(t, "", "reconcile all audit"+state, 0, `2  stored\n +1  filtered`)
		expectRun(t, "", "subject erase patient=P-2 --reason asked --yes"+state, 1, `WT-1 has a minimum retention \(keepAtLeast\) of 36600 days`)
		expectRun(t, "", "dlq list"+state, 0, `queued, edited`)
		expectRun(t, "", "run routes.yaml --max-idle 1ms"+state, 0, `passed 4`)
		expectRun(t, "", "trace order=4"+state, 0, `(?s)validate +failed.*dead letter.*edited.*queued.*redrive number 1.*redriven`)
	})
}
