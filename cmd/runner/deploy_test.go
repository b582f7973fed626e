package runner_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sakia-go/sakia/cmd/runner"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route/state"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

const deployToken, bodiesToken = "deploy-0123456789abcdef", "bodies-0123456789abcdef"

const absent = "404 page not found"

// A site is sakia run in this process, on a folder of routes. Its HTTP routes have a port of their own.
type site struct {
	runner.Runner
	t                      testing.TB
	dir, drafts, state     string
	web, admin, tokensFile string
	log                    *testenv.Buffer
	stop                   func()
}

// newSite takes the names and the texts of the files in turn.
func newSite(t testing.TB, r runner.Runner, state string, files ...string) *site {
	t.Setenv("SAKIA_TOKEN", deployToken)
	s := &site{Runner: r, t: t, dir: t.TempDir(), drafts: t.TempDir(), state: state, web: testenv.FreeAddress()}
	s.tokensFile = s.write(s.drafts, "tokens", "ana deploy "+deployToken+"\nofficer bodies "+bodiesToken)
	for i := 0; i < len(files); i += 2 {
		s.write(s.dir, files[i], files[i+1])
	}
	return s
}

func (s *site) write(dir, name, text string) string {
	testenv.Check(s.t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	return filepath.Join(dir, name)
}

func (s *site) draft(name, text string) string { return s.write(s.drafts, name, text) }

func (s *site) start(flags ...string) *site {
	s.t.Helper()
	host, port, _ := strings.Cut(s.web, ":")
	for s.admin = s.web; s.admin == s.web; { // nothing listens on either yet, so the system may give the same twice
		s.admin = testenv.FreeAddress()
	}
	args := []string{"run", s.dir, "--state", s.state, "--admin", s.admin, "--set", "camel.server.host=" + host, "--set", "camel.server.port=" + port}
	if s.tokensFile != "" {
		args = append(args, "--admin-tokens", s.tokensFile)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	log := &testenv.Buffer{}
	running.Go(func() { fmt.Fprintln(log, "exit status", s.Execute(ctx, append(args, flags...), nil, log, log)) })
	s.log, s.stop = log, func() { cancel(); running.Wait() }
	s.t.Cleanup(s.stop)
	s.await(`"running"|exit status|address already in use`)
	if !strings.Contains(log.String(), `"running"`) {
		s.t.Fatal(log)
	}
	return s
}

func (s *site) await(logged string) {
	s.t.Helper()
	testenv.Eventually(s.t, logged, func() bool { return regexp.MustCompile(logged).MatchString(s.log.String()) })
}

// ctl wants an exit status, and output that matches.
func (s *site) ctl(status int, want string, args ...string) string {
	s.t.Helper()
	var out testenv.Buffer
	got := s.Execute(s.t.Context(), append([]string{"ctl", "--admin", s.admin}, args...), nil, &out, &out)
	if got != status || !regexp.MustCompile(want).MatchString(out.String()) {
		s.t.Fatalf("sakia ctl %s: exit status %d, want %d and %s:\n%s", args, got, status, want, &out)
	}
	return out.String()
}

func (s *site) post(path, body string) string {
	s.t.Helper()
	request := testenv.Must(http.NewRequestWithContext(s.t.Context(), http.MethodPost, "http://"+s.web+path, strings.NewReader(body)))
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	testenv.Check(s.t, err)
	defer response.Body.Close()
	return strings.TrimSpace(string(testenv.Must(io.ReadAll(response.Body))))
}

// answers takes paths and what they are to answer, in turn.
func (s *site) answers(pairs ...string) {
	s.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := s.post(pairs[i], ""); got != pairs[i+1] {
			s.t.Errorf("%s answers %q, want %q", pairs[i], got, pairs[i+1])
		}
	}
}

// saying returns routes that each answer at their ID. It takes IDs and answers in turn.
func saying(pairs ...string) (text string) {
	for i := 0; i < len(pairs); i += 2 {
		text += fmt.Sprintf("- route: {id: %s, from: {uri: 'platform-http:/%[1]s', steps: [setBody: {constant: '%s'}]}}\n", pairs[i], pairs[i+1])
	}
	return text
}

func TestADeployOutlastsARestartUntilTheFilesChangeThatRoute(t *testing.T) {
	s := newSite(t, runner.Runner{}, t.TempDir(), "shop.yaml", saying("a", "a1", "b", "b1", "c", "c1"), "application.properties", "word=hunter2").start()
	s.ctl(0, "^version 2: added d; replaced a, b; removed c\n$", "deploy", s.draft("shop.yaml", saying("a", "{{word}}", "b", "b2", "d", "d2")), "--remove", "--why", "a test")
	s.answers("/a", "hunter2", "/b", "b2", "/c", absent, "/d", "d2")
	s.stop()
	if stored := testenv.Must(os.ReadFile(filepath.Join(s.state, "state.db"))); strings.Contains(string(stored), "hunter2") || !strings.Contains(string(stored), "{{word}}") {
		t.Error("the version has not kept its placeholder as it was written")
	}
	s.start().answers("/a", "hunter2", "/b", "b2", "/c", absent, "/d", "d2")
	s.await("route b is running its deployed version")
	s.stop()

	s.write(s.dir, "shop.yaml", "# a comment is no change\n"+saying("a", "a1", "b", "b3", "c", "c1"))
	s.start().answers("/a", "hunter2", "/b", "b3", "/c", absent)
	s.ctl(0, `1 .* the files +file +shop.yaml +a, b, c +- .*\n2 .* ana +deploy +shop.yaml +a, b, d, c \(removed\) +a, d +a test\n3 .* file +shop.yaml +b +b +the file has changed`, "versions")
	s.ctl(0, "version 4: replaced b", "rollback", "b")
	s.ctl(0, "added c; replaced a, b; removed d", "rollback", "--to", "1")
	s.answers("/a", "a1", "/b", "b1", "/c", "c1", "/d", absent)
	s.ctl(0, "added d; replaced a, b; removed c", "rollback")
	s.answers("/a", "hunter2", "/b", "b2", "/c", absent, "/d", "d2")
	s.ctl(0, `ana +deploy +a, b, d, c +version 2: a test +done`, "audit")
}

func TestADeployThatIsRefusedChangesNothing(t *testing.T) {
	const gathering = `- route: {id: a, from: {uri: "platform-http:/a", steps: [aggregate: {correlationExpression: {constant: k}, completionSize: 9, aggregationStrategy: "#class:org.apache.camel.processor.aggregate.UseLatestAggregationStrategy", steps: [log: x]}, setBody: {constant: a1}]}}`
	s := newSite(t, runner.Runner{}, t.TempDir(), "shop.yaml", gathering+"\n"+saying("b", "b1")).start()
	s.answers("/a", "a1")
	for want, text := range map[string]string{
		`shop.yaml:2:.*unknown scheme "kafak".*\n  2 \| `: saying("b", "b2") + "- route: {id: a, from: {uri: 'platform-http:/a', steps: [to: 'kafak:x']}}",
		"no route reads direct:gone":                      gathering + "\n- route: {id: b, from: {uri: 'platform-http:/b', steps: [to: 'direct:gone']}}",
		"not valid YAML":                                  "- route: {",
		"this file is empty":                              "",
		`{{missing}} has no value`:                        gathering + "\n" + saying("b", "{{missing}}"),
		"no longer has a; give --remove":                  saying("b", "b2"),
		"another route takes the same requests":           gathering + "\n" + strings.Replace(saying("b", "b2"), "/b", "/a", 1),
		`route ID "b" is already used`:                    gathering + "\n" + saying("b", "b2", "b", "b3"),
	} {
		s.ctl(2, want, "deploy", s.draft("shop.yaml", text))
	}
	s.ctl(1, "step a@aggregate has 1 message.*with --discard\n", "deploy", s.draft("shop.yaml", saying("a", "a2", "b", "b2")))
	s.answers("/b", "b1")
	s.ctl(0, "no version has been deployed", "versions")
	s.ctl(0, "replaced a, b", "deploy", s.draft("shop.yaml", saying("a", "a2", "b", "b2")), "--discard")
	s.await("discarded 1 message")
}

func TestWhatStepsKeepGoesOnInTheNewVersionOrIsRefused(t *testing.T) {
	for _, tt := range []struct{ name, steps, refusal, logged string }{
		{"a monitor", `deadline: {id: late, key: {constant: k}, start: {expr: "true"}, end: {expr: "false"}, within: 3s, grace: 100ms, steps: [log: alert of VERSION]}`,
			"monitor in@late has the messages that it has noted", `"msg":"alert of 2"`},
		{"a saga", `saga: {id: trip, completionMode: MANUAL, timeout: 3s, compensation: "log:undone", steps: [removeHeader: xVERSION]}`,
			`has a part in open sagas \(1\)`, `"msg":"undone"`},
		{"a delay", `delay: {constant: 3600000}, log: later in VERSION`, "spool in@delay-1h0m0s has 1 message", ""},
		{"a lake", `to: "lake:LAKE?maxAge=VERSIONs"`, "", ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			lake := t.TempDir()
			version := func(n string) string {
				return serving(strings.NewReplacer("VERSION", n, "LAKE", lake).Replace(tt.steps))
			}
			s := newSite(t, runner.Runner{}, t.TempDir(), "in.yaml", version("1")).start()
			s.post("/in", `{"n":1}`)
			without := s.draft("in.yaml", serving("removeHeader: x"))
			if tt.refusal != "" {
				s.ctl(1, tt.refusal, "deploy", without)
			}
			s.ctl(0, "^version 2: replaced in\n$", "deploy", s.draft("in.yaml", version("2")))
			if s.await(tt.logged); tt.refusal == "" {
				testenv.Eventually(t, "the lake's file", func() bool { return len(testenv.Must(filepath.Glob(lake+"/*/*"))) == 1 })
			}
			s.ctl(0, "replaced in", "deploy", s.draft("in.yaml", serving("removeHeader: x")), "--discard")
			s.stop()
			if s.start(); strings.Contains(s.log.String(), "owns it") {
				t.Errorf("state is left with no owner:\n%s", s.log)
			}
		})
	}
}

