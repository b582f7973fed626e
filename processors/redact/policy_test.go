package redact_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/route"
)

const msh = "MSH|^~\\&|||||||ADT^A01\r"

func TestPathsInEveryFormat(t *testing.T) {
	type paths = []string
	for _, tt := range []struct {
		policy     redact.Policy
		body, want string
	}{
		{redact.Policy{Remove: paths{"a"}}, `{"a":[1,2],"b":3}`, `{"b":3}`},
		{redact.Policy{Remove: paths{"a.@x", "b"}, Mask: paths{"a"}}, `<r><a x="1" y="2">s</a> <b>t</b></r>`, `<r><a y="***">***</a></r>`},
		{redact.Policy{Pseudonym: paths{"a"}, Remove: paths{"b"}}, `{"a":{"status":"x"},"b":{"diagnosis":"gout"},"c":"has gout"}`, `{"a":{"status":"#"},"c":"has ***"}`},
		{redact.Policy{Pseudonym: paths{"badge"}}, "name,Badge\nx,7\n", "name,Badge\nx,#\n"},
		{redact.Policy{Mask: paths{"PV1-3.1", "PV1.4.1"}}, msh + "PV1|1|I|W^2~X^3|E", msh + "PV1|1|I|***^2~***^3|***"},
		{redact.Policy{Profile: "phi", Keep: paths{"ZDS", "PID.11.5"}}, msh + "PID|1||||||||||Elm St^^Sos^^50680\rZDS|a b\rZPI|c", msh + "PID|1||||||||||^^^^50680\rZDS|a b\rZPI|"},
		{redact.Policy{Profile: "phi", Only: paths{"status", "patient.id"}}, `{"patient":{"id":"77","name":"Li"},"status":"for Li","n":1}`, `{"patient":{"id":"#"},"status":"for ***"}`},
		{redact.Policy{Only: paths{"OBX.5"}}, msh + "PID|1||7\rOBX|1|NM|x||5", msh + "PID|||\rOBX|||||5"},
		{redact.Policy{Year: paths{"*"}}, `{"a":"1980-02-03","b":"03/02/1981","c":"2026-04-07T14:32:15Z","d":"soon"}`, `{"a":"1980","b":"1981","c":"2026-01-01T00:00:00Z"}`},
		{
			redact.Policy{Profile: "phi", Dates: "year"},
			msh + "EVN||20260407143215+0200\rPID|1||7||||19800203\rNK1|1|||||||||||||||19200101\rOBX|1|NM|x||20260407",
			msh + "EVN||2026\rPID|1||#||||1980\rNK1|1|||||||||||||||\rOBX|1|NM|x||20260407",
		},
		{redact.Policy{Profile: "phi", Dates: "year"}, x12Header + "DMG*D8*19800203~DTP*434*RD8*20251230-20260102~IEA*1~", x12Header + "DMG*D8*19800101~DTP*434*RD8*20250101-20260101~IEA*1~"},
	} {
		expect(t, redact.New(tt.policy, key), tt.body, tt.want)
	}
}

func TestAShiftKeepsOnePatientsIntervals(t *testing.T) {
	r := redact.New(redact.Policy{Profile: "phi", Dates: "shift"}, key)
	shifts := func(body, layout string) (days []int) {
		find := regexp.MustCompile(`\b` + regexp.MustCompile(`\d`).ReplaceAllString(layout, `\d`))
		after := find.FindAllString(pseudonym.ReplaceAllString(apply(t, r, body).Text(), "#"), -1)
		for i, before := range find.FindAllString(body, -1) {
			days = append(days, int(testenv.Must(time.Parse(layout, before)).Sub(testenv.Must(time.Parse(layout, after[i]))).Hours()/24))
		}
		return days
	}
	hl7 := shifts(msh+"EVN||202604071432\rPID|1||A1||||19800203\r"+msh+"EVN||20260407\rPID|1||B2", "20060102")
	fhir := shifts(`{"resourceType":"Observation","issued":"2026-03-01T10:00:00Z","subject":{"reference":"Patient/A1"}}`, time.DateOnly)
	csv := shifts("seen,mrn\n2026-04-07,B2\n2026-04-07,A1\n", time.DateOnly)
	a, b := hl7[0], hl7[2]
	if got, want := fmt.Sprint(hl7, fhir, csv), fmt.Sprint([]int{a, a, b}, []int{a}, []int{b, a}); got != want || a == b || min(a, b) < 1 || max(a, b) > 365 {
		t.Errorf("the shifts are %s, want %s with another for each patient", got, want)
	}
}

