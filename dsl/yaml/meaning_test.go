package yaml_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/dsl/yaml"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
)

// through returns an exchange after the steps, which are a YAML list on one line.
func through(t *testing.T, steps, body string, headers ...route.Header) *route.Exchange {
	t.Helper()
	return start(t, yaml.Config{}, files{"r.yaml": "- from: {uri: 'direct:in', steps: [" + steps + "]}"}).Send("direct:in", body, headers...)
}

func TestEveryStepReadsTextByItsDeclaredCharset(t *testing.T) {
	const (
		hl7 = "MSH|^~\\&|||||||ADT^A01|1|P|2.5||||||8859/2\rPID|\xa3\xf3d\xbc"
		xml = "<?xml version='1.0' encoding='ISO-8859-2'?><a><b>\xa3\xf3d\xbc</b></a>"
	)
	for _, tt := range []struct{ steps, body, want string }{
		{`{filter: {simple: "${body} contains 'Łódź'", steps: [{setHeader: {name: a, constant: b}}]}}`, hl7, hl7},
		{`{setHeader: {name: kept, simple: "${body}"}}, {setBody: {constant: x}}, {setBody: {header: kept}}`, hl7, hl7},
		{`{setBody: {simple: "${body}|ż"}}`, hl7, hl7 + "|\xbf"},
		{`{setBody: {expr: "{city: split(body, 'PID|')[1]}"}}`, hl7, `{"city":"Łódź"}`},
		{`{setBody: {xpath: {expression: /a/b, resultType: String}}}`, xml, "Łódź"},
		{`{unmarshal: {jacksonXml: {}}}, {marshal: {json: {}}}`, xml, `{"b":"Łódź"}`},
		{`{setBody: {jq: .city}}`, "{\"city\":\"\xa3\xf3d\xbc\"}", "Łódź"},
		{`{setBody: {jsonpath: $.city}}`, "{\"city\":\"\xa3\xf3d\xbc\"}", "Łódź"},
		{`{setBody: {expr: "body[0]"}}`, "\xff\xfe[\x00\"\x00\xe9\x00\"\x00]\x00", "é"},
		{`{unmarshal: {json: {}}}`, "\xfe\xff\x00[\x00\"\x00\xe9\x00\"\x00]", `["é"]`},
		{`{unmarshal: {csv: {useMaps: true}}}`, "city\n\xa3\xf3d\xbc", `[{"city":"Łódź"}]`},
		{`{split: {tokenize: ";", aggregationStrategy: "#class:org.apache.camel.processor.aggregate.GroupedBodyAggregationStrategy", steps: [{log: x}]}}`, "\xa3;\xbc", `["Ł","ź"]`},
	} {
		var headers []route.Header
		if tt.body != hl7 && tt.body != xml {
			headers = append(headers, route.Header{Name: "content-type", Value: `text/plain; Charset="latin2"`})
		}
		if got := through(t, tt.steps, tt.body, headers...).Text(); got != tt.want {
			t.Errorf("%s gives %q, want %q", tt.steps, got, tt.want)
		}
	}
}

func TestAClaimCheckRestoresWhatItsFilterNames(t *testing.T) {
	for filter, want := range map[string]string{
		"*": "old old old new", "body": "old new new new", "headers": "new old old new", "header:a": "new old new new", "body,header:b*": "old new old new",
		"-body": "new old old new", "-header:a": "old new old new", "--header:c": "old old old ", "body,--headers": "old   ",
	} {
		for _, operations := range [][2]string{{"Push", "Pop"}, {"Set, key: k", "Get, key: k"}, {"Set, key: k", "GetAndRemove, key: k"}} {
			ex := through(t, fmt.Sprintf(`{claimCheck: {operation: %s}}, {setBody: {constant: new}},
  {setHeaders: {headers: [{name: a, constant: new}, {name: b, constant: new}, {name: c, constant: new}]}},
  {claimCheck: {operation: %s, filter: "%s"}}, {setBody: {simple: "${body} ${header.a} ${header.b} ${header.c}"}}`, operations[0], operations[1], filter),
				"old", route.Header{Name: "a", Value: "old"}, route.Header{Name: "b", Value: "old"})
			if ex.Text() != want {
				t.Errorf("%s with the filter %s gives %q, want %q", operations[1], filter, ex.Text(), want)
			}
		}
	}
}

func TestSedaAnswersACallerThatExpectsAReply(t *testing.T) {
	h := start(t, yaml.Config{}, files{"r.yaml": `
- from: {uri: "direct:in", steps: [{to: "seda:q"}]}
- from: {uri: "direct:enriched", steps: [{enrich: {constant: "direct:in"}}]}
- from: {uri: "direct:asks", steps: [{setExchangePattern: InOut}, {to: "direct:in"}]}
- from: {uri: "direct:never", steps: [{setExchangePattern: InOut}, {to: "seda:q?waitForTaskToComplete=Never"}]}
- from: {uri: "direct:late", steps: [{to: "seda:slow?waitForTaskToComplete=Always&timeout=1"}]}
- from: {uri: "seda:q", steps: [{setBody: {constant: reply}}]}
- from: {uri: "seda:slow", steps: [{delay: {constant: 300}}]}
`})
	for uri, want := range map[string]string{"direct:in": "request", "direct:enriched": "reply", "direct:asks": "reply", "direct:never": "request"} {
		if got := h.Send(uri, "request").Text(); got != want {
			t.Errorf("%s gives the %s, want the %s", uri, got, want)
		}
	}
	if err := h.Engine.Send(t.Context(), "direct:late", route.NewExchange(nil)); !strings.Contains(fmt.Sprint(err), "no result within 1ms") {
		t.Errorf("a reply that is late gives %v", err)
	}
}

func TestAnIgnoredKeyThatWouldMatterInCamelGetsAWarning(t *testing.T) {
	project, err := load(t, yaml.Config{}, files{"r.yaml": `
- from:
    uri: direct:in
    steps:
      - enrich: {constant: "mock:a", shareUnitOfWork: true, cacheSize: 5}
      - enrich: {constant: "mock:a", share-unit-of-work: "{{share:FALSE}}"}
`})
	testenv.Check(t, err)
	const want = "r.yaml:5:38: enrich: shareUnitOfWork is ignored; Sakia always acts as Camel does with false"
	if len(project.Warnings) != 1 || !strings.HasSuffix(project.Warnings[0], want) {
		t.Errorf("the warnings are %q, want %q", project.Warnings, want)
	}
}
