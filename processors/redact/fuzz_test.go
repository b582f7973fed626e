package redact_test

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/route"
)

// fuzz holds a format's reader to three things: it never panics, it keeps every byte that it does
// not redact, and what it writes is as valid as what it read. valid is a second opinion, or nil.
func fuzz(f *testing.F, format redact.Format, valid func(string) bool, seeds ...string) {
	for _, s := range samples {
		if slices.Contains(seeds, s.name) {
			f.Add(s.body(), uint8(0))
			f.Add(s.body(), uint8(1))
		}
	}
	idle := redact.New(redact.Policy{Format: format, Remove: []string{"a path.that.is.not.there"}}, key)
	redactors := []*redact.Redactor{
		redact.New(redact.Policy{Format: format, Profile: "phi"}, key),
		redact.New(redact.Policy{Format: format, Profile: "pii"}, key),
		redact.New(redact.Policy{Format: format, Profile: "phi", Dates: "shift", Keep: []string{"**.family", "PID.5.1"}}, key),
		redact.New(redact.Policy{Format: format, Profile: "pii", Dates: "year", Only: []string{"**.id", "*.3"}}, key),
	}
	f.Fuzz(func(t *testing.T, body string, choice uint8) {
		run := func(r *redact.Redactor, body string) (string, error) {
			ex := route.NewExchange([]byte(body))
			err := r.Process(t.Context(), ex)
			return ex.Text(), err
		}
		same, err := run(idle, body)
		if err != nil {
			return
		}
		if same != body && !strings.Contains(body, "UNP") { // an EDIFACT package always goes
			t.Fatalf("with nothing to redact, %q became %q", body, same)
		}
		result, err := run(redactors[int(choice)%len(redactors)], body)
		if err != nil {
			t.Fatalf("%q was read once, and then refused: %v", body, err)
		}
		if valid != nil && utf8.ValidString(body) && valid(body) && !valid(result) {
			t.Fatalf("%q became the invalid %q", body, result)
		}
	})
}

func validXML(text string) bool {
	for decoder := xml.NewDecoder(strings.NewReader(text)); ; {
		if _, err := decoder.Token(); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

func FuzzJSON(f *testing.F) {
	fuzz(f, "json", func(text string) bool { return json.Valid([]byte(text)) }, "json", "ndjson", "fhir")
}

func FuzzXML(f *testing.F)     { fuzz(f, "xml", validXML, "xml", "fhir-xml", "ccda", "ubl", "cii") }
func FuzzHL7(f *testing.F)     { fuzz(f, "hl7v2", nil, "hl7v2") }
func FuzzX12(f *testing.F)     { fuzz(f, "x12", nil, "x12") }
func FuzzEDIFACT(f *testing.F) { fuzz(f, "edifact", nil, "edifact") }

// FuzzCSV lets the format be detected, so it covers that and plain text too.
func FuzzCSV(f *testing.F) { fuzz(f, "", nil, "csv", "text", "note") }
