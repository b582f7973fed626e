package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/chromedp/chromedp"

	"github.com/sakia-go/sakia/cmd/runner"
	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/internal/testenv/browser"
)

// secret is the token that the tests' commands send.
const secret = "0123456789abcdef"

func TestMain(m *testing.M) {
	testenv.Must(0, os.Setenv("SAKIA_TOKEN", secret))
	m.Run()
}

// An instance is a runner with --admin.
type instance struct {
	*testenv.Process
	t   *testing.T
	url string
}

func startInstance(t *testing.T, routes string, flags ...string) instance {
	p := testenv.Start(t, append([]string{testenv.BuildRunner(t), "run", writeFile(t, "routes.yaml", routes), "--admin", ":0"}, flags...)...)
	return instance{p, t, regexp.MustCompile(`"url":"(.+?)"`).FindStringSubmatch(p.Log.String())[1]}
}

// sakia runs a command against the instance, and returns all that it prints.
func (i instance) sakia(args ...string) string {
	i.t.Helper()
	return i.exits(0, args...)
}

// exits is sakia for a command that is to end with a status.
func (i instance) exits(want int, args ...string) string {
	i.t.Helper()
	var out testenv.Buffer
	if status := (runner.Runner{}).Execute(i.t.Context(), append(args, "--admin", i.url), nil, &out, &out); status != want {
		i.t.Fatalf("sakia %s: exit status %d: %s", args, status, &out)
	}
	return out.String()
}

// feed sends a hundred records to a topic at each tick, until the function that it returns is
// called. That gives their number.
func feed(t *testing.T, k *testenv.Kafka, topic string, tick time.Duration, record func(n int) (key, body string)) (stop func() int) {
	ctx, cancel := context.WithCancel(t.Context())
	done, n := make(chan struct{}), 0
	go func() {
		defer close(done)
		for backoff.Sleep(ctx, tick) == nil {
			batch := make([]*sarama.ProducerMessage, 100)
			for i := range batch {
				key, body := record(n + i)
				batch[i] = &sarama.ProducerMessage{Topic: topic, Key: sarama.StringEncoder(key), Value: sarama.StringEncoder(body)}
			}
			k.Produce(batch...)
			n += len(batch)
		}
	}()
	stop = func() int { cancel(); <-done; return n }
	t.Cleanup(func() { stop() })
	return stop
}

