package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
)

func TestAReplayThatIsKilledAndResumedDeliversEverything(t *testing.T) {
	t.Parallel()
	const count = 6000
	k, sakia, state := testenv.NewKafka(t), testenv.BuildRunner(t), t.TempDir()
	in, out := k.Topic(1), k.Topic(1)
	k.Fill(in, count, 200)
	routes := writeFile(t, "routes.yaml", fmt.Sprintf("- from: {uri: 'kafka:%s?autoOffsetReset=earliest', steps: [to: 'store:audit']}", in))
	testenv.Run(t, state, nil, sakia, "run", routes, "--state", state, "--max-messages", fmt.Sprint(count))

	replay := []string{sakia, "replay", "audit", "--state", state, "--to", "kafka:" + out, "--rate", "1000"}
	for _, progress := range []int{1500, 3500} {
		p := testenv.Launch(t, replay...)
		testenv.Eventually(t, "the replay to get on", func() bool { return k.Count(out) > progress })
		p.Signal(syscall.SIGKILL)
	}
	if k.Count(out) >= count {
		t.Fatal("the replay has not kept to its rate")
	} else if log := testenv.Run(t, state, nil, replay...); !strings.Contains(log, "resuming after entry") {
		t.Errorf("it has not resumed:\n%s", log)
	}
	next := 0
	for _, r := range k.Read(out, count) {
		n := testenv.NumberOf(r.Value)
		key, body := testenv.Numbered(n, 200)
		if n > next || string(r.Key) != key || string(r.Value) != body || string(r.Headers[len(r.Headers)-1].Value) != fmt.Sprint("audit/", n+1) {
			t.Fatalf("message %d has come when %d was due, with the key %s", n, next, r.Key)
		}
		next = max(next, n+1)
	}
	if next != count {
		t.Errorf("%d of %d were delivered", next, count)
	}
}

func TestKillsWithALakeFileOpenLoseNoRowAndLeaveNoPartialFile(t *testing.T) {
	t.Parallel()
	const count = 60_000
	k, sakia, dir := testenv.NewKafka(t), testenv.BuildRunner(t), t.TempDir()
	in, group := k.Topic(3), testenv.Name("lake")
	k.Fill(in, count, 1000)
	routes := fmt.Sprintf("- from: {uri: 'kafka:%s?autoOffsetReset=earliest&groupId=%s&sessionTimeoutMs=6000', steps: [to: 'lake:%s?maxSize=10MB&columns=n:long']}", in, group, dir)
	run := []string{sakia, "run", writeFile(t, "routes.yaml", routes), "--state", t.TempDir()}
	drafts := func() string { return fmt.Sprint(testenv.Must(filepath.Glob(dir + "/_writing/*"))) }

	for kills := 0; kills < 3; {
		stale, p := drafts(), testenv.Start(t, run...)
		testenv.Eventually(t, "an open file", func() bool { now := drafts(); return now != stale && now != "[]" })
		if p.Signal(syscall.SIGKILL); drafts() != "[]" {
			kills++
		}
		if len(testenv.Must(filepath.Glob(dir+"/dt=*/*"))) > 0 {
			testenv.DuckDB(t, "SELECT sum(n) FROM read_parquet('"+dir+"/dt=*/*')") // which fails on a partial file
		}
	}
	p := testenv.Start(t, run...)
	testenv.Eventually(t, "the topic to be read", func() bool { return k.Committed(group, in) == count })
	p.Signal(syscall.SIGTERM)
	if got := testenv.DuckDB(t, "SELECT count(DISTINCT n) FROM '"+dir+"/**/*.parquet'"); got != fmt.Sprintln(count) || drafts() != "[]" {
		t.Errorf("the lake has %s of %d rows, and the drafts %s", got, count, drafts())
	}
}