func TestOnlyATokenWithTheRoleDeployChangesRoutes(t *testing.T) {
	s := newSite(t, runner.Runner{}, t.TempDir(), "shop.yaml", saying("a", "a1")).start()
	file := s.draft("shop.yaml", saying("a", "a2"))
	refused := func(why string) {
		for _, args := range [][]string{{"deploy", file}, {"diff", file}, {"versions"}, {"rollback"}, {"shadow", file}, {"shadow"}, {"shadow", "--stop"}, {"promote"}} {
			s.ctl(1, why, args...)
		}
		s.answers("/a", "a1")
	}
	s.ctl(1, "needs a token with the role bodies; ana has deploy", "peek", "1", "--raw")
	t.Setenv("SAKIA_TOKEN", bodiesToken)
	refused("needs a token with the role deploy; officer has bodies")
	t.Setenv("SAKIA_TOKEN", "")
	refused("needs a valid token")
	s.stop()
	s.tokensFile = ""
	s.start().ctl(0, "running", "routes")
	refused("needs a token with the role deploy; local has operate")
}

func TestADeployReachesEveryInstanceThatSharesTheState(t *testing.T) {
	database, file := testenv.Postgres(t), saying("a", "a1", "b", "b1")
	one := newSite(t, runner.Runner{}, database, "shop.yaml", file, "application.properties", "word=w").start()
	two := newSite(t, runner.Runner{}, database, "shop.yaml", file).start()
	other := newSite(t, runner.Runner{}, database, "other.yaml", saying("x", "x1")).start()
	one.ctl(0, "version 2", "deploy", one.draft("shop.yaml", saying("a", "a2", "b", "b1")))
	testenv.Eventually(t, "the other instance", func() bool { return two.post("/a", "") == "a2" })

	// One that lacks a property keeps what it has, and says so.
	one.ctl(0, "replaced b", "deploy", one.draft("b.yaml", saying("b", "{{word}}")))
	two.await("route b: its deployed version.*version 4 is not in force on this instance")
	two.answers("/b", "b1")
	two.ctl(0, "^version", "rollback", "b")
	two.await("route b: its deployed version: working again")
	testenv.Eventually(t, "the rollback", func() bool { return one.post("/b", "") == "b1" })
	other.ctl(0, "", "versions") // which reads them all
	other.answers("/x", "x1", "/a", absent)
}