func TestTapsAndRoutesAreOperatedUnderLoad(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	in, out, copies, live, poison := k.Topic(3), k.Topic(3), k.Topic(1), k.Topic(1), k.Topic(1)
	i := startInstance(t, fmt.Sprintf(`
- route:
    id: orders
    from:
      uri: kafka:%s?groupId=%[1]s
      steps:
        - wireTap: {id: T, uri: "kafka:%s"}
        - validate: {id: check, expr: body.n >= 0}
        - to: kafka:%s
`, in, copies, out), "--admin-allow", "kafka:"+live)
	stop := feed(t, k, in, time.Millisecond, func(n int) (string, string) { return testenv.Numbered(n, 100) })
	flows := func(topic string) {
		before := k.Count(topic)
		testenv.Eventually(t, "more on "+topic, func() bool { return k.Count(topic) > before+1000 })
	}
	flows(copies)
	i.sakia("ctl", "disable", "T")
	testenv.Eventually(t, "the copies to drain", func() bool { return strings.HasSuffix(i.sakia("ctl", "taps", "--format", "csv"), ",0\n") })
	whileOff := k.Count(copies)
	flows(out)
	i.sakia("ctl", "filter", "T", "body.n % 10 == 0")
	if n := k.Count(copies); n != whileOff {
		t.Errorf("%d copies were made while the tap was off", n-whileOff)
	}
	i.sakia("ctl", "enable", "T")
	attached, shown := 0, ""
	testenv.Eventually(t, "two live taps to meet traffic", func() bool { // on a busy machine, none may pass while they last
		attached += 2
		i.sakia("tap", "orders", "--to", "kafka:"+live, "--for", "1s")
		shown = i.sakia("tap", "orders/check", "--when", "body.n % 100 == 7", "--for", "2s")
		return k.Count(live) > 0 && !strings.Contains(shown, " 0 shown")
	})
	if !regexp.MustCompile(`(?s)07,.*the tap has ended`).MatchString(shown) || strings.Contains(shown, "08,") {
		t.Errorf("the live tap showed %.2000s", shown)
	}
	i.sakia("ctl", "stop", "orders")
	testenv.Eventually(t, "the route to stop", func() bool { return strings.Contains(i.sakia("ctl", "routes"), "stopped") })
	i.sakia("ctl", "start", "orders")

	const bad = `{"n":-1,"email":"ana.li@example.com"}`
	k.Produce(&sarama.ProducerMessage{Topic: in, Value: sarama.StringEncoder(bad)})
	testenv.Eventually(t, "the poison to be found", func() bool { return strings.Contains(i.sakia("ctl", "stuck"), "check") })
	if shown := i.sakia("ctl", "peek"); !strings.Contains(shown, `"n":-1`) || strings.Contains(shown, "ana.li") {
		t.Errorf("peek showed %s", shown)
	}
	i.sakia("ctl", "skip", "--to", "kafka:"+poison)
	flows(out)

	count := stop()
	k.Read(out, count)
	testenv.Eventually(t, "the live taps to be gone", func() bool { return !strings.Contains(i.sakia("taps"), "live-") })
	if log := i.sakia("ctl", "audit"); strings.Count(log, " local ") != 7+attached {
		t.Errorf("the audit log is wrong:\n%s", log)
	}
	if status := i.Signal(syscall.SIGTERM); status != 0 || k.Committed(in, in) != count+1 || string(k.Read(poison, 1)[0].Value) != bad {
		t.Errorf("exit status %d, with %d of %d committed", status, k.Committed(in, in), count+1)
	}
	testenv.ExpectOnceInOrder(t, k.Read(out, 0), count)
	for _, r := range k.Read(copies, whileOff+1)[whileOff:] {
		if testenv.NumberOf(r.Value)%10 != 0 {
			t.Fatalf("the filter let %s through", r.Value)
		}
	}
	t.Logf("%d messages", count)
}

func TestDeadLettersAreSentAgain(t *testing.T) {
	t.Parallel()
	for name, dead := range map[string]func(*testing.T) string{
		"kafka": func(t *testing.T) string { return "kafka:" + testenv.NewKafka(t).Topic(2) },
		"amqp":  func(t *testing.T) string { return "amqp:queue:" + testenv.NewRabbit(t).Reserve() },
		"file":  func(t *testing.T) string { return "file:" + t.TempDir() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			i := startInstance(t, fmt.Sprintf(`
- errorHandler: {deadLetterChannel: "%s"}
- from: {uri: "timer:t?delay=0&period=1&repeatCount=3", steps: [setBody: {expr: properties.CamelTimerCounter}, to: "direct:work"]}
- from:
    uri: direct:work
    steps:
      - detour: {name: broken, enabled: true, steps: [rollback: broken]}
      - validate: {expr: body != "2"}
      - log: passed ${body}${header.sakia_error}.
`, dead(t)))
			testenv.Eventually(t, "three dead letters", func() bool { return strings.Count(i.Log.String(), "sent to the dead letter") == 3 })
			i.sakia("ctl", "detour", "broken", "off")
			first, second := i.exits(1, "ctl", "resend", "t"), i.exits(1, "ctl", "resend", "t") // a letter names its own route
			if log := i.Log.String(); !strings.HasPrefix(first, "2 sent again; 1 failed again") || !strings.HasPrefix(second, "0 sent again; 1 failed again") || strings.Count(log, "passed 1.")+strings.Count(log, "passed 3.") != 2 {
				t.Errorf("it said %q and %q", first, second)
			}
		})
	}
}

