package edi_test

import (
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/internal/edi"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/processors/format"
	"github.com/sakia-go/sakia/route"
)

// A reading is what a peer has printed of one file: for each kind of line, the values by their paths.
type reading map[string]map[string]string

func ask(t testing.TB, args ...string) string {
	t.Helper()
	cmd, log := exec.Command(args[0], args[1:]...), &testenv.Buffer{}
	cmd.Stderr = log
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", args[0], err, log)
	} else if strings.Contains(log.String(), "ERROR") {
		t.Log(log)
	}
	return string(out)
}

func hapi(t testing.TB) []string {
	return []string{testenv.Tool(t, "java"), "-cp", testenv.Need(t, "TEST_HAPI") + "/*", "testdata/Hapi.java"}
}

// inputs returns the samples, and each message file in the folders that $TEST_EDI_FOLDERS lists.
func inputs() map[string]string {
	all := map[string]string{}
	for _, dir := range append(filepath.SplitList(os.Getenv("TEST_EDI_FOLDERS")), "testdata") {
		for _, file := range testenv.Must(filepath.Glob(dir + "/*")) {
			if data, err := os.ReadFile(file); err == nil && edi.Detect(string(data)) != "" {
				all[file] = string(data)
			}
		}
	}
	return all
}

// forPeer returns the texts that a peer can take. HAPI reads one message with carriage returns, and pydifact no package.
func forPeer(data string) (texts []string) {
	m := parse(testenv.Must(textio.Decode(data, "")))
	if m.Format != edi.HL7 {
		return []string{regexp.MustCompile(`(?s)UNO\+.*UNP\+[^']*'`).ReplaceAllString(m.Text, "")}
	}
	for u := range edi.Walk(strings.NewReader(m.Text), len(m.Text)) {
		if u.IsMessage() {
			texts = append(texts, u.Bare())
		}
	}
	return texts
}

// HAPI leaves these escapes for the application to finish.
var leftByHAPI = regexp.MustCompile(`[\\@](X[[:xdigit:]]+|\.br)[\\@]`)

func finish(escape string) string {
	if data, err := hex.DecodeString(escape[2 : len(escape)-1]); err == nil {
		return string(data)
	}
	return "\n"
}

func TestIndependentReadersAgreeOnEveryFieldAndAcceptTheAnswers(t *testing.T) {
	dir, java, python := t.TempDir(), append(hapi(t), "read"), []string{testenv.Python(t), "testdata/peers.py"}
	texts, answers, origins := map[string]string{}, map[string]string{}, map[string]string{}
	give := func(origin, text, extension string) string {
		file := filepath.Join(dir, strconv.Itoa(len(origins))+extension)
		if origins[file] = origin; edi.Detect(text) == edi.HL7 {
			java, text = append(java, file), strings.NewReplacer("\r\n", "\r", "\n", "\r").Replace(text)
		} else {
			python = append(python, file)
		}
		testenv.Check(t, os.WriteFile(file, []byte(text), 0o600))
		return file
	}
	for origin, data := range inputs() {
		kind := edi.Detect(data)
		checkRoundTrip(t, origin, data)
		for _, text := range forPeer(data) {
			texts[give(origin, text, ".txt")] = text
			for _, refused := range []string{"", map[edi.Format]string{edi.HL7: "MSH", edi.EDIFACT: "UNH", edi.X12: "ST"}[kind]} {
				want := "True"
				if kind == edi.HL7 {
					want = map[string]string{"": "AA ", "MSH": "AE "}[refused] + get(parse(text), "MSH-10")
				} else if want = map[edi.Format]string{edi.EDIFACT: "CONTRL 7", edi.X12: want}[kind]; kind == edi.EDIFACT && strings.Contains(fmt.Sprint(faults(text)), "UNZ") {
					want = "CONTRL 4"
				}
				answers[give(origin, testenv.Must(answer(text, refused, "")), ".ack")] = want
			}
		}
	}
	readings := map[string]reading{}
	for line := range strings.Lines(ask(t, java...) + ask(t, python...)) {
		columns := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if readings[columns[0]] == nil {
			readings[columns[0]] = reading{"flat": {}, "group": {}, "ack": {}, "untyped": {}}
		}
		readings[columns[0]][columns[1]][columns[2]] = leftByHAPI.ReplaceAllStringFunc(string(testenv.Must(hex.DecodeString(columns[3]))), finish)
	}
	for file, want := range answers {
		if got := readings[file]["ack"][""]; got != want {
			t.Errorf("%s: the peer reads the answer as %q, want %q", origins[file], got, want)
		}
	}
	var fields, grouped, unknown int
	for file, text := range texts {
		m, theirs := parse(text), readings[file]["flat"]
		all := values(m)
		maps.Copy(all, theirs)
		for p := range all {
			if fields++; get(m, p) != theirs[p] {
				t.Errorf("%s: %s is %q, and for the peer %q", origins[file], p, get(m, p), theirs[p])
			}
		}
		for p, want := range readings[file]["group"] {
			parsed, err := edi.ParsePath(p)
			var got []string
			if err == nil {
				got, err = m.Get(parsed)
			}
			if err != nil {
				unknown++
			} else if grouped++; strings.TrimLeft(strings.Join(got, ","), " ") != strings.TrimLeft(want, " ") { // as HAPI's types do
				t.Errorf("%s: %s is %q, and for HAPI %q", origins[file], p, got, want)
			}
		}
	}
	t.Logf("%d files, %d values, %d answers; %d paths through groups, and %d more through groups that are not known", len(inputs()), fields, len(answers), grouped, unknown)
	if grouped == 0 {
		t.Error("no path through a group was compared")
	}
}

