package runner_test

import (
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
)

const storeRoute = `
- from:
    uri: stream:in
    steps:
      - wireTap: {id: WT-1, uri: "store:audit{{options:}}", delivery: block, messageId: {expr: body.id}}
`

// fillStore stores messages from 1 to n, with a text in each.
func fillStore(t *testing.T, n int, text, flags string) {
	t.Helper()
	var lines strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&lines, `{"id":"M-%d","n":%[1]d,"text":%q}`+"\n", i, text)
	}
	expectRun(t, lines.String(), fmt.Sprintf("run routes.yaml --max-messages %d %s", n, flags), 0, fmt.Sprintf(`"delivered":%d,`, n))
}

// onEachState gives a test a folder with storeRoute and a key for seals, the flag for an empty state
// layer, and plain SQL on that.
func onEachState(t *testing.T, name string, test func(t *testing.T, state string, execute func(script string))) {
	prepare := func(t *testing.T) {
		inFolderWith(t, storeRoute)
		testenv.Run(t, ".", nil, testenv.Tool(t, "openssl"), "genpkey", "-algorithm", "ed25519", "-out", "seal.key")
	}
	t.Run(name+"/sqlite", func(t *testing.T) {
		prepare(t)
		test(t, " --state state", func(script string) {
			db := testenv.Must(sql.Open("sqlite", "state/state.db"))
			defer db.Close()
			testenv.Must(db.Exec(script))
		})
	})
	t.Run(name+"/postgres", func(t *testing.T) {
		prepare(t)
		url := testenv.Postgres(t)
		test(t, " --state "+url, func(script string) { testenv.SQL(t, url, script)() })
	})
}

func TestVerifyNamesTheEntryThatSQLHasTouched(t *testing.T) {
	const rows, swap = "UPDATE sakia_messages SET ", "UPDATE sakia_messages SET seq = 99 WHERE seq = 4; UPDATE sakia_messages SET seq = 4 WHERE seq = 7; "
	for script, want := range map[string]string{
		rows + "data = (SELECT data FROM sakia_messages WHERE seq = 1) WHERE seq = 4": "4 has been changed",
		rows + "time = time + 1 WHERE seq = 10":                                       "10 has been changed",
		rows + "channel = 'other' WHERE seq = 1":                                      "1 has been changed",
		rows + "message_id = copy WHERE seq = 4":                                      "4 has been changed",
		rows + "link = copy WHERE seq = 4":                                            "4 has been changed",
		swap + rows + "seq = 7 WHERE seq = 99":                                        "4 has been reordered: it is now number 7",
		"DELETE FROM sakia_messages WHERE seq = 4":                                    "4 has been removed",
		"DELETE FROM sakia_messages WHERE seq = 1":                                    "1 has been removed",
		"DELETE FROM sakia_messages WHERE seq > 7":                                    "8 has been removed",
		"DELETE FROM sakia_messages WHERE seq = 9; " + rows + "seq = 9 WHERE seq > 9": "9 has been removed",
		"UPDATE sakia_stores SET trimmed = 3, trimmed_link = (SELECT link FROM sakia_messages WHERE seq = 3); DELETE FROM sakia_messages WHERE seq <= 3": "1 has been removed, and not by retention",
	} {
		onEachState(t, want, func(t *testing.T, state string, execute func(string)) {
			fillStore(t, 10, "", state)
			expectRun(t, "", "store verify audit"+state, 0, "entries 1 to 10 are whole")
			execute(script)
			expectRun(t, "", "store verify audit"+state, 1, "^audit: entry "+want)
		})
	}
}

