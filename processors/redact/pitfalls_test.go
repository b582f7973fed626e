package redact_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/route"
)

func TestD1TimesStayAndACardGoes(t *testing.T) {
	expect(t, redact.PII(key),
		`{"a":1775572335236,"b":"20260407143219","c":"at 1775572335236 and 20260407143219 paid with 4111 1111 1111 1111 12/26"}`,
		`{"a":1775572335236,"b":"20260407143219","c":"at 1775572335236 and 20260407143219 paid with *** 12/26"}`)
}

func TestD2OverlappingAndAdjacentMatches(t *testing.T) {
	const body = `{"lastName":"Ruiz","memo":"ana.ruiz@a.example b@b.example ruiz@c.example"}`
	expect(t, redact.PII(key), body, `{"memo":"# # #"}`)
	if tokens := pseudonym.FindAllString(apply(t, redact.PII(key), body).Text(), -1); len(slices.Compact(slices.Sorted(slices.Values(tokens)))) != 3 {
		t.Errorf("three addresses have the pseudonyms %v", tokens)
	}
	expect(t, redact.PII(key), "NL91ABNA0417164300 ES91 2100 0418 4502 0005 1332 NL91 ABNA 0417 1643 00", "# # #")
}

func TestD3ShortNamesGoAsWordsOnly(t *testing.T) {
	for _, r := range []*redact.Redactor{redact.PHI(key), redact.PII(key)} {
		const body = `{"patient":{"firstName":"Ana","lastName":"Li"},"test":"Analysis for Li, (ANA): Lithium"}`
		expect(t, r, body, `{"patient":{},"test":"Analysis for ***, (***): Lithium"}`)
		if got := apply(t, r, body, route.Header{Name: route.FileNameHeader, Value: "ana_li.pdf"}).Headers[0].Value; got != "***_***.pdf" {
			t.Errorf("the file name became %v", got)
		}
	}
}

func TestD4ATransactionsLinksStillResolve(t *testing.T) {
	const uuid = "0c3151bd-1cbf-4d64-b04d-cd9187a4c6e0"
	const template = `{"resourceType":"Bundle","type":"transaction","entry":[` +
		`{"fullUrl":"https://h.example/Patient/<id>","resource":{"resourceType":"Patient","id":"<id>","identifier":[{"system":"sys","value":"<mrn>"}]},` +
		`"request":{"method":"PUT","url":"Patient/<id>","ifNoneExist":"identifier=sys|<mrn>"}},` +
		`{"fullUrl":"urn:uuid:<uuid>","resource":{"resourceType":"RelatedPerson","patient":{"reference":"Patient?identifier=sys%7C<mrn>"}}},` +
		`{"resource":{"resourceType":"Observation","contained":[{"resourceType":"Patient","id":"<id>"}],"subject":{"reference":"#<id>"},` +
		`"performer":[{"reference":"urn:uuid:<uuid>"}]}}]}`
	fill := func(id, mrn, uuid string) string {
		return strings.NewReplacer("<id>", id, "<mrn>", mrn, "<uuid>", uuid).Replace(template)
	}
	token := func(id string) string {
		return route.Text(apply(t, redact.PHI(key), nil, route.Header{Name: route.KeyHeader, Value: id}).Headers[0].Value)
	}
	got := apply(t, redact.PHI(key), fill("anna", "12345", uuid)).Text()
	if want := fill(token("anna"), token("12345"), token(uuid)); got != want || token(uuid) == uuid || len(token(uuid)) != len(uuid) {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestD5AnIDThatIsAlsoAResult(t *testing.T) {
	phi := redact.PHI(key)
	expect(t, phi, "MSH|^~\\&|||||||ORU^R01\rPID|1||140\rOBX|1|NM|2140-2^Sodium||140|mmol/L|135-140",
		"MSH|^~\\&|||||||ORU^R01\rPID|1||#\rOBX|1|NM|2140-2^Sodium||140|mmol/L|135-140")
	expect(t, phi, `{"resourceType":"Observation","code":{"coding":[{"code":"2140-2"}]},"subject":{"reference":"Patient/140"},"valueQuantity":{"value":140}}`,
		`{"resourceType":"Observation","code":{"coding":[{"code":"2140-2"}]},"subject":{"reference":"Patient/#"},"valueQuantity":{"value":140}}`)
	expect(t, phi, `{"mrn":210000,"value":210000,"folder":210000}`, `{"mrn":"#","value":210000,"folder":"#"}`)
	expect(t, phi, "patient_id,code,result,folder\n140,2140-2,140,140\n", "patient_id,code,result,folder\n#,2140-2,140,#\n")
}

func TestDetectorsCheckWhatTheyFind(t *testing.T) {
	for _, personal := range []string{
		"12345678Z", "X-1234567-L", "1 84 12 76 451 089 46", "15 070649 C 103", "078-05-1120", "AB 12 34 56 C", "3782 822463 10005",
		"(617) 555-0142", "06 12 34 56 78", "030 1234567", "2001:db8:0:200:1a75:e914:115b:e970", "fe80::1ff:fe23:4567", "192.0.2.17", "de89 3704 0044 0532 0130 00",
		"MRTMTT91D08F205J", "44051401359", "529.982.247-25", "52998224725", "86095742719", "A123456780", "85.07.30-033.28", "756.9217.0769.85",
		"811228-9874", "MORE620915HDFNSS04", "KAHO641101B39", "28/12345678/40", "AB123456C", "61 1090 1014 0000 0712 1981 2874",
		"55 5012 3487", "(11) 91234-5678", "06-12345678", "601-234-567", "0034 612 345 987",
	} {
		if got := pseudonym.ReplaceAllString(apply(t, redact.PII(key), "see "+personal+", please").Text(), "***"); got != "see ***, please" {
			t.Errorf("%s became %q", personal, got)
		}
	}
	const innocent = "12345678A ESB12345674 FR40303265045 DE89370400440532013001 4111111111111112 4006381333931 1.2.840.10008.5.1 612 345 987,50 2026-000417 " +
		"44051401358 EKU9003173C9 XAXX010101000 12:30:45 00:1a:2b:3c:4d:5e std::vector 22/01/2025 - 23/01/2025, 0069-2587-10, order 44051401359"
	expect(t, redact.PII(key), innocent, innocent)
}