func TestEncryptedFieldsComeBackAfterARotation(t *testing.T) {
	const old, current = "k1:the first secret key", "k2:the second secret key"
	ring := func(keys string) redact.Keyring { return testenv.Must(redact.ParseKeyring(keys)) }
	r := redact.New(redact.Policy{Encrypt: []string{"secret", "PID.5"}, Keyring: ring(old)}, key)
	for _, body := range []string{`{"secret":["Garc\u00eda \"M\"",4711.50]}`, `<r secret='García &amp; co'/>`, msh + "PID|1||||Garc\xeda^O\\X27\\B"} {
		sealed := apply(t, r, body).Body()
		if text := string(sealed); strings.Contains(text, "Garc") || strings.Contains(text, "4711.") || text == apply(t, r, body).Text() {
			t.Errorf("%q is sealed as %q, which shows a value or is the same each time", body, sealed)
		}
		if opened, err := ring(current + "," + old).Decrypt(sealed); err != nil || string(opened) != body {
			t.Errorf("%q came back as %q, %v", body, opened, err)
		}
		for keys, want := range map[string]string{current: "no key with the ID k1", "k1:another secret of some length": "has been changed"} {
			if _, err := ring(keys).Decrypt(sealed); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("with the wrong key: %v, want %q", err, want)
			}
		}
	}
	// Version 1 of the format must open for ever.
	if opened, err := ring(old).Decrypt([]byte(`{"secret":"ENC1-k1-BTS6PFJ6BH26ONUABDVKMADV72Y6ZIQRSVHQNGW2KGQ3APFSAY"}`)); err != nil || string(opened) != `{"secret":"Li"}` {
		t.Errorf("the stored sample opens as %q, %v", opened, err)
	}
	if _, err := redact.ParseKeyring("k1:short,hunter2"); err == nil || strings.Contains(err.Error(), "short") {
		t.Errorf("a short secret gives %v", err)
	}
}

func TestExplainGivesPlacesAndRulesAndNoValues(t *testing.T) {
	ex := route.NewExchange([]byte("{\"patient\":{\"mrn\":\"77\",\"name\":\"Li\"},\n\"status\":\"for li\",\"by\":{\"li@a.example\":1}}"))
	ex.Headers.Set("phone", "600123456")
	got := pseudonym.ReplaceAllString(fmt.Sprintln(testenv.Must(redact.PHI(key).Explain(t.Context(), ex))), "#")
	const want = "[{line 1: patient.mrn pseudonym a person's identifier} {line 1: patient.name removed a person's name} " +
		"{line 2: status scrubbed found elsewhere in the message} {line 2: by.* removed detected: an e-mail address} " +
		"{header phone removed a phone number or e-mail address}]\n"
	if got != want {
		t.Errorf("\n got %swant %s", got, want)
	}
}

func TestAnEDIFACTPackageGoesAndItsLengthsStayTrue(t *testing.T) {
	expect(t, redact.PII(key), "UNB+UNOW:4'UNO+P1+1:a+13:pdf+9'Li's+fileUNP+9+P1'UNZ+1'", "UNB+UNOW:4'UNO+P1+1:a+13:pdf+3'XXXUNP+3+P1'UNZ+1'")
}
