package edi_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sakia-go/sakia/internal/edi"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/testenv"
)

var (
	noon        = time.Date(2026, 4, 8, 12, 0, 0, 0, time.UTC)
	sampleNames = strings.Fields("result.hl7 batch.hl7 invoices.edi groups.edi enrolments.x12 payment.x12")
)

func sample(name string) string { return string(testenv.Must(os.ReadFile("testdata/" + name))) }

func parse(text string) *edi.Message { return testenv.Must(edi.Parse(text)) }

func path(text string) edi.Path { return testenv.Must(edi.ParsePath(text)) }

func get(m *edi.Message, p string) string { return strings.Join(testenv.Must(m.Get(path(p))), ",") }

// value reads text that looks like JSON as a structure.
func value(text string) edi.Value {
	if jsondoc.IsContainer(text) {
		return edi.Value{Structure: new(testenv.Must(jsondoc.Parse(text, 10)))}
	}
	return edi.Value{Text: text}
}

func TestPathsGiveTheirValues(t *testing.T) {
	for name, paths := range map[string]map[string]string{
		"result.hl7": {
			"MSH-1": "|", "MSH-2": `^~\&`, "/MSH-9-2": "R01", "/.PID-3(1)-1": "X-99", "PID-3-4-2": "1.2.3", "PID.3.4": "NORTH", "PID-3(last)-5": "SS", "PID-3(*)-5": "MR,SS",
			"PID-5": "Test&Sample", "PID-30": "", "PID-3(7)": "", "PD1-1": "", "ZPI-2(1)-2-2": "d", "OBX(last)-6": "10^9/L", "OBX(*)-8": "N,HH,,", "PV1": "PV1|1|I|W2^14",
			"OBX(1)/NTE-3": "Repeat | confirm\nCalled \\ ward", "OBX(0)/NTE-3": "", "OBR(1)/OBX-5": "7.2", "OBR(0)/OBX(*)-5": "139,6.8", "OBR(0)/.OBX(*)-5": "139,6.8,5",
			"/PATIENT_RESULT/ORDER_OBSERVATION(1)/OBSERVATION/OBX-3-2": "WBC", "/.ORDER_OBSERVATION/NTE(*)-3": "On the order", "/.SPECIMEN/OBX-5": "5",
			"/.PATIENT/VISIT/PV1-3-2": "14", "/.ORDER_OBSERVATION/OBSERVATION(2)/OBX-5": "", "/.ORDER_OBSERVATION(1)/ORC-2": "",
		},
		"batch.hl7":      {"PID-5": "O'Sample", "OBX-6": "10$9/L", "MSH(1)/PID-3": "35", "PID-3(1)": "34", "BHS-11": "B7"},
		"invoices.edi":   {"FTX-4": "2 * 3: d'accord? +1", "NAD[SU]/RFF[VA]-1-2": "FR83404833048", "NAD[BY]/RFF[VA]-1-2": "", "MOA[77](*)-1-2": "649.90,12000", "UNH(1)/BGM-2": "F-119"},
		"groups.edi":     {"BGM-2": "A|B", "UNH-2-3": "01B"},
		"enrolments.x12": {"ISA-16": ":", "ISA-11": "^", "INS-06-2": "0", "N1[IN]-2": "PAYER INC", "ST(1)/NM1[IL]-3": "EXAMPLE"},
		"payment.x12":    {"TRN-2": "64990", "ISA-11": "U"},
	} {
		for p, want := range paths {
			if got := get(parse(sample(name)), p); got != want {
				t.Errorf("%s: %s = %q, want %q", name, p, got, want)
			}
		}
	}
}