func TestAdminWithTLSAndATokenFile(t *testing.T) {
	t.Parallel()
	cert, key := writeFile(t, "cert.pem", ""), writeFile(t, "key.pem", "")
	testenv.Run(t, "", nil, testenv.Tool(t, "openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key)
	i := startInstance(t, `- from: {uri: "timer:t", steps: [to: "mock:out"]}`,
		"--admin-cert", cert, "--admin-key", key, "--admin-tokens", writeFile(t, "tokens", "\ufeffana operate 0123456789abcdef\r\n"))
	refused, err := exec.Command("env", "SAKIA_TOKEN=", testenv.BuildRunner(t), "ctl", "routes", "--admin", i.url, "--admin-ca", cert).CombinedOutput()
	i.sakia("ctl", "stop", "t", "--admin-ca", cert)
	if log := i.sakia("ctl", "audit", "--admin-ca", cert); err == nil || !strings.Contains(string(refused), "$SAKIA_TOKEN") || !strings.Contains(log, " ana ") || !strings.HasPrefix(i.url, "https:") {
		t.Errorf("without a token: %s\nwith one: %s", refused, log)
	}
}

func TestSIGHUPLoadsTheFilesAgainAndLeavesOtherRoutesAlone(t *testing.T) {
	t.Parallel()
	const routes = `[from: {uri: "timer:once?delay=0&repeatCount=1", steps: [log: begun]}, from: {uri: "timer:often?period=10", steps: [log: %s]}]`
	file := writeFile(t, "routes.yaml", fmt.Sprintf(routes, "first"))
	p := testenv.Start(t, testenv.BuildRunner(t), "run", file)
	for _, change := range [][2]string{{"{", "the files have mistakes"}, {"second", `"msg":"second"`}} {
		testenv.Check(t, os.WriteFile(file, fmt.Appendf(nil, routes, change[0]), 0o600))
		testenv.Check(t, p.Notify(syscall.SIGHUP))
		testenv.Eventually(t, change[1], func() bool { return strings.Contains(p.Log.String(), change[1]) })
	}
	if status := p.Signal(syscall.SIGTERM); status != 0 || strings.Count(p.Log.String(), `"msg":"begun"`) != 1 {
		t.Errorf("the exit status is %d, or the other route has started again", status)
	}
}

func TestATerminalThatClosesFinishesWhatIsInFlight(t *testing.T) {
	t.Parallel()
	done := filepath.Join(t.TempDir(), "done")
	file := writeFile(t, "routes.yaml", `- from: {uri: "timer:t?delay=0&repeatCount=1", steps: [log: begun, delay: {constant: 1000}, setBody: {constant: x}, to: "file:`+done+`"]}`)
	const script = `
import os, pty, signal, sys
pid, terminal = pty.fork()
if pid == 0:
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    os.execv(sys.argv[1], sys.argv[1:])
seen = b""
while b"begun" not in seen:
    seen += os.read(terminal, 4096)
os.close(terminal)
print("status", os.waitpid(pid, 0)[1])`
	out := testenv.Run(t, t.TempDir(), nil, testenv.Python(t), "-c", script, testenv.BuildRunner(t), "run", file)
	if files, _ := os.ReadDir(done); !strings.Contains(out, "status 0") || len(files) != 1 {
		t.Errorf("it has ended with %s, and written %d files", out, len(files))
	}
}

func TestAMonitorsDelayShowsEverywhere(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	topic := k.Topic(1)
	k.Fill(topic, 1, 10)
	i := startInstance(t, fmt.Sprintf(`
- route:
    id: receipts
    autoStartup: false
    from:
      uri: kafka:%s?groupId=%[1]s&autoOffsetReset=earliest
      steps:
        - deadline: {id: late, key: {expr: body.n}, start: {expr: body.n > 0}, end: {expr: body.n == 0}, within: 1m, grace: 1s, steps: [to: "stream:out"]}`, topic))
	testenv.Eventually(t, "the alert", func() bool { return strings.Contains(i.Out.String(), `"kind":"delay"`) })
	metrics, err := http.Get(i.url + "/metrics")
	testenv.Check(t, err)
	defer metrics.Body.Close()
	shown := i.sakia("ctl", "monitors") + string(testenv.Must(io.ReadAll(metrics.Body)))
	if !regexp.MustCompile(`(?s)late +deadline +receipts +true +[1-9]\S*s +route receipts has not read all.*sakia_monitor_delay_seconds\{monitor="late",route="receipts"\} [1-9]`).MatchString(shown) {
		t.Errorf("ctl and the metrics show:\n%s", shown)
	}
	b := browser.New(t)
	b.Do(chromedp.Navigate(i.url + "/#failures"))
	b.AwaitText("#page", " s behind")
	b.Picture("monitors")
}
