package yaml_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/sakia-go/sakia/dsl/yaml"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

type files map[string]string

func load(t *testing.T, c yaml.Config, content files) (yaml.Project, error) {
	dir := t.TempDir()
	for name, text := range content {
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	c.Key = func() ([]byte, error) { return []byte("a key for the tests alone"), nil }
	return yaml.Load(c, dir)
}

func start(t *testing.T, c yaml.Config, content files) *routetest.Harness {
	t.Helper()
	project, err := load(t, c, content)
	testenv.Check(t, err)
	return routetest.New(t, route.With(c.Components...), route.WithDefaults(project.Defaults)).Start(project.Routes...)
}

func TestEveryStep(t *testing.T) {
	h := start(t, yaml.Config{}, files{"policy.yaml": "profile: pii\nmask: [secret]\n", "routes.yaml": `
- route:
    id: orders
    nodePrefixId: from-an-editor
    from:
      uri: direct
      parameters: {name: in}
      steps:
        - wire-tap:
            uri: mock:${header.site}
            when: body.total > 10
            redact: policy.yaml
            fields: [secret, total, email]
            metadata: none
            steps:
              - transform: {expr: "[body]"}
        - set-header: &size
            name: size
            expression:
              simple: {id: s1, expression: " ${body.total} "}
        - setHeader: {<<: *size, name: again}
        - to: {uri: "mock:never", disabled: true}
        - choice:
            when:
              - expr: headers.again > 100
                steps:
                  - split:
                      expr: body.lines
                      steps:
                        - toD: mock:${header.site}-lines
                  - stop
            otherwise:
              steps:
                - log: {message: "small ${body.total}", loggingLevel: debug}
        - filter:
            expression: {expr: body.total < 5}
            steps:
              - setBody: {constant: tiny}
        - to: mock:out
---
- errorHandler:
    deadLetterChannel:
      deadLetterUri: direct:dead
      redeliveryPolicy: {maximumRedeliveries: 1, redeliveryDelay: 0}
- from:
    uri: direct:dead
    steps:
      - setBody: {simple: "${exception.message}"}
      - to: mock:dead
`})
	for _, body := range []string{`{"total":1}`, `{"total":7}`, `{"total":200,"lines":["a","b"],"secret":"s","email":"e"}`, `{`} {
		h.Send("direct:in", body, route.Header{Name: "site", Value: "north"})
	}
	testenv.Check(t, h.Stop())
	h.Mock("mock:out").ExpectBodies("tiny", `{"total":7}`)
	h.Mock("mock:north-lines").ExpectBodies("a", "b")
	h.Mock("mock:north").ExpectBodies(`[{"total":200,"secret":"***"}]`)
	h.Mock("mock:never").ExpectBodies()
	if dead := h.Mock("mock:dead").Await(1)[0]; !strings.Contains(dead.Text(), "not valid JSON") || dead.Failure().Attempts != 2 {
		t.Errorf("the dead letter says %q after %d tries", dead.Text(), dead.Failure().Attempts)
	}
}

// echo is a component that replies with its options.
func echo() []route.Component {
	type options struct {
		Name     string `uri:"name,path"`
		Password string `uri:"userPassword"`
		Size     int    `uri:"size" default:"1"`
	}
	return []route.Component{route.NewComponent("echo", route.Endpoints[options]{To: func(_ *route.Scope, o options) (route.Processor, error) {
		return route.ProcessorFunc(func(_ context.Context, ex *route.Exchange) error { return ex.SetBody(fmt.Sprint(o)) }), nil
	}})}
}

func TestPlaceholders(t *testing.T) {
	secrets := t.TempDir()
	testenv.Check(t, errors.Join(os.Mkdir(filepath.Join(secrets, "db"), 0o700), os.WriteFile(filepath.Join(secrets, "db", "password"), []byte("a&size=9%20\n"), 0o600)))
	t.Setenv("FROM_ENV", "env")
	t.Setenv("FROM_SET", "env")
	t.Setenv("CAMEL_COMPONENT_ECHO_SIZE", "3")
	config := yaml.Config{Components: echo(), Properties: map[string]string{"from.set": "set", "camel.kubernetes-config.mount-path-secrets": secrets}}
	const properties = "from.set=file\nfrom.env=file\nfrom.file : <{{from.set}}> \ntarget=echo:t?size=7\nall=size=8\ncamel.component.echo.user-password=default\n"
	for uri, want := range map[string]string{
		"echo:{{from.set}}-{{from.env}}-{{from.file}}":    "{set-env-<set> default 3}",
		"echo:{{none:{{env:NONE:{{env:FROM_ENV}}}}}}":     "{env default 3}",
		"echo:t?userPassword={{secret:db/password}}":      "{t a&size=9%20 3}",
		"echo:t?userPassword=RAW({{secret:db/password}})": "{t a&size=9%20 3}",
		"{{target}}?userPassword={{none:}}":               "{t  7}",
		"echo:t?{{all}}":                                  "{t default 8}",
	} {
		h := start(t, config, files{"application.properties": properties, "r.yaml": fmt.Sprintf("- from: {uri: 'direct:in', steps: [to: %q]}", uri)})
		if got := h.Send("direct:in", nil).Text(); got != want {
			t.Errorf("%s gave %s, want %s", uri, got, want)
		}
	}
}

func TestFilesLoadHoweverTheyAreSaved(t *testing.T) {
	const routes = "# año\n- from:\n    uri: direct:in\n    steps:\n      - setBody:\n          constant: |\n            é {{word}}\n            ü\n"
	for name, saved := range map[string]encoding.Encoding{
		"UTF-8 with a mark": unicode.UTF8BOM,
		"UTF-16":            unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16, no mark":   unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		"Windows-1252":      charmap.Windows1252,
	} {
		save := func(text string) string {
			return testenv.Must(saved.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n")))
		}
		h := start(t, yaml.Config{}, files{"R.YML": save(routes), "application.properties": save("word=ñ\\\n  €\n")})
		if got := h.Send("direct:in", nil).Text(); got != "é ñ€\nü" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

// A shell gives such a file for <(envsubst <routes.yaml), and it can be read only once.
func TestARouteFileMayBeAPipe(t *testing.T) {
	r, w, err := os.Pipe()
	testenv.Check(t, err)
	defer r.Close()
	_, err = w.WriteString("- from: {uri: 'direct:in', steps: [{log: hello}]}\n")
	testenv.Check(t, errors.Join(err, w.Close()))
	project, err := yaml.Load(yaml.Config{}, fmt.Sprint("/dev/fd/", r.Fd()))
	if err != nil || len(project.Routes) != 1 {
		t.Errorf("got %d routes and the error %v", len(project.Routes), err)
	}
}

func TestAPolicyInTheFolderIsBlamedOnlyIfNothingElseIsWrong(t *testing.T) {
	for routes, want := range map[string]string{
		`- from: {uri: "direct:in", steps: [to: "mock:out"]}`: "a redaction policy that no route uses",
		"- from:\n\turi: direct:in":                           "not valid YAML",
	} {
		_, err := load(t, yaml.Config{}, files{"policy.yaml": "profile: pii", "r.yaml": routes})
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "\n") {
			t.Errorf("got %s, want only %q", got, want)
		}
	}
}

func TestAPolicyNamesVocabulariesBesideItself(t *testing.T) {
	c := yaml.Config{Key: func() ([]byte, error) { return []byte("a key for the tests alone"), nil }}
	with := func(vocabulary string) files {
		return files{
			"r.yaml":      `- from: {uri: "direct:in", steps: [redact: {profile: policy.yaml, unknown: mask}]}`,
			"policy.yaml": "profile: phi\nfreeText: scrub\nvocabularies: [ledger.yaml]", "ledger.yaml": "vocabulary: ledger\n" + vocabulary,
		}
	}
	h := start(t, c, with("details: [q7]\nbusiness: bukrs\nstandIns: {q7: 000}\nmaxLengths: {'*': 20}"))
	if got := h.Send("direct:in", `{"q7":"81","bukrs":"A","x9":"B","note":"for Mr Li"}`).Text(); got != `{"q7":"000","bukrs":"A","x9":"***","note":"for Mr ***"}` {
		t.Errorf("got %s", got)
	}
	for vocabulary, want := range map[string]string{
		"detials: [a]": `ledger.yaml:2:1: vocabulary: unknown key "detials"; did you mean "details"?`, "maxLengths: {a: long}": "use a whole number",
		"complete: true": "ledger.yaml: redact: vocabulary ledger: complete would pass",
	} {
		if _, err := load(t, c, with(vocabulary)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAliasesCannotMakeAFileEndless(t *testing.T) {
	bomb := "- from:\n    uri: direct:in\n    steps:\n      - &a0 {log: x}\n"
	for level := range 12 {
		bomb += fmt.Sprintf("      - &a%d {filter: {constant: true, steps: [%s]}}\n", level+1, strings.Repeat(fmt.Sprintf("*a%d,", level), 9))
	}
	padded := bomb + strings.Repeat("# a long comment must not raise the limit\n", 50_000)
	long := "- from:\n    uri: direct:in\n    steps:\n      - &a {log: " + strings.Repeat("x", 1<<20) + "}\n" + strings.Repeat("      - *a\n", 1000)
	for _, text := range []string{bomb, padded, long, "- from:\n    uri: direct:in\n    steps: &s\n      - filter: {constant: true, steps: *s}\n", "- &m {<<: *m}\n"} {
		if _, err := load(t, yaml.Config{}, files{"r.yaml": text}); err == nil || strings.Count(err.Error(), "\n") > 0 || !strings.Contains(err.Error(), "with its aliases") {
			t.Errorf("got %.300v, want one error about the limits", err)
		}
	}
}
