package runner_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/cmd/runner"
	"github.com/sakia-go/sakia/internal/testenv"
)

func expectRun(t *testing.T, stdin, args string, status int, pattern string) {
	t.Helper()
	if got := sakia(t, stdin, strings.Fields(args)...); got.status != status || !regexp.MustCompile(pattern).MatchString(got.stdout+got.stderr) {
		t.Errorf("sakia %s = %+v, want status %d and %s", args, got, status, pattern)
	}
}

// The samples were written by the first version of the state layer, and are never made again. Each
// has a key, two copies that wait, and one that is set aside.
func TestStateOfVersion1OpensWhole(t *testing.T) {
	sample := func(name string) []byte {
		return testenv.Must(os.ReadFile(testenv.Root("cmd/runner/testdata/state-v1", name)))
	}
	for name, restore := range map[string]func(*testing.T) string{
		"sqlite": func(t *testing.T) string {
			dir, db := t.TempDir(), testenv.Must(io.ReadAll(testenv.Must(gzip.NewReader(bytes.NewReader(sample("state.db.gz"))))))
			testenv.Check(t, errors.Join(os.WriteFile(filepath.Join(dir, "state.db"), db, 0o600), os.WriteFile(filepath.Join(dir, "key"), sample("key"), 0o600)))
			return dir
		},
		"postgres": func(t *testing.T) string {
			url := testenv.Postgres(t)
			testenv.SQL(t, url, string(sample("postgres.sql")))()
			return url
		},
	} {
		t.Run(name, func(t *testing.T) {
			state := " --state " + restore(t)
			inFolderWith(t, string(sample("routes.yaml")))
			expectRun(t, "", "spool"+state, 0, `WT-1@file:out +2 +1 `)
			expectRun(t, "", "spool show WT-1"+state, 0, `2026-12-25T\S+ +[-0-9a-f]{36} +line 1 .*setBody`)
			expectRun(t, "", "spool resend WT-1"+state, 0, `1 put back`)
			expectRun(t, `{"n":3,"patientId":"P-1"}`, "run . --max-messages 1 --set fallback=0"+state, 0, `seen=4 delivered=4`)
			expectRun(t, "", "spool"+state, 0, `^SPOOL.*\n$`)

			// What is sent again may pass what was waiting. The new copy's pseudonym is the stored one.
			copies := string(testenv.Must(os.ReadFile("out/copies")))
			patient := regexp.MustCompile(`(?m)^0 (HASH-\w+) 2 WT-1\n`).FindStringSubmatch(copies)
			if patient == nil || !regexp.MustCompile(`^1 `+patient[1]+` 3 WT-1\n2 HASH-\w+ 3 WT-1\n3 `+patient[1]+` 3 WT-1\n$`).MatchString(strings.Replace(copies, patient[0], "", 1)) {
				t.Errorf("the observer got:\n%s", copies)
			}
		})
	}
}

const durableRoute = `
- from:
    uri: stream:in
    steps:
      - wireTap: {id: "{{id:A}}", uri: "{{to:stream:out}}", delivery: durable, spoolSize: 1 MB, steps: [setBody: {expr: int(body.n)}]}
`

func TestASpoolCanBeMovedAndItsRejectsDiscarded(t *testing.T) {
	inFolderWith(t, durableRoute)
	expectRun(t, "", "spool", 2, "holds no state")
	const mistyped = "run . --set to=file:routes.yaml"
	expectRun(t, `{"n":"no number"}`, mistyped+" --max-messages 1", 0, "failed=1")
	expectRun(t, "{\"n\":1}\n{\"n\":2}", mistyped+" --max-messages 2", 0, "pending=2")
	expectRun(t, "", "run . --max-idle 200ms", 0, `^[^\n]*time=(?s:.*)spool A@file:routes.yaml.*no tap owns it`)
	expectRun(t, "", "spool move B A@stream:out", 2, `use A@file:routes.yaml`)
	expectRun(t, "", "spool move A B", 1, `not the name of another spool`)
	expectRun(t, "", "spool move A A@stream:out", 0, `3 moved`)
	expectRun(t, "", "run . --max-idle 200ms", 0, `^1\n2\ntime=`)
	expectRun(t, "", "spool discard A", 0, `1 deleted`)
	expectRun(t, "", "spool show A", 2, `every spool is empty`)
}

func TestASecondProcessOnAFolderIsRefusedButAToolIsNot(t *testing.T) {
	inFolderWith(t, durableRoute)
	ctx, stop := context.WithCancel(t.Context())
	var stderr testenv.Buffer
	status := make(chan int)
	go func() {
		status <- runner.Runner{}.Execute(ctx, []string{"run", "."}, strings.NewReader(""), io.Discard, &stderr)
	}()
	defer func() { stop(); <-status }()
	testenv.Eventually(t, "the first to run", func() bool { return strings.Contains(stderr.String(), "running") })
	expectRun(t, "", "run .", 1, `state folder .sakia: in use by another process`)
	expectRun(t, "", "spool", 0, `SPOOL`)

	testenv.Check(t, os.WriteFile("other.yaml", []byte("- from: {uri: 'stream:in', steps: [to: 'stream:out']}"), 0o600))
	expectRun(t, "kept nothing", "run other.yaml --max-messages 1", 0, `^kept nothing`)
}

func TestRoutesThatKeepNothingLeaveNoFolder(t *testing.T) {
	inFolderWith(t, "- from: {uri: 'stream:in', steps: [to: 'stream:out']}")
	expectRun(t, "a", "run . --max-messages 1", 0, `^a`)
	expectRun(t, "", "run . --state mysql://u:hunter2@host/db", 2, `^--state must be a folder or a postgres:// URL\n$`)
	if files := testenv.Must(os.ReadDir(".")); len(files) != 1 {
		t.Errorf("the folder has %v", files)
	}
}