// checkRoundTrip unmarshals, sets a field and sets it back, and marshals.
func checkRoundTrip(t *testing.T, origin, data string) {
	lenient, ex := format.Interchange{Lenient: true}, route.NewExchange([]byte(data))
	c := map[edi.Format]struct {
		format.Format
		path string
	}{edi.HL7: {format.HL7{}, "MSH-10"}, edi.EDIFACT: {format.EDIFACT{Interchange: lenient}, "BGM-2"}, edi.X12: {format.X12{Interchange: lenient}, "GS-2"}}[edi.Detect(data)]
	testenv.Check(t, c.Unmarshal(t.Context(), ex))
	for i, v := range []any{"changed", testenv.Must(testenv.Must(lang.Field(c.path)).Evaluate(t.Context(), ex))} {
		testenv.Check(t, testenv.Must(processors.Edit(processors.Change{Set: c.path, Value: lang.Constant(v)})).Process(t.Context(), ex))
		if testenv.Check(t, c.Marshal(t.Context(), ex)); (ex.Text() == data) != (i == 1) {
			t.Errorf("%s: after edit %d the body is %.80q", origin, i+1, ex.Text())
		}
	}
}

// BenchmarkAgainstHAPI takes a message from bytes to bytes as a route would: it reads three fields, and sets a fourth.
func BenchmarkAgainstHAPI(b *testing.B) {
	theirs := testenv.Must(strconv.ParseFloat(strings.TrimSpace(ask(b, append(hapi(b), "rate", "testdata/result.hl7")...)), 64))
	text, value := sample("result.hl7"), testenv.Must(lang.Expr(`field("/MSH-9-2") + field("/.PID-3(1)-1") + field("/.OBX-5")`))
	step := testenv.Must(processors.Edit(processors.Change{Set: "/MSH-5", Value: value}))
	for b.Loop() {
		ex := route.NewExchange(nil)
		if err := ex.SetBody(text); err != nil || step.Process(b.Context(), ex) != nil || !strings.Contains(ex.Text(), "R01X-99139") {
			b.Fatal("another result")
		}
	}
	b.ReportMetric(theirs, "HAPI/s")
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds()/theirs, "times-HAPI")
}

// BenchmarkSplit reads a field of each message in an interchange.
func BenchmarkSplit(b *testing.B) {
	const count = 1000
	text := "UNB+UNOC:3+S+R+260407:1200+1'" + strings.Repeat("UNH+1+INVOIC:D:96A:UN'BGM+380+F1'"+strings.Repeat("FTX+AAI+++Thirty characters of a note'", 25)+"UNT+28+1'", count) + "UNZ+1000+1'"
	split := processors.Splitter{Parts: lang.Messages(), Streaming: true, Steps: processors.SetHeader("number", testenv.Must(lang.Field("BGM-2")))}
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		testenv.Check(b, split.Process(b.Context(), route.NewExchange([]byte(text))))
	}
}
