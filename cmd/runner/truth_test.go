package runner_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sakia-go/sakia/cmd/runner"
	"github.com/sakia-go/sakia/internal/testenv"
)

func TestAConditionThatFailsOnAStoreSaysSo(t *testing.T) {
	inFolderWith(t, storeRoute)
	fillStore(t, 3, "words", "")
	expectRun(t, "", "store query audit --where int(body.text)>1", 1, "fails on every entry \\(3 in all\\); the first failure is at entry 1")
	expectRun(t, "", "replay audit --to mock:out --where int(body.text)>1", 1, "fails on every entry")
	fillStore(t, 1, "2", "")
	expectRun(t, "", "store export audit --where int(body.text)>1", 0, `(?s)"seq":4.*fails on 3 of the entries`)
}

// serve runs routes.yaml with --admin until the test ends, and returns the flag for it.
func serve(t *testing.T) string {
	address, log := testenv.FreeAddress(), &testenv.Buffer{}
	stdin, _ := io.Pipe()
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan int)
	go func() {
		ended <- runner.Runner{}.Execute(ctx, []string{"run", "routes.yaml", "--admin", address}, stdin, io.Discard, log)
	}()
	t.Cleanup(func() { stop(); _ = stdin.Close(); <-ended })
	testenv.Eventually(t, "the routes to run", func() bool { return strings.Contains(log.String(), `"running"`) })
	return " --admin " + address
}

func TestReadingAStoreIsAudited(t *testing.T) {
	inFolderWith(t, storeRoute)
	fillStore(t, 1, "", "")
	for _, command := range []string{"store query audit --message-id M-1", "store export audit", "replay audit --to mock:out", "tail store:audit --max-messages 1"} {
		expectRun(t, "", command, 0, "")
	}
	admin := serve(t)
	expectRun(t, "", "ctl audit --format csv"+admin, 0, `(?s)query,store:audit,[^\n]*message_id"":""\*\*\*[^\n]*,done.*export,store:audit.*replay,store:audit,[^\n]*mock:out.*tail,store:audit`)
}

func TestAStoreKnowsWhenItsTapWasOff(t *testing.T) {
	for name, routes := range map[string]string{
		"directly":        storeRoute,
		"through a route": `[from: {uri: "stream:in", steps: [wireTap: {id: WT-1, uri: "seda:copies", delivery: durable}]}, from: {uri: "seda:copies", steps: [to: "store:audit"]}]`,
	} {
		t.Run(name, func(t *testing.T) {
			inFolderWith(t, routes)
			admin := serve(t)
			expectRun(t, "", "ctl disable WT-1"+admin, 0, "done")
			expectRun(t, "", "store verify audit", 0, `unchanged, but the store has 1 gap:\n  tap WT-1 was disabled by local from \S+, and still is`)
			expectRun(t, "", "ctl enable WT-1"+admin, 0, "done")
			expectRun(t, "", "ctl sample WT-1 10%"+admin, 0, "done")
			expectRun(t, "", "store verify audit", 0, `2 gaps:\n  tap WT-1 was disabled by local from \S+ until \S+\n  tap WT-1 was sampled`)
		})
	}
}

func TestAStoreKnowsOfCopiesThatWereLost(t *testing.T) {
	inFolderWith(t, `- from: {uri: "stream:in", steps: [wireTap: {id: WT-1, uri: "store:audit", redact: pii, delivery: block}]}`)
	expectRun(t, "{}\n{\"broken\":\n", "run routes.yaml --max-messages 2", 0, `"failed":1`)
	expectRun(t, "", "store verify audit", 0, "tap WT-1 dropped or failed to send 1 of its copies")
}

func TestALiveTapWhoseConditionFailsSaysSo(t *testing.T) {
	inFolderWith(t, `- from: {uri: "timer:t?period=10", steps: [setBody: {constant: words}, log: {id: show, message: m}]}`)
	admin := serve(t)
	testenv.Eventually(t, "a live tap to meet a message", func() bool {
		got := sakia(t, "", strings.Fields("tap t/show --for 200ms --when int(body)>1"+admin)...)
		if met := !strings.Contains(got.stderr, " 0 seen"); !met || got.status == 1 && strings.Contains(got.stderr, "no copy was shown") {
			return met
		}
		t.Fatalf("it gives %+v", got)
		return false
	})
}

func TestSendStopsAtAFailureAndSaysHowFarItGot(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if n := calls.Add(1); n == 3 {
			w.WriteHeader(http.StatusBadRequest)
		} else if r.URL.Path == "/hangs" {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		} else {
			fmt.Fprint(w, "reply ", n)
		}
	}))
	defer server.Close()
	t.Chdir(t.TempDir())
	if expectRun(t, "a\nb\nc\nd\ne\n", "send --lines "+server.URL, 1, "^reply 1\nreply 2\nafter 2 messages: .*400"); calls.Load() != 3 {
		t.Errorf("%d were sent", calls.Load())
	}
	expectRun(t, "", "send "+server.URL+"/hangs a b --timeout 100ms", 1, "after 0 messages: the endpoint has not confirmed the next message within 100ms")
}
