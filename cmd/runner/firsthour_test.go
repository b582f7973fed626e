package runner_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/cmd/runner"
	"github.com/sakia-go/sakia/internal/testenv"
)

func TestInitWritesAProjectThatWorks(t *testing.T) {
	t.Chdir(t.TempDir())
	expectRun(t, "", "init", 0, "sakia test tests")
	expectRun(t, "", "check routes", 0, "^ok: 1 route, 1 tap\n$")
	expectRun(t, "", "test tests", 0, "1 of 1 case passed")
	got := sakia(t, "", "run", "routes", "--trace", "--max-messages", "1")
	// The tap's lines can come anywhere among the route's, and a step that they interrupt is named again.
	for _, want := range []string{`#1 orders  setHeader review( \(end\))?\n#1 orders +\+ header review: false\n`, `#1 WT-ORDERS  to file:audit\n`} {
		if got.status != 0 || !regexp.MustCompile(want).MatchString(got.stderr) {
			t.Errorf("got status %d, want 0 and %s in:\n%s", got.status, want, got.stderr)
		}
	}
	if copied := string(testenv.Must(os.ReadFile("audit/order.json"))); !strings.Contains(copied, "A-1001") || regexp.MustCompile("Ana|gold").MatchString(copied) {
		t.Errorf("the copy is %s", copied)
	}
	expectRun(t, "", "init", 2, "already exists")
}

func TestTraceShowsChangesAndFailures(t *testing.T) {
	inFolderWith(t, `
- errorHandler: {deadLetterChannel: "mock:dead"}
- from:
    uri: stream:in
    steps:
      - setHeader: {name: Authorization, constant: hunter2}
      - filter: {expr: body.n == 1, steps: [setBody: {expr: '{"n": 2}'}]}
      - validate: {expr: body.n == 1}`)
	got := sakia(t, `{"n":1,"m":0}`, "run", ".", "--trace", "--max-messages", "1")
	want := `(?s)^\{[^\n]*"msg":"running"[^\n]*\n#1 in  from stream:in\n.*\+ header Authorization: \*\*\*\n#1 in  filter\n#1 in    setBody\n#1 in +~ body.n: 1 → 2\n#1 in +- body.m\n#1 in  validate\n#1 in +! the message does not meet the condition body.n == 1\n.*dead letter`
	if !regexp.MustCompile(want).MatchString(got.stderr) || strings.Contains(got.stderr, "hunter2") {
		t.Error(got.stderr)
	}
}

func TestDevReloadsWithoutLosingAMessage(t *testing.T) {
	const routes = `- from: {uri: "stream:in", steps: [validate: {expr: '%s'}, setBody: {simple: "{{word}} ${body}"}, to: "stream:out"]}`
	inFolderWith(t, fmt.Sprintf(routes, `body != "c"`))
	save := func(name, text string) { testenv.Check(t, os.WriteFile(name, []byte(text), 0o600)) }
	save("application.properties", "word=old")
	var stdout, stderr testenv.Buffer
	stdin, typed := io.Pipe()
	defer typed.Close()
	ctx, stop := context.WithCancel(t.Context())
	status := make(chan int)
	go func() { status <- runner.Runner{}.Execute(ctx, []string{"run", ".", "--dev"}, stdin, &stdout, &stderr) }()
	await := func(out *testenv.Buffer, text string) {
		testenv.Eventually(t, text, func() bool { return strings.Contains(out.String(), text) })
	}
	fmt.Fprintln(typed, "a")
	await(&stdout, "old a")
	save("routes.yaml", "- form: {}")
	await(&stderr, `did you mean "from"?`)
	fmt.Fprint(typed, "b\nc\nd\n") // of which c fails, and holds d up
	await(&stderr, "stuck")
	save("routes.yaml", fmt.Sprintf(routes, "true"))
	await(&stdout, "old d")
	save("application.properties", "word=newer")
	testenv.Eventually(t, "the second reload", func() bool { return strings.Count(stderr.String(), `"change":"replaced in"`) == 2 })
	fmt.Fprintln(typed, "e")
	await(&stdout, "newer e")
	if stop(); <-status != 0 || stdout.String() != "old a\nold b\nold c\nold d\nnewer e\n" {
		t.Errorf("got:\n%s%s", &stdout, &stderr)
	}
}