func TestDevReplacesOnlyTheRoutesThatAChangeTouches(t *testing.T) {
	const shared = `
- routeTemplate: {id: greeting, parameters: [name: id], from: {uri: "platform-http:/{{id}}", steps: [setBody: {constant: %s}]}}
- routeConfiguration: {id: marked, intercept: [intercept: {steps: [setHeader: {name: mark, constant: %s}]}]}`
	s := newSite(t, runner.Runner{}, t.TempDir(), "shared.yaml", fmt.Sprintf(shared, "t1", "m1"), "application.properties", "word=w1\nunused=1", "text.txt", "f1", "shop.yaml",
		saying("plain", "p1", "property", "{{word}}", "file", "resource:file:text.txt")+`
- templatedRoute: {routeTemplateRef: greeting, routeId: templated, parameters: [{name: id, value: templated}]}
- route: {id: configured, routeConfigurationId: marked, from: {uri: "platform-http:/configured", steps: [setBody: {simple: "${header.mark}"}]}}`).start("--dev")
	s.write(s.dir, "shared.yaml", fmt.Sprintf(shared, "t2", "m1"))
	s.await(`"change":"replaced templated"`)
	s.write(s.dir, "shared.yaml", fmt.Sprintf(shared, "t2", "m2"))
	s.await(`"change":"replaced configured"`)
	s.write(s.dir, "text.txt", "f22")
	s.await(`"change":"replaced file"`)
	s.write(s.dir, "application.properties", "word=w2\nunused=1")
	s.await(`"change":"replaced property, file"`) // a file that a route names may have placeholders
	s.write(s.dir, "more.yaml", saying("more", "n1"))
	s.await(`"change":"added more"`)
	s.answers("/plain", "p1", "/property", "w2", "/file", "f22", "/templated", "t2", "/configured", "m2", "/more", "n1")
	testenv.Check(t, os.Remove(filepath.Join(s.dir, "more.yaml")))
	if s.await(`"change":"removed more"`); strings.Count(s.log.String(), `"running"`) != 1 {
		t.Errorf("the engine has started again:\n%s", s.log)
	}
}

