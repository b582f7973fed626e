package yaml_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/sakia-go/sakia/dsl/yaml"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

func message(name string) string {
	return string(testenv.Must(os.ReadFile(testenv.Root("internal/edi/testdata", name))))
}

// routeOf starts a route from direct:in with steps that are written on one line.
func routeOf(t *testing.T, steps string, before ...string) *routetest.Harness {
	t.Helper()
	return start(t, yaml.Config{}, files{"routes.yaml": strings.Join(before, "") + "- from: {uri: 'direct:in', steps: [" + steps + "]}"})
}

func TestEveryLanguageReadsTheSameFields(t *testing.T) {
	for expression, want := range map[string]string{
		`hl7terser: /.PID-3(1)-1`: "X-99", `field: "OBX(*)-8"`: `["N","HH",null,null]`, `hl7terser: {expression: "OBX-5", resultType: Integer}`: "139", `hl7terser: PID-30`: "",
		`expr: 'field("PID-5") + field("OBX(" + string(1) + ")-8")'`: "Test&SampleHH", `expr: 'field("OBX(1)-5") > 5 && "HH" in field("OBX(*)-8")'`: "true",
		`expr: 'map(filter(body.OBX, .f8[0].c1 == "HH"), .f3[0].c2)'`: `["Potassium"]`, `expr: 'let field = 1; field + len(split(body, "\r"))'`: "17",
		`jq: '[.PID[0].f3[] | select(.c5 == "MR") | .c1, .c4s2] + field("OBR(*)-2")'`: `["4417","1.2.3","A1","A2"]`,
		`jsonpath: "$.OBX[3].f6[0].c1"`:                                               "10^9/L", `simple: "${field(MSH-9-2)}!"`: "R01!",
	} {
		if got := routeOf(t, "setBody: {"+expression+"}").Send("direct:in", message("result.hl7")).Text(); got != want {
			t.Errorf("%s gives %s, want %s", expression, got, want)
		}
	}
}

func TestAnEditKeepsTheCharsetAndEveryOtherByte(t *testing.T) {
	h := routeOf(t, `{unmarshal: {hl7: {}}}, {edit: {changes: [{set: PID-5-2, simple: "${field(PID-5)}é${header.CamelHL7MessageType}"}, {remove: ZPI}]}}, {marshal: {hl7: {}}}`)
	same := func(text string) (string, error) { return text, nil }
	for charset, encode := range map[string]func(string) (string, error){
		"": same, "8859/1": charmap.ISO8859_1.NewEncoder().String, "8859/2": charmap.ISO8859_2.NewEncoder().String,
		"UNICODE UTF-8": unicode.UTF8BOM.NewEncoder().String, "UNICODE UTF-16": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String,
	} {
		header := "MSH|^~\\&|||||||ADT^A01|1|P|2.5||||||" + charset + "\r\n"
		if got, want := h.Send("direct:in", testenv.Must(encode(header+"PID|||||Szabó|\r\nZPI|1\r\n"))).Text(), testenv.Must(encode(header+"PID|||||Szabó^SzabóéADT|\r\n")); got != want {
			t.Errorf("%q:\n got %q\nwant %q", charset, got, want)
		}
	}
}

func TestASplitFailsABrokenMessageAloneAndABrokenEnvelopeWhole(t *testing.T) {
	h := routeOf(t, `split: {messages: {}, steps: [{setBody: {simple: "${header.edi_sender} ${header.edi_message} ${field(BGM-2)}"}}, {to: "mock:out"}]}`,
		"- errorHandler: {deadLetterChannel: {deadLetterUri: 'mock:dead'}}\n")
	h.Send("direct:in", strings.Replace(message("invoices.edi"), "UNT+11", "UNT+10", 1))
	h.Send("direct:in", strings.Replace(message("invoices.edi"), "UNZ+2", "UNZ+3", 1))
	h.Mock("mock:out").ExpectBodies("4000001000005 2 F-119")
	for i, letter := range h.Mock("mock:dead").Await(2) {
		if want := []string{"UNT-1 counts 10", "UNZ-1 counts 3"}[i]; !strings.Contains(letter.Failure().Error(), want) || strings.Count(letter.Text(), "UNH") != i+1 {
			t.Errorf("%v: %s", letter.Failure(), letter.Text())
		}
	}
}

func TestPartsGoIntoANewEnvelope(t *testing.T) {
	h := routeOf(t, `{setBody: {messages: {}}}, {marshal: {x12: {sender: US, receiver: "${header.to}:01", controlNumber: 12}}}, {unmarshal: {x12: {}}}, {setBody: {jq: '[field("ISA-7"), field("GS-3"), field("GE-1"), field("IEA-2")]'}}`)
	if got := h.Send("direct:in", message("enrolments.x12"), route.Header{Name: "to", Value: "THEM"}).Text(); got != `["01","THEM","2","000000012"]` {
		t.Errorf("got %s", got)
	}
}

func TestOnlyAMessagesOwnFailureRejectsIt(t *testing.T) {
	h := routeOf(t, `acknowledge: {steps: [{setProperty: {name: CamelEdiErrorCode, constant: 12}}, {validate: {expr: 'field("MOA[77]-1-2") < 1000'}}, {to: "mock:out"}]}`)
	h.Mock("mock:out").Answer(routetest.FailFirst(1))
	ex := route.NewExchange([]byte(message("invoices.edi")))
	if err := h.Engine.Send(t.Context(), "direct:in", ex); err == nil || strings.Contains(ex.Text(), "CONTRL") {
		t.Errorf("while the destination is down: %v, %s", err, ex.Text())
	}
	if got := h.Send("direct:in", message("invoices.edi")).Text(); !strings.Contains(got, "UN+7'\nUCM+2+INVOIC:D:96A:UN+4+12'") {
		t.Errorf("got %s", got)
	}
	if got := h.Send("direct:in", strings.Replace(message("invoices.edi"), "UNZ+2", "UNZ+3", 1)).Text(); !strings.Contains(got, "+4+29'") || len(h.Mock("mock:out").Await(1)) > 2 {
		t.Errorf("a rejected interchange is routed, or answered with %s", got)
	}
}

func TestMistakesInPathsAndEnvelopesAreFoundAtLoad(t *testing.T) {
	for step, want := range map[string]string{
		`setBody: {hl7terser: PID5}`: "write a path", `setBody: {expr: 'field("pid-5")'}`: "write a path", `edit: {changes: [{set: PID-5}]}`: "an expression for its value",
		`edit: {changes: [{set: PID-5, remove: PID-6}]}`: "one of set, add and remove", `edit: {changes: [{add: PID-3, after: PID, constant: 1}]}`: "after names",
		`marshal: {edifact: {sender: US}}`: "needs a sender and a receiver", `split: {messages: UNH, steps: [stop]}`: "takes no expression",
	} {
		project, err := load(t, yaml.Config{}, files{"routes.yaml": "- from: {uri: 'direct:in', steps: [" + step + "]}"})
		if err == nil {
			err = routetest.New(t).Engine.Add(project.Routes...)
		}
		if !strings.Contains(fmt.Sprint(err), want) || !strings.Contains(fmt.Sprint(err), "routes.yaml:1:") {
			t.Errorf("%s: %v, want %q", step, err, want)
		}
	}
}