func TestASealCatchesAStoreThatWasCutShortOrRewritten(t *testing.T) {
	onEachState(t, "on", func(t *testing.T, state string, execute func(string)) {
		verify := "store verify audit --seals seals --key seal.pub" + state
		testenv.Run(t, ".", nil, "openssl", "pkey", "-in", "seal.key", "-pubout", "-out", "seal.pub")
		for _, n := range []int{8, 2} { // so that more than one seal lies beyond the cut
			fillStore(t, n, fmt.Sprint("one of ", n), "--set options=?sealKey=seal.key&sealTo=seals"+state)
		}
		expectRun(t, "", verify, 0, "seals cover them up to entry 10")

		execute("DELETE FROM sakia_messages WHERE seq > 7; UPDATE sakia_stores SET last = 7, last_link = (SELECT link FROM sakia_messages WHERE seq = 7)")
		expectRun(t, "", "store verify audit"+state, 0, "no seal covers them")
		expectRun(t, "", verify, 1, "entry 8 has been removed: the store was cut short, and had 10 entries")
		execute("DELETE FROM sakia_messages; DELETE FROM sakia_stores")
		expectRun(t, "", verify, 1, "entry 1 has been removed")
		fillStore(t, 12, "forged", state)
		expectRun(t, "", verify, 1, "the store has been rewritten")

		const seal = "seals/audit-000000000010.seal"
		testenv.Check(t, os.WriteFile(seal, append(testenv.Must(os.ReadFile(seal)), ' '), 0o600))
		expectRun(t, "", verify, 1, "its signature is wrong")
	})
}