func TestAFileIsDeployedWithTheInstancesDefinitionsAndInAnyForm(t *testing.T) {
	s := newSite(t, runner.Runner{}, t.TempDir(), "shared.yaml", `
- routeTemplate: {id: suffix, parameters: [name: with], from: {uri: "kamelet:source", steps: [setBody: {simple: "${body}{{with}}"}]}}
- route: {id: a, from: {uri: "platform-http:/a", steps: [setBody: {constant: a}, to: "kamelet:suffix?with=1"]}}
- from: {uri: "platform-http:/b", steps: [setBody: {constant: b}, to: "kamelet:suffix?with=1"]}`).start()
	s.ctl(0, "replaced /b\n", "deploy", s.draft("new.xml", "\ufeff"+`<routes><route><from uri="platform-http:/b"/>`+"\r\n"+`<setBody><constant>B</constant></setBody><to uri="kamelet:suffix?with=2"/></route></routes>`))
	s.answers("/a", "a1", "/b", "B2")
	s.stop()
	s.start().answers("/a", "a1", "/b", "B2")
	s.ctl(0, "replaced /b\n", "rollback")
	s.answers("/a", "a1", "/b", "b1")
}

func TestADiffMasksSecretsAndStillShowsThatTheyHaveChanged(t *testing.T) {
	const routes = "- from:\n    uri: platform-http:/a?authBearerToken=%s\n    steps:\n      - setBody: {constant: %s}\n"
	s := newSite(t, runner.Runner{}, t.TempDir(), "shop.yaml", fmt.Sprintf(routes, "hunter2", "one")).start()
	file := s.draft("shop.yaml", fmt.Sprintf(routes, "hunter3", "two"))
	const want = `(?s)-    uri: \S+Token=\*\*\*\n\+    uri: \S+Token=\*\*\*\n.*-      - setBody: \{constant: one\}\n\+      - setBody: \{constant: two\}\n$`
	shown := s.ctl(0, want, "diff", file) + s.ctl(0, "", "shadow", file) + s.ctl(0, "", "shadow", "--format", "json") + s.ctl(0, "", "deploy", file)
	shown += s.ctl(0, want, "diff") + s.ctl(0, want, "diff", "1", "2") + s.ctl(0, "", "versions", "--format", "json") + s.ctl(0, "", "audit")
	if s.ctl(0, "no difference", "diff", file); strings.Contains(shown+s.log.String(), "hunter") {
		t.Errorf("a secret is shown:\n%s%s", shown, s.log)
	}
}

