package runner_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sakia-go/sakia/cmd/runner"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
)

// serving returns the route in, which takes requests at /in through some steps.
func serving(steps string) string {
	return "- route: {id: in, from: {uri: 'platform-http:/in', steps: [" + steps + "]}}\n"
}

// report waits until the shadow has accounted for so many messages, and wants its report to match.
func (s *site) report(messages int, want string) string {
	s.t.Helper()
	testenv.Eventually(s.t, "the shadow", func() bool {
		var n [4]int
		_, counts, _ := strings.Cut(s.ctl(0, "", "shadow"), "running\n")
		_, _ = fmt.Sscanf(counts, "%d the same, %d different, %d not compared, %d skipped", &n[0], &n[1], &n[2], &n[3])
		return n[0]+n[1]+n[2]+n[3] >= messages
	})
	return s.ctl(0, want, "shadow")
}

func TestAShadowGroupsDifferencesByFieldDestinationAndError(t *testing.T) {
	const hl7 = "MSH|^~\\&|LIS|LAB|EMR|WARD|20260407143215||ORU^R01|1|P|2.5.1\rPID|1||MRN-4417||Okafor^Ngozi\rOBX|1|NM|2823-3||6.8|mmol/L\r"
	const order = `{"patient":{"name":"Ngozi Okafor"},"items":[{"n":1},{"n":2}]}`
	const gathering = `aggregate: {correlationExpression: {constant: k}, completionSize: 1, aggregationStrategy: "#class:org.apache.camel.processor.aggregate.UseLatestAggregationStrategy", `
	for _, tt := range []struct{ name, live, candidate, body, want string }{
		{"the same", `to: "log:a"`, `removeHeader: x, to: "log:a"`, order, "1 the same, 0 different"},
		{"JSON", `to: "log:a"`, `setBody: {jq: '.items[].n += 1'}, to: "log:a"`, order, `to log:a +field +body.items\[\].n +1 +2\n`},
		{"a name", `to: "log:a"`, `setBody: {jq: '.patient.name |= ascii_upcase'}, to: "log:a"`, order, `field +body.patient.name +\(redacted\) +\(redacted\)`},
		{"a member that is named after a person", `setBody: {jq: .}`, `setBody: {jq: '.[.patient.name] = 1 | .[.patient.name[6:]] = 2'}`, order, `the result +field +body.\* `},
		{"the layout", `to: "log:a"`, `setBody: {constant: '{ "n": 1 }'}, to: "log:a"`, `{"n":1}`, `body \(layout\)`},
		{"HL7", `to: "log:a"`, `setBody: {simple: "${body.replace('6.8','7')}"}, to: "log:a"`, hl7, `field +OBX-5 +6.8 +7\n`},
		{"XML", `setBody: {constant: '<a><b unit="g">1</b></a>'}`, `setBody: {constant: '<a><b unit="kg">1</b></a>'}`, "", `the result +field +/a/b/@unit +g +kg`},
		{"a header", `to: "log:a"`, `setHeader: {name: n, constant: 1}, to: "log:a"`, order, `header n +\(absent\) +1`},
		{"an option", `to: "log:a"`, `to: "log:a?level=DEBUG"`, order, `option level +- +-`},
		{"a destination", `to: "log:a"`, `to: "log:b"`, order, `(?s)to log:a +destination +only the live version sends it.*to log:b +destination +only the shadow sends it`},
		{"a computed destination", `toD: "log:${body[patient][name]}"`, `setBody: {jq: '.patient.name = "X"'}, toD: "log:${body[patient][name]}"`, order, "the two send it to different places"},
		{"an error", `to: "log:a"`, `validate: {expr: "false"}, to: "log:a"`, order, `\n1 +1 +in +validate +error +only the shadow fails here +- +-\n$`},
		{"a tap's redaction", `wireTap: {uri: "log:a", redact: phi}`, `wireTap: {uri: "log:a"}`, order, `to log:a +field +body.patient`},
		{"parts in parallel", `split: {jq: .items, parallelProcessing: true, steps: [to: "log:a"]}`, `split: {jq: '.items | reverse', steps: [to: "log:a"]}`, order, "1 the same"},
		{"a route that is split in two", `setHeader: {name: n, constant: 1}, to: "log:a"`, `to: "direct:new", to: "log:a"]}}` + "\n" + `- route: {from: {uri: "direct:new", steps: [setHeader: {name: n, constant: 1}`, order, "1 the same"},
		{"the steps after an aggregate", gathering + `steps: [to: "log:a"]}`,
			gathering + `steps: [to: "log:b"]}`, order, "1 the same"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newSite(t, runner.Runner{}, t.TempDir(), "in.yaml", serving(tt.live)).start()
			s.ctl(0, "shadowing in", "shadow", s.draft("in.yaml", serving(tt.candidate)))
			s.post("/in", tt.body)
			if report := s.report(1, tt.want) + s.ctl(0, "", "shadow", "--format", "json"); regexp.MustCompile(`(?i)okafor|ngozi|MRN-4417`).MatchString(report) {
				t.Errorf("the report names a patient:\n%s", report)
			}
			if strings.Contains(tt.live, "aggregate") {
				testenv.Eventually(t, "the group's result", func() bool { return strings.Contains(s.ctl(0, "", "shadow"), "aggregate: 0 the same, 1 different") })
			}
		})
	}
}