// startAuthority serves openssl's time stamps. Its certificate is authority.pem.
func startAuthority(t *testing.T) (url string) {
	testenv.Run(t, ".", nil, testenv.Tool(t, "openssl"), "req", "-x509", "-newkey", "rsa:2048", "-noenc", "-subj", "/CN=Test authority",
		"-addext", "extendedKeyUsage=critical,timeStamping", "-keyout", "authority.key", "-out", "authority.pem")
	testenv.Check(t, os.WriteFile("authority.cnf", []byte("[tsa]\ndefault_tsa = own\n[own]\nserial = serial\nsigner_cert = authority.pem\n"+
		"signer_key = authority.key\nsigner_digest = sha256\ndefault_policy = 1.2.3.4\ndigests = sha256\n"), 0o600))
	var files sync.Mutex // a shutdown may give up on one request, and make the next while that is being served
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		files.Lock()
		defer files.Unlock()
		written := os.WriteFile("query", query, 0o600)
		reply, err := exec.Command("openssl", "ts", "-reply", "-config", "authority.cnf", "-queryfile", "query").Output()
		if _, _ = w.Write(reply); written != nil || err != nil {
			t.Error("openssl has made no time stamp:", written, err)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestOpenSSLAcceptsASealAndItsTimeStamp(t *testing.T) {
	inFolderWith(t, storeRoute)
	authority, down := startAuthority(t), httptest.NewServer(http.NotFoundHandler())
	defer down.Close()
	testenv.Run(t, ".", nil, "openssl", "genpkey", "-algorithm", "ed25519", "-out", "seal.key")
	fillStore(t, 3, "", "")
	const seal, command = "seals/audit-000000000003.seal", "store seal audit --seals seals --key seal.key --timestamp-url "
	expectRun(t, "", command+down.URL, 1, "the seal has no time stamp: the time-stamping authority responded with 404")
	expectRun(t, "", command+authority, 0, seal)
	testenv.Run(t, ".", nil, "openssl", "pkeyutl", "-verify", "-rawin", "-inkey", "seal.key", "-in", seal, "-sigfile", seal+".sig")
	if out := testenv.Run(t, ".", nil, "openssl", "ts", "-verify", "-data", seal, "-in", seal+".tsr", "-CAfile", "authority.pem"); !strings.Contains(out, "Verification: OK") {
		t.Error(out)
	}

	fillStore(t, 4, "more", "--set options=?sealKey=seal.key&sealTo=seals&timestampUrl="+authority)
	expectRun(t, "", "store verify audit --seals seals --key seal.key", 0, "up to entry 7")
	testenv.Check(t, os.Rename(seal+".tsr", "seals/audit-000000000007.seal.tsr"))
	expectRun(t, "", "store verify audit --seals seals --key seal.key", 1, "the time stamp does not match the seal")
}

func TestAStoreIsQueriedAndReplayed(t *testing.T) {
	onEachState(t, "on", func(t *testing.T, state string, _ func(string)) {
		fillStore(t, 250, "=1+1 '; --", state)
		for args, want := range map[string]string{
			"store":                              `audit +1 +250`,
			"store query audit":                  `(?s)\n100 .*M-100 [^\n]*\nthere are more than 100`,
			"store query audit --message-id M-7": `^SEQ.*\n7 .*WT-1 +M-7 +\{"id":"M-7".*\n$`,
			"store query audit --where body.n>248 --format csv":     `^seq,.*\n249,.*\n250,.*"\{""id"":""M-250"".*\n$`,
			"store query audit --tap other --format json":           `^\[\]\n$`,
			"store query audit --channel ';--":                      `^SEQ.*\n$`,
			"store query audit --until 2020-01-01":                  `^SEQ.*\n$`,
			"store export audit --since 2020-01-01 --tap WT-1":      `^(\{"seq":.*"hash":"\w+"\}\n){250}$`,
			"replay audit --to file:out --where body.n<3 --dry-run": `^2 messages to send, from entry 1 at \S+ to entry 2 `,
		} {
			expectRun(t, "", args+state, 0, want)
		}
		expectRun(t, "", "store query audti"+state, 2, `did you mean "audit"`)
		expectRun(t, "", "store query audit --since 7/4"+state, 2, `--since: use a date`)
		expectRun(t, "", "replay audit --to kafak:x"+state, 2, `did you mean "kafka"`)
		if _, err := os.Stat("out"); err == nil {
			t.Error("the dry run has sent something")
		}

		const replay = "replay audit --to stream:out --where body.n>248"
		const both = `^\{"id":"M-249".*\n\{"id":"M-250".*\n(?s:.*)2 of 2 sent`
		expectRun(t, "", replay+state, 0, both)
		expectRun(t, "", replay+state, 0, `^resuming after entry 250.*\n0 messages to send\n$`)
		expectRun(t, "", replay+" --restart"+state, 0, both)

		testenv.Check(t, os.WriteFile("again.yaml", []byte("- from: {uri: 'store:audit?messageId=M-9', steps: [setBody: {header: sakia_replayed}, to: 'stream:out']}"), 0o600))
		expectRun(t, "", "run again.yaml --max-messages 1"+state, 0, `^audit/9\n`)
	})
}

func TestAnEncryptedStoreShowsNothingWithoutItsKey(t *testing.T) {
	inFolderWith(t, storeRoute)
	t.Setenv("SAKIA_ENCRYPTION_KEYS", "")
	expectRun(t, "", "check . --set options=?encrypt=true", 2, "encrypt needs a key")
	t.Setenv("SAKIA_ENCRYPTION_KEYS", "old:0123456789abcdef")
	fillStore(t, 1, "Etxeberria", "--set options=?encrypt=true")
	t.Setenv("SAKIA_ENCRYPTION_KEYS", "new:fedcba9876543210,old:0123456789abcdef")
	fillStore(t, 1, "Okonkwo", "--set options=?encrypt=true")
	expectRun(t, "", "store query audit --message-id M-1", 0, `Etxeberria.*\n.*Okonkwo`)
	for _, path := range testenv.Must(filepath.Glob(".sakia/state.db*")) {
		if text := string(testenv.Must(os.ReadFile(path))); strings.Contains(text, "Etxeberria") || strings.Contains(text, `"M-1"`) {
			t.Errorf("%s has the message in the clear", path)
		}
	}
	t.Setenv("SAKIA_ENCRYPTION_KEYS", "new:fedcba9876543210")
	expectRun(t, "", "store query audit", 1, `entry 1 of audit: it is encrypted with the key "old"`)
	t.Setenv("SAKIA_ENCRYPTION_KEYS", "")
	expectRun(t, "", "store verify audit", 0, "entries 1 to 2 are whole")
}