// The sample is never made again. Its digests are those of the routes below, as they are written here.
func TestDeployedVersionsOfFormat1OpenWhole(t *testing.T) {
	s := newSite(t, runner.Runner{}, t.TempDir(), "shop.yaml", saying("a", "a1", "b", "b1"))
	store, addition := testenv.Must(sqlite.Open(t.Context(), s.state)), state.Addition{List: state.List{Kind: "deploy", Name: "versions"}}
	for line := range strings.Lines(string(testenv.Must(os.ReadFile("testdata/versions-v1.jsonl")))) {
		addition.Entries = append(addition.Entries, state.Entry{Count: 1, Data: []byte(line)})
	}
	testenv.Check(t, store.Write(t.Context(), state.Batch{Append: []state.Addition{addition}}))
	testenv.Check(t, store.Close())
	s.start().answers("/a", "a1", "/b", absent, "/c", "c2")
	s.ctl(0, `2 +2026-12-31\S+ +ana +deploy +shop.yaml +a, c, b \(removed\) +c +a sample\n3 .* rollback +shop.yaml +a +a +back to version 1`, "versions")
	s.ctl(0, "added b; removed c", "rollback", "--to", "1")
}

// BenchmarkDeploy reports what sakia ctl deploy costs for one route among 1,000, as a multiple of that among 100.
func BenchmarkDeploy(b *testing.B) {
	const route = "- route: {id: r%d, from: {uri: 'seda:r%[1]d', steps: [setBody: {constant: '%d'}, wireTap: 'log:copies%[1]d', to: 'log:out%[1]d']}}\n"
	var sites []*site
	for _, size := range []int{100, 1000} {
		var files []string
		for i := range size {
			files = append(files, fmt.Sprintf("r%d.yaml", i), fmt.Sprintf(route, i, -1))
		}
		sites = append(sites, newSite(b, runner.Runner{}, b.TempDir(), files...).start())
	}
	var took [2]time.Duration
	for n := 0; b.Loop(); n++ {
		for i, s := range sites {
			file, began := s.draft(fmt.Sprintf("r%d.yaml", n%100), fmt.Sprintf(route, n%100, n)), time.Now()
			s.ctl(0, "replaced", "deploy", file)
			took[i] += time.Since(began)
		}
	}
	b.ReportMetric(float64(took[0].Microseconds())/float64(b.N), "µs/among-100")
	b.ReportMetric(float64(took[1].Microseconds())/float64(b.N), "µs/among-1000")
	b.ReportMetric(float64(took[1])/float64(took[0]), "ratio")
}