func TestMessagesAreReadAsPeopleSendThem(t *testing.T) {
	isa, _, _ := strings.Cut(sample("enrolments.x12"), "\n")
	for _, c := range []struct{ name, text, path, want string }{
		{"a frame", "\vMSH|^~\\&|A\rPID|1\x1c\r", "PID-1", "1"},
		{"a line feed in a report", "MSH|^~\\&|A\rOBX|1|TX|||one\ntwo|u\nNTE|1\r", "OBX-5", "one\ntwo"},
		{"a Windows path", "MSH|^~\\&|A\rOBX|C:\\temp\\a\\T\\b", "OBX-1", `C:\temp\a&b`},
		{"formatting", "MSH|^~\\&|A\rOBX|\\H\\T\\N\\", "OBX-1", `\H\T\N\`},
		{"the truncation character", "MSH|^~\\&#|A\rOBX|a\\P\\", "OBX-1", "a#"},
		{"two encoding characters", "MSH|^~|A\rOBX|a&b\\F\\", "OBX-1", `a&b\F\`},
		{"a line feed in a note", "UNH+1+X'\nBGM+1'\nFTX+one\ntwo'\n", "FTX-1", "one\ntwo"},
		{"no UNA", "UNH+1+X'FTX+a*b?:c'UNT+3+1'", "FTX-1", "a*b:c"},
		{"repeats from version 4 on", "UNB+UNOW:4+S'FTX+a*b'", "FTX-1(1)", "b"},
		{"no repeats before it", "UNA:+.?*'UNB+UNOC:3+S'FTX+a*b'", "FTX-1", "a*b"},
		{"a package", "UNB+UNOW:4+S'UNO+P+1+1+5'a'b+cUNP+5+P'", "UNP-2", "P"},
		{"binary data", isa + "BIN*5*a~*:b~SE*1~", "BIN-2", "a~*:b"},
		{"no ISA", "ST*810*0001~BIG*20260407*F-1~", "BIG-2", "F-1"},
	} {
		if m, err := edi.Parse(c.text); err != nil || get(m, c.path) != c.want {
			t.Errorf("%s: %v; want %q", c.name, err, c.want)
		}
	}
}

func TestEDIMayBeWrappedAtAnyWidth(t *testing.T) {
	for _, name := range []string{"invoices.edi", "enrolments.x12"} {
		flat := strings.ReplaceAll(sample(name), "\n", "")
		for width := 20; width <= 110; width++ {
			wrapped := regexp.MustCompile(strings.Repeat(".", width)).ReplaceAllString(flat, "$0\r\n")
			if m, err := edi.Parse(wrapped); err != nil || m.JSON() != parse(flat).JSON() {
				t.Errorf("%s at %d: %v", name, width, err)
			}
		}
	}
}

func TestMistakesInAPathAreNamed(t *testing.T) {
	for p, want := range map[string]string{
		"": "write a path", "PID-0": "count from 1", "pid-5": "write a path", "PID-5-1-1-1": "write a path", "PID/": "write a path", "/OBSERVATON/OBX-5": `did you mean "OBSERVATION"`,
	} {
		if _, err := edi.ParsePath(p); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", p, err, want)
		}
	}
}

func TestAGroupThatIsNotKnownIsNoEmptyOne(t *testing.T) {
	if _, err := parse(sample("batch.hl7")).Get(path("MSH(1)/.OBSERVATION/OBX-5")); err == nil || !strings.Contains(err.Error(), "no group OBSERVATION is known") {
		t.Errorf("in ADT: %v", err)
	}
}

func TestEditsChangeOnlyWhatTheyName(t *testing.T) {
	type edit = func(*edi.Message) (*edi.Message, error)
	set := func(p, v string) edit {
		return func(m *edi.Message) (*edi.Message, error) { return m.Set(path(p), value(v)) }
	}
	repeat := func(p, v string) edit {
		return func(m *edi.Message) (*edi.Message, error) { return m.AddRepeat(path(p), value(v)) }
	}
	add := func(name string, after *edi.Path, v string) edit {
		return func(m *edi.Message) (*edi.Message, error) { return m.AddSegment(path(name), after, value(v)) }
	}
	remove := func(p string) edit { return func(m *edi.Message) (*edi.Message, error) { return m.Remove(path(p)) } }
	for _, c := range []struct {
		sample string
		edit   edit
		want   []string // pairs of old and new text, or a part of the error
	}{
		{"result.hl7", set("PID-5", "A|B\n"), []string{`Test\T\Sample`, `A\F\B\.br\`}},
		{"result.hl7", set("PV1-5(1)-2-2", "x"), []string{"W2^14", "W2^14||~^&x"}},
		{"result.hl7", set("PV1-9", ""), nil},
		{"result.hl7", set("PID-3(1)", `{"c1":"7","c4s2":"o"}`), []string{"X-99^^^STATE^SS", "7^^^&o"}},
		{"result.hl7", set("ZPI-2", `["x",{"c2":1}]`), []string{"a~b^c&d", "x~^1"}},
		{"result.hl7", set("OBX(*)-2", "ST"), []string{"|NM|", "|ST|"}},
		{"result.hl7", repeat("PID-3-2", "n"), []string{"STATE^SS", "STATE^SS~^n"}},
		{"result.hl7", add("NTE", new(path("OBX(0)")), `{"f1":1,"f3":"a^b"}`), []string{"|N|||F\r", "|N|||F\rNTE|1||a\\S\\b\r"}},
		{"result.hl7", remove("PID-3(0)"), []string{"4417^^^NORTH&1.2.3&ISO^MR~", ""}},
		{"result.hl7", remove("PID-3(*)-4"), []string{"NORTH&1.2.3&ISO", "", "STATE", ""}},
		{"result.hl7", remove("ZPI-2"), []string{"a~b^c&d", ""}},
		{"result.hl7", remove("ZPI(*)"), []string{"ZPI|1|a~b^c&d\r", ""}},
		{"result.hl7", remove("PD1"), nil},
		{"batch.hl7", add("ZZZ", nil, ""), []string{"9/L\r\n", "9/L\r\nZZZ\r\n", "##35\r\n", "##35\r\nZZZ\r\n"}},
		{"invoices.edi", set("BGM-2", "a'b?"), []string{"F-118", "a?'b??"}},
		{"invoices.edi", remove("RFF(*)"), []string{"RFF+VA:FR83404833048'\n", "", "RFF+VA:NOT-THE-BUYERS'\n", "", "UNT+11", "UNT+9"}},
		{"enrolments.x12", add("DTP", new(path("REF(1)")), `{"f1":"356"}`), []string{"M2~\n", "M2~\nDTP*356~\n", "SE*8*0002", "SE*9*0002"}},
		{"enrolments.x12", set("ISA-6", "US"), []string{"SPONSOR        ", "US             "}},
		{"result.hl7", set("PD1-1", "x"), []string{"no such segment"}},
		{"result.hl7", set("MSH-2", "x"), []string{"holds the separators"}},
		{"result.hl7", remove("MSH"), []string{"cannot be added or removed"}},
		{"result.hl7", set("PID-5", `{"family":"x"}`), []string{"c1, c2"}},
		{"invoices.edi", set("BGM-2(1)", "x"), []string{"no separator"}},
		{"invoices.edi", add("FTX", new(path("UNT")), ""), []string{"within a message"}},
		{"enrolments.x12", set("NM1-3", "a*b"), []string{"no way to escape"}},
		{"enrolments.x12", set("ISA-6", "a name that is too long"), []string{"holds 15 characters"}},
	} {
		got, err := c.edit(parse(sample(c.sample)))
		if len(c.want) == 1 {
			if err == nil || !strings.Contains(err.Error(), c.want[0]) {
				t.Errorf("%v, want %q", err, c.want[0])
			}
		} else if want := strings.NewReplacer(c.want...).Replace(sample(c.sample)); err != nil {
			t.Errorf("%q: %v", c.want, err)
		} else if got.Text != want {
			t.Errorf("\n got %q\nwant %q", got.Text, want)
		}
	}
}

func TestKeepLeavesTheNamedFieldsInTheirPlaces(t *testing.T) {
	for _, c := range []struct{ text, paths, want string }{
		{"MSH|^~\\&|A|||||secret|ORU\rPID|1|a^b|1^^^H~2^^^H||N^M\rNTE|1\rOBX|1|NM|c^d||7\r", "PID-3-1 OBX-5 OBX-3-2", "MSH|^~\\&|A||||||ORU\rPID|||1^^^~2\rOBX|||^d||7\r"},
		{"UNH+1+X'FTX+a?+b+c'MOA+77:5:EUR'MOA+79:4'UNT+5+1'", "MOA[77]-1-2 FTX-2", "UNH+1+X'FTX++c'MOA+77:5'UNT+4+1'"},
		{"UNB+UNOW:4+S'UNO+P+1+1+3'pdfUNP+3+P'UNZ+0+1'", "BGM-2", "UNB+UNOW:4+S'UNZ+0+1'"},
	} {
		var paths []edi.Path
		for p := range strings.FieldsSeq(c.paths) {
			paths = append(paths, path(p))
		}
		if got, err := parse(c.text).Keep(paths); err != nil || got.Text != c.want {
			t.Errorf("%v\n got %q\nwant %q", err, got.Text, c.want)
		}
	}
}

func TestTheStructureIsWrittenBackWithTheSameValues(t *testing.T) {
	for _, name := range sampleNames {
		m := parse(sample(name))
		if text, err := edi.FromJSON(m.Format, *value(m.JSON()).Structure); err != nil || parse(text).JSON() != m.JSON() {
			t.Errorf("%s: %v: %q", name, err, text)
		}
	}
	if text, err := edi.FromJSON(edi.HL7, *value(`[{"MSH":{"f9":{"c1":"ADT","c2":"A01"}}},{"PID":{"f3":[1,2]}}]`).Structure); text != "MSH|^~\\&|||||||ADT^A01\rPID|||1~2\r" {
		t.Errorf("a list gives %q, %v", text, err)
	}
	if _, err := edi.FromJSON(edi.HL7, *value(`{"MSH":{},"OBX":{},"PID":{}}`).Structure); err == nil {
		t.Error("segments in no known order are written")
	}
}