func TestAShadowTouchesNothingAndGetsTheLiveReplies(t *testing.T) {
	var requests, impure, pure, expressions atomic.Int64
	prices := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body := testenv.Must(io.ReadAll(r.Body)); strings.Contains(string(body), "unknown") {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprintf(w, `{"price":%d}`, requests.Add(1))
	}))
	defer prices.Close()
	counting := func(n *atomic.Int64, header string) route.Processor {
		return route.ProcessorFunc(func(_ context.Context, ex *route.Exchange) error {
			if count := n.Add(1); header != "" {
				ex.Headers.Set(header, count)
			}
			return nil
		})
	}
	r := runner.Runner{
		Processors:  map[string]route.Processor{"number": counting(&impure, "invoice"), "other": counting(&impure, ""), "tidy": counting(&pure, "")},
		Expressions: map[string]route.Expression{"next": route.ExpressionFunc(func(context.Context, *route.Exchange) (any, error) { return expressions.Add(1), nil })},
		Pure:        []string{"tidy"},
	}
	out := t.TempDir()
	version := func(more string) string {
		return serving(fmt.Sprintf(`wireTap: {id: raw, uri: "store:raw", delivery: block}, idempotentConsumer: {expr: body.id, steps: [process: number, process: tidy,
			doTry: {steps: [to: "%s"], doCatch: [{exception: [java.lang.Exception], steps: [setBody: {constant: '{"price":0}'}]}]},
			setVariable: {name: "global:last", expr: body.price}, %s to: "file:%s?fileName=${header.invoice}"]}`, prices.URL, more, out))
	}
	s := newSite(t, r, t.TempDir(), "in.yaml", strings.ReplaceAll(version(""), "\t", " ")).start()
	shadow := func(more string, flags ...string) string {
		return s.ctl(0, "", append([]string{"shadow", s.draft("in.yaml", strings.ReplaceAll(version(more), "\t", " "))}, flags...)...)
	}
	shadow(`filter: {expr: body.price == 2, steps: [setBody: {jq: '.price *= 10'}]},`)
	for _, id := range []string{"a", "b", "a", "unknown"} {
		s.post("/in", `{"id":"`+id+`"}`)
	}
	s.report(4, `(?s)3 the same, 1 different.*body.price +2 +20`)
	if files := testenv.Must(os.ReadDir(out)); requests.Load() != 3 || impure.Load() != 3 || pure.Load() != 6 || len(files) != 3 {
		t.Errorf("there were %d requests, %d and %d calls of Go steps, and %d files", requests.Load(), impure.Load(), pure.Load(), len(files))
	}

	// Its case has the replies, so the test needs no server.
	saved := filepath.Join(s.drafts, "case")
	s.ctl(0, "^saved", "shadow", "--save", "1", "--to", saved)
	s.ctl(2, "already contains a test case", "shadow", "--save", "1", "--to", saved)
	test := func() (status int) {
		return r.Execute(t.Context(), []string{"test", saved}, nil, io.Discard, io.Discard)
	}
	faulty := test()
	if shadow("removeHeader: x,"); faulty != 1 || test() != 0 || requests.Load() != 3 {
		t.Errorf("the case ends with %d for the faulty version and %d for a sound one", faulty, test())
	}

	for more, want := range map[string]string{
		"process: other,":                     "process other is Go code that is not marked as pure",
		"setHeader: {name: n, method: next},": "next is Go code that is not marked as pure",
	} {
		shadow(more)
		s.post("/in", `{"id":"`+more+`"}`)
		s.report(1, `1 not compared.*\nnot compared \(1\): `+want)
	}
	if impure.Load() != 5 || expressions.Load() != 0 {
		t.Errorf("the shadow has run Go code that is not pure: %d calls, and %d of the expression", impure.Load(), expressions.Load())
	}

	// On the store neither version has a reply, so each message gets only as far as the first step that needs one.
	if report := shadow("removeHeader: x,", "--store", "raw", "--since", "1h"); !strings.Contains(report, "0 the same, 0 different, 6 not compared") || requests.Load() != 5 {
		t.Errorf("after %d requests the report on the store is\n%s", requests.Load(), report)
	}
	s.ctl(2, "no store|unknown store|not found", "shadow", filepath.Join(s.drafts, "in.yaml"), "--store", "none")
}