func TestSendAndTail(t *testing.T) {
	t.Chdir(t.TempDir())
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body := testenv.Must(io.ReadAll(r.Body)); string(body) == "bad" {
			w.WriteHeader(http.StatusBadRequest)
		} else {
			fmt.Fprint(w, r.Header.Get("From"), ":", string(body))
		}
	}))
	defer echo.Close()
	testenv.Check(t, os.WriteFile("application.properties", []byte("echo="+echo.URL), 0o600))
	expectRun(t, "\ufeffa\r\n\r\nb\r\n", "send {{echo}} --lines -H From=me", 0, "^me:a\nme:b\n2 messages sent\n$")
	expectRun(t, "", "send {{echo}} good bad never", 1, "after 1 message: .*400")
	expectRun(t, "", "send kafka:a?brokers="+testenv.FreeAddress()+" x --timeout 100ms", 1, "has not confirmed")
	expectRun(t, "", "send kafak:a x", 2, `did you mean "kafka"`)

	expectRun(t, "whole\ntext", "send file:box", 0, "1 message sent")
	expectRun(t, "", "tail file:box", 2, "add --take")
	expectRun(t, "", "tail file:box --take --max-messages 1", 0, "^whole\ntext\n$")
	expectRun(t, "", "send store:kept one two --key k", 0, "2 messages sent")
	for range 2 { // it takes nothing, and keeps no place
		expectRun(t, "", "tail store:kept --max-messages 2 --json", 0, `"body":"one".*\n.*"body":"two"`)
	}
}

func TestTailTakesNothingFromABrokersOtherReaders(t *testing.T) {
	t.Chdir(t.TempDir())
	k := testenv.NewKafka(t)
	topic, group := k.Topic(1), testenv.Name("routes")
	expectRun(t, "", "send kafka:"+topic+" one --key k -H a=b", 0, "1 message sent")
	expectRun(t, "", "tail kafka:"+topic+"?autoOffsetReset=earliest --max-messages 1 --headers --set camel.component.kafka.groupId="+group, 0, "(?s)a: b\n  kafka.KEY: k\n.*one\n")
	expectRun(t, "", "tail kafka:"+topic+"?groupId="+group, 2, "--take")
	if k.Committed(group, topic) >= 0 {
		t.Error("it has read in the routes' group")
	}
	queue := "amqp:queue:" + testenv.Name("queue") + "?url=" + testenv.Need(t, "AMQP_URL")
	expectRun(t, "", "send "+queue+" one", 0, "1 message sent")
	expectRun(t, "", "tail "+queue, 2, "--take")
	expectRun(t, "", "tail "+queue+" --take --max-messages 1", 0, "^one\n$")
}

