package runner_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/sakia-go/sakia/cmd/runner"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestMain(m *testing.M) {
	// Kafka's client has a metrics library that starts one goroutine for the life of the process.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/rcrowley/go-metrics.(*meterArbiter).tick"))
}

type result struct {
	status         int
	stdout, stderr string
}

func sakia(t *testing.T, stdin string, args ...string) result {
	var stdout, stderr testenv.Buffer
	upper := route.ProcessorFunc(func(_ context.Context, ex *route.Exchange) error { return ex.SetBody(strings.ToUpper(ex.Text())) })
	status := runner.Runner{Processors: map[string]route.Processor{"upper": upper}}.Execute(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return result{status, stdout.String(), stderr.String()}
}

// inFolderWith moves the test into a new folder that has routes.yaml.
func inFolderWith(t *testing.T, routes string) {
	t.Chdir(t.TempDir())
	testenv.Check(t, os.WriteFile("routes.yaml", []byte(routes), 0o600))
}

func TestCheckReportsEveryMistakeAtItsPlace(t *testing.T) {
	t.Chdir("testdata/mistakes")
	got := sakia(t, "", "check", ".")
	if *update {
		testenv.Check(t, os.WriteFile("../mistakes.txt", []byte(got.stderr), 0o600))
	}
	if want := string(testenv.Must(os.ReadFile("../mistakes.txt"))); got != (result{2, "", want}) || strings.Contains(got.stderr, "hunter2") {
		t.Errorf("exit status %d, with:\n%s\nwant 2, with:\n%s", got.status, got.stderr, want)
	}
}

func TestExitStatus(t *testing.T) {
	inFolderWith(t, `
- from:
    uri: stream:in
    steps:
      - setBody: {expr: body.word}
      - process: {ref: upper}
      - to: stream:out
`)
	for _, tt := range []struct {
		stdin, args string
		want        result
	}{
		{"", "version", result{0, "sakia ", ""}},
		{"", "check routes.yaml", result{0, "", "ok: 1 route, 0 taps"}},
		{"\ufeff{\"word\":\"a\"}\r\n{\"word\":\"b\"}\n{}", "run . --max-messages 2", result{0, "A\nB\n", ""}},
		{`{"word":"a"}`, "run . --max-idle 200ms", result{0, "A\n", ""}},
		{"not JSON", "run . --max-idle 100ms --shutdown-timeout 100ms", result{1, "", "1 unfinished"}},
		{"", "run", result{2, "", "name a route file"}},
		{"", "run none.yaml", result{2, "", "none.yaml: no such file"}},
		{"", "run . --max-idel 1s", result{2, "", "unknown flag"}},
		{"", "chek .", result{2, "", "check"}},
	} {
		got := sakia(t, tt.stdin, strings.Fields(tt.args)...)
		if got.status != tt.want.status || !strings.HasPrefix(got.stdout, tt.want.stdout) || !strings.Contains(got.stderr, tt.want.stderr) ||
			tt.args != "version" && got.stdout != tt.want.stdout {
			t.Errorf("sakia %s = %+v, want %+v", tt.args, got, tt.want)
		}
	}
}

func TestTheKeyIsMadeOnceAndKept(t *testing.T) {
	inFolderWith(t, "- from: {uri: 'stream:in', steps: [redact: phi, to: 'stream:out']}")
	t.Setenv("SAKIA_KEY", "")
	run := func(args ...string) result {
		return sakia(t, `{"patientId":"7"}`, append([]string{"run", ".", "--max-messages", "1"}, args...)...)
	}
	if got := sakia(t, "", "check", "."); got.status != 0 || len(testenv.Must(os.ReadDir("."))) != 1 {
		t.Fatalf("check must pass and write nothing: %+v", got)
	}
	first, second, elsewhere := run(), run(), run("--state", "other")
	if !strings.Contains(first.stderr, "has been made") || first.stdout != second.stdout || first.stdout == elsewhere.stdout {
		t.Errorf("three runs gave\n%+v\n%+v\n%+v", first, second, elsewhere)
	}
	if mode := testenv.Must(os.Stat(filepath.Join(".sakia", "key"))).Mode(); mode != 0o600 {
		t.Errorf("the key's mode is %v", mode)
	}

	// Version 1 of the file must open for ever, and give the pseudonyms that it gives today.
	testenv.Check(t, os.WriteFile(filepath.Join("other", "key"), []byte("sakia-key-v1 0123456789abcdef\n"), 0o600))
	stored := run("--state", "other")
	t.Setenv("SAKIA_KEY", "0123456789abcdef")
	if want := `{"patientId":"HASH-f69cf4852626eee1"}` + "\n"; stored.stdout != want || run().stdout != want {
		t.Errorf("the stored key gave %+v, want %s from it and from SAKIA_KEY", stored, want)
	}
	if t.Setenv("SAKIA_KEY", "short"); run().status != 2 {
		t.Error("a short key was accepted")
	}
}

func TestRedact(t *testing.T) {
	inFolderWith(t, "- from: {uri: 'stream:in', steps: [redact: {profile: policy.yaml, remove: [b]}, to: 'stream:out']}")
	testenv.Check(t, os.WriteFile("policy.yaml", []byte("profile: pii\nencrypt: [a]\n"), 0o600))
	t.Setenv("SAKIA_KEY", "0123456789abcdef")
	t.Setenv("SAKIA_ENCRYPTION_KEYS", "k1:0123456789abcdef")
	const body = `{"a":1,"b":2,"dob":"1980-02-03"}`
	for _, tt := range []struct {
		stdin, args string
		want        result
	}{
		{body, "redact --profile PHI", result{0, `{"a":1,"b":2}`, ""}},
		{body, "redact --profile phi --dates year -", result{0, `{"a":1,"b":2,"dob":"1980"}`, ""}},
		{body, "redact --profile phi --explain", result{0, "line 1: a    kept     an unknown field, in which nothing personal was found\n" +
			"line 1: b    kept     an unknown field, in which nothing personal was found\nline 1: dob  removed  a date of birth or death\n", ""}},
		{sakia(t, body, "redact", "--policy", "policy.yaml").stdout, "redact --decrypt", result{0, `{"a":1,"b":2}`, ""}},
		{sakia(t, body, "run", ".", "--max-messages", "1").stdout, "redact --decrypt", result{0, `{"a":1}` + "\n", ""}},
		{body[:20], "redact --profile phi", result{1, "", "standard input: redact: not valid JSON"}},
		{body, "redact --profile phi --format hl7v2", result{1, "", "not valid HL7 v2"}},
		{body, "redact --profile phi --format jsn", result{2, "", `did you mean "json"?`}},
		{body, "redact", result{2, "", "give --profile"}},
		{body, "redact --policy routes.yaml", result{2, "", "routes.yaml:1:1"}},
		{"", "redact --profile phi none.json", result{2, "", "no such file"}},
	} {
		if got := sakia(t, tt.stdin, strings.Fields(tt.args)...); got.status != tt.want.status || got.stdout != tt.want.stdout || !strings.Contains(got.stderr, tt.want.stderr) {
			t.Errorf("sakia %s = %+v, want %+v", tt.args, got, tt.want)
		}
	}
}

func TestAdmin(t *testing.T) {
	inFolderWith(t, `
- from:
    uri: timer:tick?delay=0&period=1
    steps:
      - wireTap: {id: WT-1, uri: "log:copy", owner: compliance}
      - filter:
          expr: properties.CamelTimerCounter == 3
          steps:
            - setBody: {expr: 'int("three" + string(body))'}
`)
	ctx, stop := context.WithCancel(t.Context())
	var stderr testenv.Buffer
	status := make(chan int)
	go func() {
		status <- runner.Runner{}.Execute(ctx, strings.Fields("run . --admin :0 --shutdown-timeout 100ms"), nil, io.Discard, &stderr)
	}()
	defer func() { stop(); <-status }()
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	testenv.Eventually(t, "the lane to be stuck", func() bool { return strings.Contains(stderr.String(), "stuck") })
	defer http.DefaultClient.CloseIdleConnections()
	get := func(path string) string {
		response, err := http.Get(address.FindString(stderr.String()) + path)
		testenv.Check(t, err)
		defer response.Body.Close()
		return fmt.Sprint(response.StatusCode, " ", strings.Join(strings.Fields(string(testenv.Must(io.ReadAll(response.Body)))), " "))
	}
	testenv.Eventually(t, "the copies", func() bool { return strings.Contains(get("/api/taps"), `"delivered": 3`) })
	for path, want := range map[string]string{
		"/healthz":  `^200 .*stuck at message tick/3`,
		"/readyz":   `^503 .*"ready": false.*dead letter channel`,
		"/api/taps": `^200 \[ \{ "id": "WT-1",.*"owner": "compliance", "seen": 3, "delivered": 3, "filtered": 0, "sampled_out": 0, "dropped": 0, "failed": 0, "pending": 0, "enabled": true`,
		"/metrics":  `^200 .*sakia_tap_copies_total\{outcome="delivered",route="tick",tap="WT-1"\} 3`,
	} {
		if got := get(path); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("GET %s = %s, want %s", path, got, want)
		}
	}
}
