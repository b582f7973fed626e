package runner_test

import (
	"context"
	"io"
	"os"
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
	expectRun(t, `{"n":"no number"}`, mistyped+" --max-messages 1", 0, `"failed":1`)
	expectRun(t, "{\"n\":1}\n{\"n\":2}", mistyped+" --max-messages 2", 0, `"pending":2`)
	expectRun(t, "", "run . --max-idle 200ms", 0, `spool A@file:routes.yaml.*no tap owns it`)
	expectRun(t, "", "spool move B A@stream:out", 2, `use A@file:routes.yaml`)
	expectRun(t, "", "spool move A B", 1, `not the name of another spool`)
	expectRun(t, "", "spool move A A@stream:out", 0, `3 moved`)
	expectRun(t, "", "run . --max-idle 200ms", 0, `^1\n2\n\{`)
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
