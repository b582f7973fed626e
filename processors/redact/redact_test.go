package redact_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/route"
)

var (
	key       = []byte("a key for the tests alone")
	pseudonym = regexp.MustCompile(`HASH-[0-9a-f]{16}`)
)

// expect compares a body after redaction with want, which has # for each pseudonym.
func expect(t *testing.T, r *redact.Redactor, body, want string) {
	t.Helper()
	if got := pseudonym.ReplaceAllString(apply(t, r, body).Text(), "#"); got != want {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

func apply(t *testing.T, r *redact.Redactor, body any, headers ...route.Header) *route.Exchange {
	t.Helper()
	ex := route.NewExchange(nil)
	ex.Headers = headers
	testenv.Check(t, ex.SetBody(body))
	testenv.Check(t, r.Process(t.Context(), ex))
	return ex
}

func TestWhatGoesAndWhatStays(t *testing.T) {
	phi, pii := redact.PHI(key), redact.PII(key)
	policy := redact.New(redact.Policy{Remove: []string{"a.B"}, Mask: []string{"**.pin"}, Pseudonym: []string{"*.id"}}, key)
	for name, tt := range map[string]struct {
		redactor   *redact.Redactor
		body, want string
	}{
		"a FHIR patient, in a bundle": {
			phi,
			`{"resourceType":"Bundle","entry":[{"fullUrl":"http://h/Patient/p7","resource":{"resourceType":"Patient","id":"p7","gender":"female","name":[{"use":"official","family":"Li","given":["Ana"]}],"birthDate":"1980-01-02"}}]}`,
			`{"resourceType":"Bundle","entry":[{"fullUrl":"http://h/Patient/#","resource":{"resourceType":"Patient","id":"#","gender":"female"}}]}`,
		},
		"a name wherever else it is, in any case or accent": {
			phi,
			`{"status":"garcía (MARIA): Lithium normal","patient":{"id":"140","name":"María García"},"value":140,"code":"2140-2"}`,
			`{"status":"*** (***): Lithium normal","patient":{"id":"#"},"value":140,"code":"2140-2"}`,
		},
		"escapes, repeated names and JSON in a string": {
			phi,
			`{"e\u006dail":"a","email":"b","raw":"{\"Patient_ID\":7,\"n\":1.0}"}`,
			`{"raw":"{\"Patient_ID\":\"#\",\"n\":1.0}"}`,
		},
		"a private buyer goes and a company stays": {
			pii,
			`{"id":"INV-1","seller":{"name":"Acme SL","vatNumber":"ESB1","email":"x@acme.example"},"buyer":{"name":"Ana Li","address":{"street":"Mayor 1"}},"total":10.50}`,
			`{"id":"INV-1","seller":{"name":"Acme SL","vatNumber":"ESB1"},"buyer":{},"total":10.50}`,
		},
		"identifiers in free text, but not times": {
			pii,
			`["pay ES91 2100 0418 4502 0005 1332 EUR","4111 1111 1111 1111 12/26","a@b.example, +34 600 123 456","1775572335236 20260407143219",{"a@b.example":1}]`,
			`["pay # EUR","*** 12/26","#, ***","1775572335236 20260407143219",{}]`,
		},
		"values named by their neighbour, and times as people write them": {
			pii,
			`[{"key":"surname","value":"Ruiz"},{"key":"size","value":"Large"},{"billingCycle":"monthly","shipTo":"Ana Li"}]`,
			`[{"key":"surname"},{"key":"size","value":"Large"},{"billingCycle":"monthly"}]`,
		},
		"times however they are spelled": {
			phi,
			`{"a":"07/04/2026 08:10","fecha":"7 de abril de 2026","c":"Apr 7, 2026 8:10 PM","d":"7 Ruiz 2026","value":"Ruiz"}`,
			`{"a":"07/04/2026 08:10","fecha":"7 de abril de 2026","c":"Apr 7, 2026 8:10 PM","d":"***","value":"***"}`,
		},
		"a sender's own members in FHIR": {
			phi, `{"resourceType":"Encounter","patientName":"Ruiz","ssn":"1","serviceType":"x"}`, `{"resourceType":"Encounter","serviceType":"x"}`,
		},
		"what was an escape stays one in JSON": {
			pii, `{"surname":"Li","memo":"Li: 5 \u20ac \ud83d\ude00 é"}`, `{"memo":"***: 5 \u20ac \ud83d\ude00 é"}`,
		},
		"and in XML, whose encoding may not have it": {
			pii,
			`<?xml version="1.0" encoding="ISO-8859-1"?><a surname="Li">Li: 5 &#8364; &amp;</a>`,
			`<?xml version="1.0" encoding="ISO-8859-1"?><a>***: 5 &#8364; &amp;</a>`,
		},
		"results however they are spelled": {
			phi, `{"value":["2\u00a0120,5","１２０","5 µg/L","Not detected"]}`, `{"value":["2\u00a0120,5","１２０","5 µg/L","Not detected"]}`,
		},
		"paths alone": {
			policy,
			"{\r\n \"a\": [{\"b\": 1, \"id\": 2, \"x\": {\"pin\": [1234]}}],\r\n \"email\": \"a@b.example\"\r\n}",
			"{\r\n \"a\": [{\"id\": \"#\", \"x\": {\"pin\": [\"***\"]}}],\r\n \"email\": \"a@b.example\"\r\n}",
		},
		"keep comes before the profile": {
			redact.New(redact.Policy{Profile: redact.ProfilePII, Keep: []string{"seller.iban"}}, key),
			`{"seller":{"iban":"ES9121000418450200051332"},"iban":"x"}`,
			`{"seller":{"iban":"ES9121000418450200051332"}}`,
		},
	} {
		t.Run(name, func(t *testing.T) { expect(t, tt.redactor, tt.body, tt.want) })
	}
}

func TestHeadersAndKeyAreRedactedAndStillJoin(t *testing.T) {
	patient := route.Header{Name: route.KeyHeader, Value: "P-7"}
	ex := apply(t, redact.PHI(key), `{"resourceType":"Observation","subject":{"reference":"Patient/P-7","display":"Ana Li"}}`, patient,
		route.Header{Name: "X-Patient-Id", Value: "P-7"}, route.Header{Name: route.FileNameHeader, Value: "ana_li.json"},
		route.Header{Name: "email", Value: "x"}, route.Header{Name: "blob", Value: []byte{0xff}}, route.Header{Name: "n", Value: int32(3)})
	token := pseudonym.FindString(ex.Text())
	var got []string
	for _, h := range ex.Headers {
		got = append(got, h.Name+"="+route.Text(h.Value))
	}
	if want := "kafka.KEY=" + token + " X-Patient-Id=" + token + " CamelFileName=***_***.json n=3"; strings.Join(got, " ") != want {
		t.Errorf("headers = %s, want %s", got, want)
	}
	if tombstone := apply(t, redact.PHI(key), nil, patient); !tombstone.IsNull() || tombstone.Headers.Get(route.KeyHeader) != token {
		t.Errorf("the tombstone is %q with %v, want it null with the same key", tombstone.Text(), tombstone.Headers)
	}
	if other := apply(t, redact.PHI([]byte("another key of some length")), nil, patient); other.Headers.Get(route.KeyHeader) == token {
		t.Error("the pseudonym does not depend on the key")
	}
}

func TestWhatCannotBeReadFailsClosed(t *testing.T) {
	const isa = "ISA*00*          *00*          *ZZ*A              *ZZ*B              *260407*1200*^*00501*000000001*0*P*:~"
	for body, want := range map[string]string{
		`{"name":"García"`:         "line 1, column 18",
		`{} García`:                "line 1, column 4",
		"\x1f\x8bGarcía":           "gzip",
		"\x00\x01\x02García":       "binary",
		"\xff\xfeG\x00a":           "UTF-16",
		strings.Repeat("[", 300):   "limit of 256",
		strings.Repeat("<a>", 300): "limit of 256",
		"<a>\n<b>García</a>":       "line 2",
		"// exported\n{\n \"name\": \"García\",\n \"city\": \"Vigo\"\n}": "after other text",
		"<a>García": "ends before",
		"exported\n{\"" + strings.Repeat("k", 300) + `":"García"}`: "after other text",
		`<!DOCTYPE a [<!ENTITY e SYSTEM "García.txt">]><a>&e;</a>`: "declares entities",
		"<a>García&nbsp;</a>":                               "entity",
		"PID|1||7||García^María":                            "MSH",
		"MSH|^~\\&|||||||A^1\rGarcía lives here":            "line 2",
		"BHS|^~\\&|A\rMSH|^~\\&|||||||A^1\rPID|1||||García": "ends before",
		isa + "NM1*IL*1*García":                             "IEA",
		"UNB+UNOC:3+A+B'NAD+BY+++García":                    "UNZ",
		"name,city\nGarcía,María,Vigo\n":                    "more cells",
		"name;city\n\"García;Vigo\n":                        "quote",
		strings.Repeat("R2FyY8OtYSBHYXJj", 8):               "base64",
	} {
		for _, r := range []*redact.Redactor{redact.PHI(key), redact.PII(key)} {
			ex := route.NewExchange([]byte(body))
			if err := r.Process(t.Context(), ex); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "Garc") || ex.Text() != body {
				t.Errorf("%.30q gives %v, want %q and no quote", body, err, want)
			}
		}
	}
	if err := redact.New(redact.Policy{Profile: "pii", Format: "hl7v2"}, key).Process(t.Context(), route.NewExchange([]byte("{}"))); err == nil {
		t.Error("JSON passed for the format that was named")
	}
}

func TestAWrongPolicyIsRefused(t *testing.T) {
	for _, p := range []redact.Policy{
		{}, {Profile: "hipaa"}, {Keep: []string{"a"}}, {Remove: []string{"a[0].b"}}, {Mask: []string{"a..b"}},
		{Profile: "phi", Format: "pdf"}, {Dates: "month"}, {Encrypt: []string{"a"}},
		{Profile: "pii", FreeText: "keep"}, {Profile: "pii", Unknown: "drop"}, {Remove: []string{"a"}, Unknown: "mask"}, {Profile: "phi", Detector: detectorFunc(nil)},
	} {
		if redact.New(p, key).Check() == nil {
			t.Errorf("%+v was accepted", p)
		}
	}
}