func TestAShadowOnAStoreRunsBothVersions(t *testing.T) {
	version := func(factor int) string {
		return serving(fmt.Sprintf(`wireTap: {id: raw, uri: "store:raw", delivery: block}, setBody: {jq: ".n *= %d"}, to: "log:out"`, factor))
	}
	s := newSite(t, runner.Runner{}, t.TempDir(), "in.yaml", version(1)).start()
	for n := range 4 {
		s.post("/in", fmt.Sprintf(`{"n":%d}`, n))
	}
	file := s.draft("in.yaml", version(2))
	s.ctl(0, `(?s)read the whole range\n1 the same, 3 different.*to log:out +field +body.n +1 +2`, "shadow", file, "--store", "raw")
	s.ctl(0, "0 the same, 0 different", "shadow", file, "--store", "raw", "--until", "2020-01-01")
	s.ctl(0, "replaced in", "deploy", s.draft("in.yaml", version(3)))
	s.ctl(1, "the live routes have changed since", "promote")
}

func TestAShadowThatHangsHoldsNoMessageUp(t *testing.T) {
	entered := make(chan struct{}, 1)
	r := runner.Runner{Pure: []string{"hang"}, Processors: map[string]route.Processor{"hang": route.ProcessorFunc(func(ctx context.Context, _ *route.Exchange) error {
		select {
		case entered <- struct{}{}:
		default:
		}
		<-ctx.Done()
		return ctx.Err()
	})}}
	const routes = `
- route: {id: in, from: {uri: "platform-http:/in", steps: [loop: {constant: 12000, steps: [to: "direct:work"]}, setBody: {constant: done}]}}
- route: {id: work, from: {uri: "direct:work", steps: [%s]}}`
	s := newSite(t, r, t.TempDir(), "in.yaml", fmt.Sprintf(routes, "removeHeader: x")).start()
	s.ctl(0, "shadowing work;", "shadow", s.draft("in.yaml", fmt.Sprintf(routes, "process: hang")))
	s.answers("/in", "done")
	<-entered
	s.ctl(0, `ana has stopped it\n0 the same, 0 different, (0 not compared, 12000|1 not compared, 11999) skipped`, "shadow", "--stop")
}