func TestEveryCommandHasExamples(t *testing.T) {
	listed := regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`)
	count := 0
	for pending := [][]string{nil}; len(pending) > 0; pending, count = pending[1:], count+1 {
		help := sakia(t, "", append(pending[0], "--help")...).stdout
		if _, examples, _ := strings.Cut(help, "Examples:\n"); !strings.Contains(examples, strings.Join(append([]string{"sakia"}, pending[0]...), " ")) {
			t.Errorf("sakia %s has no example", pending[0])
		}
		for _, m := range listed.FindAllStringSubmatch(help, -1) {
			if m[1] != "help" {
				pending = append(pending, strings.Fields(strings.Join(pending[0], " ")+" "+m[1]))
			}
		}
	}
	if count < 40 {
		t.Errorf("only %d commands were found", count)
	}
	expectRun(t, "", "__complete doc wire", 0, "\nwireTap\n")
}

func TestDocDescribesEveryPatternAndOption(t *testing.T) {
	var topics []struct {
		Name, Kind, Summary string
		Options             []struct{ Name, Doc string }
	}
	testenv.Check(t, json.Unmarshal([]byte(sakia(t, "", "doc", "--format", "json").stdout), &topics))
	for _, topic := range topics {
		if topic.Kind == "pattern" && topic.Summary == "" {
			t.Errorf("%s has no summary", topic.Name)
		}
		for _, o := range topic.Options {
			if o.Doc == "" {
				t.Errorf("%s does not say what %s is", topic.Name, o.Name)
			}
		}
	}
	expectRun(t, "", "doc wire-tap", 0, `(?s)^wireTap \(pattern\).*\n  delivery  text\n.*One of best-effort`)
	expectRun(t, "", "doc log", 0, `(?s)log \(pattern\).*log \(component\)`)
	expectRun(t, "", "doc kafak", 2, `did you mean "kafka"`)
}

func TestTheSchemaAgreesWithTheLoader(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	testenv.Check(t, compiler.AddResource("s.json", testenv.Must(jsonschema.UnmarshalJSON(strings.NewReader(sakia(t, "", "schema").stdout)))))
	schema := testenv.Must(compiler.Compile("s.json"))
	validate := func(text []byte) error {
		var file any
		testenv.Check(t, yaml.Unmarshal(text, &file))
		return schema.Validate(testenv.Must(jsonschema.UnmarshalJSON(strings.NewReader(string(testenv.Must(json.Marshal(file)))))))
	}
	valid, older := 0, regexp.MustCompile(`(?m)^[ -]*\w+-[\w-]+:|^kind: Kamelet|^profile:`) // or no route file
	for _, dir := range []string{"testdata/camel", "starter", testenv.Root("examples")} {
		testenv.Check(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if text, _ := os.ReadFile(path); filepath.Ext(path) == ".yaml" && !older.Match(text) {
				if err := validate(text); err != nil {
					t.Errorf("%s: %.600v", path, err)
				}
				valid++
			}
			return err
		}))
	}
	if valid < 200 {
		t.Errorf("only %d files were found", valid)
	}
	for _, step := range []string{
		"wireTap: {uri: a, ownr: b}", "wireTap: {uri: a, delivery: always}", "wireTap: {id: a}", "setHeadr: {}", "split: {simple: a, steps: [{too: b}]}",
		"to: {uri: kafka, parameters: {autoOffsetReset: first}}", "filter: {groovy: a}", "marshal: {avro: {container: maybe}}",
	} {
		if validate([]byte("- from: {uri: a, steps: [{"+step+"}]}")) == nil {
			t.Errorf("the schema takes %s", step)
		}
	}
}

func TestAMistakesLineShowsNoSecret(t *testing.T) {
	for _, step := range []string{
		"to: kafka:a?saslPasword=hunter2", "to: kafka:a?x=1&saslPassword=RAW(a&hunter2 b)", "to: kafka:a?saslPassword=a&hunter2", "too: amqp://me:hunter2@host",
		"too: amqp://me:a/hunter2@host", "to: {uri: kafka:a, parameters: {saslPasword: hunter2}}", "too: '{{db.password:hunter2}}'", "too: kafka:a?saslJaasConfig=X required password='hunter2';",
	} {
		inFolderWith(t, "- from:\n    uri: direct:in\n    steps:\n      - "+step)
		if got := sakia(t, "", "check", "."); got.status != 2 || !strings.Contains(got.stderr, "^") || strings.Contains(got.stderr, "unter2") {
			t.Errorf("%s:\n%s", step, got.stderr)
		}
	}
}

func TestSecretsComeFromFiles(t *testing.T) {
	inFolderWith(t, `- from: {uri: "stream:in", steps: [redact: pii, setHeader: {name: a, constant: "{{env:WORD}}"}, log: "${header.a} ${body.customerId}"]}`)
	testenv.Check(t, os.WriteFile("secret", []byte("\ufeff0123456789abcdef\r\n"), 0o600))
	run := func() string {
		lines := strings.Split(sakia(t, `{"customerId":"C-12345"}`, "run", ".", "--max-messages", "1").stderr, "\n")
		var logged struct{ Msg string }
		for i := 0; i < len(lines) && !strings.Contains(logged.Msg, "HASH"); i++ {
			testenv.Check(t, json.Unmarshal([]byte(lines[i]), &logged)) // away from a terminal, each line is JSON
		}
		return logged.Msg
	}
	t.Setenv("WORD_FILE", "secret")
	t.Setenv("SAKIA_KEY", "0123456789abcdef")
	direct := run()
	t.Setenv("SAKIA_KEY", "")
	t.Setenv("SAKIA_KEY_FILE", "secret")
	if fromFile := run(); fromFile != direct || !strings.HasPrefix(direct, "0123456789abcdef HASH-") {
		t.Errorf("got %s and %s", direct, fromFile)
	}
	t.Setenv("SAKIA_KEY_FILE", "missing")
	expectRun(t, "", "run .", 2, "SAKIA_KEY_FILE: missing: no such file")
}

func TestATerminalGetsTextInColourUnlessNoneIsWanted(t *testing.T) {
	inFolderWith(t, `- from: {uri: "timer:t?delay=0", steps: [log: 'say "hi"']}`)
	python, command := testenv.Tool(t, "python3"), testenv.BuildRunner(t)
	for setting, want := range map[string]string{"NO_COLOR=": `\x1b\[32mINFO\x1b\[0m say "hi" route=t`, "NO_COLOR=1": `(?m)^[\d:]{8} INFO say "hi" route=t`} {
		got := testenv.Run(t, ".", []string{setting, "TERM=xterm"}, python, "-c", "import pty, sys; pty.spawn(sys.argv[1:])", command, "run", ".", "--max-messages", "1")
		if !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s: %q", setting, got)
		}
	}
}
