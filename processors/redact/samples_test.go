package redact_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/redact"
)

// A sample is a message of one format, with places such as {family} for the identifiers to plant.
// Whatever else is in braces, such as {=7.20}, must survive.
type sample struct {
	name     string
	format   redact.Format
	profile  redact.Profile
	template string
}

const x12Header = "ISA*00*          *00*          *ZZ*CLINIC         *ZZ*PAYER          *260407*1200*^*00501*000000001*0*P*:~\n"

var samples = []sample{
	{"fhir", "fhir", "phi", `{"resourceType":"Bundle","type":"collection","entry":[{"fullUrl":"https://h.example/Patient/{id}","resource":` +
		`{"resourceType":"Patient","id":"{id}","identifier":[{"system":"urn:mrn","value":"{number}"}],"name":[{"family":"{family}","given":["{given}"]}],` +
		`"gender":"{=female}","birthDate":"{born}"}},{"resource":{"resourceType":"DiagnosticReport","id":"r1","status":"final",` +
		`"category":[{"coding":[{"system":"http://terminology.hl7.org/CodeSystem/v2-0074","code":"HM"}]}],` +
		`"code":{"coding":[{"system":"http://loinc.org","code":"{=58410-2}","display":"{=Complete blood count}"}]},` +
		`"subject":{"reference":"Patient/{id}"},"issued":"{=2026-04-07T14:32:15Z}",` +
		`"performer":[{"reference":"{=Practitioner/4521}","display":"Dr {staff}"}],"conclusion":"Told {relative}"}},` +
		`{"resource":{"resourceType":"Observation","status":"final","code":{"text":"{=Hemoglobin}"},"subject":{"reference":"Patient/{id}"},` +
		`"valueQuantity":{"value":{=11.80},"unit":"{=g/dL}"}}}]}`},
	{"fhir-xml", "fhir", "phi", `<Patient xmlns="http://hl7.org/fhir">
  <id value="{id}"/><!-- seen with {relative} -->
  <text><status value="generated"/><div xmlns="http://www.w3.org/1999/xhtml"><b>{given}</b></div></text>
  <contained><Practitioner><id value="{=gp}"/><name><family value="{staff}"/></name></Practitioner></contained>
  <extension url="http://hl7.org/fhir/StructureDefinition/patient-birthPlace"><valueAddress><city value="{city}"/></valueAddress></extension>
  <name><family value="{family}"/><given value="{given}"/></name>
  <telecom><system value="email"/><value value="{email}"/></telecom>
  <gender value="{=female}"/>
  <birthDate value="{born}"/>
  <photo><contentType value="image/png"/><data value="{file}"/></photo>
  <generalPractitioner><reference value="{=#gp}"/></generalPractitioner>
</Patient>`},
	{"hl7v2", "hl7v2", "phi", "MSH|^~\\&|LIS|NORTE|EMR|NORTE|{=20260407143215}||{=ORU^R01^ORU_R01}|5501|P|2.5\n" +
		"PID|1||{id}^^^NORTE^MR~{number}^^^ES^NI||{family}^{given}||{born8}|F|||{street}^^{city}^^{zip}||{phone}^PRN^PH\n" +
		"NK1|1|{relative}^{given}|SPO\nPV1|1|I|CARD^2^1||||{=4521}^{staff}\nORC|RE|88502218|82503246\n" +
		"OBR|1|88502218|82503246|{=58410-2^Complete blood count^LN}|||20260407120000|||||||||||||||20260407143000||HM|F\n" +
		"OBX|1|NM|6690-2^Leukocytes^LN||{=7.20|10\\S\\9/L|4.5-11.0}|N|||F|||20260407143000\n" +
		"OBX|2|NM|718-7^Hemoglobin^LN||11.8|g/dL|12.0-15.5|L|||F|||20260407143000\n" +
		"OBX|3|NM|4544-3^Hematocrit^LN||36.1|%|36.0-46.0|N|||F|||20260407143000\n" +
		"OBX|4|NM|777-3^Platelets^LN||221|10\\S\\9/L|150-400|N|||F|||20260407143000\n" +
		"OBX|5|ST|5778-6^Color of urine^LN||{=Pale yellow}||N|||F|||20260407143000\n" +
		"OBX|6|ED|PDF^Report||^AP^PDF^Base64^{file}||||||F\nNTE|1||Call {email}\nZPI|1|{relative}\n"},
	{"ccda", "ccda", "phi", `<ClinicalDocument xmlns="urn:hl7-org:v3" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
<title>Summary for {given}</title><effectiveTime value="{=20260407143215-0500}"/>
<recordTarget><patientRole><id root="1.2.3.4.5" extension="{id}"/><addr><streetAddressLine>{street}</streetAddressLine><city>{city}</city></addr>
<telecom value="tel:{phone}"/><patient><name><given>{given}</given><family>{family}</family></name><birthTime value="{born8}"/></patient></patientRole></recordTarget>
<author><assignedAuthor><id root="1.2.3.4.6" extension="{=4521}"/><assignedPerson><name>{staff}</name></assignedPerson></assignedAuthor></author>
<component><structuredBody><component><section><text><paragraph>Lives with {relative}</paragraph></text>
<entry><observation classCode="OBS"><code code="{=718-7}"/><value xsi:type="PQ" value="{=11.80}" unit="g/dL"/></observation></entry>
<entry><observationMedia><value representation="B64">{file}</value></observationMedia></entry></section></component></structuredBody></component>
</ClinicalDocument>`},
	{"x12", "x12", "phi", x12Header + "GS*HC*CLINIC*PAYER*20260407*1200*1*X*005010X222A1~\nST*837*0001~\nNM1*85*2*{=LAKESIDE CLINIC}*****XX*1234567893~\n" +
		"NM1*IL*1*{family}*{given}****MI*{id}~\nN3*{street}~\nN4*{city}*MN*{zip}~\nDMG*D8*{born8}*F~\nPER*IC*{relative}*TE*{number}~\n" +
		"NM1*82*1*{staff}*****XX*{=1987654321}~\nNTE*ADD*SEEN WITH {relative}~\nSV1*{=HC:99214*145}*UN*1~\nDTP*472*D8*{=20260402}~\nSE*12*0001~\nGE*1*1~\nIEA*1*000000001~\n"},
	{"edifact", "edifact", "pii", "UNA:+.? '\nUNB+UNOC:3+A+B+260407:1200+41'\nUNH+1+INVOIC:D:96A:UN'\nBGM+380+{=F2026-118}+9'\nFTX+AAI+++For {family}?: call ?+{phone}'\n" +
		"NAD+SU+++{=Cycles SAS+8 quai Vert}'\n{=RFF+VA:FR83404833048}'\nCTA+SU+:{staff}'\nCOM+{email}:EM'\nFII+RB+{iban}'\n" +
		"NAD+BY+{id}++{given} {family}+{street}+{city}++{zip}+FR'\nNAD+DP+++{relative}+{street}'\n{=MOA+77:649.90}'\nUNT+12+1'\nUNZ+1+41'\n"},
	{"ubl", "ubl", "pii", `<Invoice xmlns="urn:oasis:names:specification:ubl:schema:xsd:Invoice-2" xmlns:a="urn:a" xmlns:b="urn:b">
<b:ID>{=2026-0311}</b:ID><b:Note><![CDATA[Thanks, {family}]]> &amp; card {card}</b:Note>
<a:AdditionalDocumentReference><a:Attachment><b:EmbeddedDocumentBinaryObject filename="a.pdf">{file}</b:EmbeddedDocumentBinaryObject></a:Attachment></a:AdditionalDocumentReference>
<a:AccountingSupplierParty><a:Party><a:PartyTaxScheme><b:CompanyID>{=NL853746333B01}</b:CompanyID></a:PartyTaxScheme><a:PartyName><b:Name>{=Waterlicht BV}</b:Name></a:PartyName>
<a:Contact><b:Name>{staff}</b:Name><b:ElectronicMail>{email}</b:ElectronicMail></a:Contact></a:Party></a:AccountingSupplierParty>
<a:AccountingCustomerParty><a:Party><a:PartyName><b:Name>{given} {family}</b:Name></a:PartyName>
<a:PostalAddress><b:StreetName>{street}</b:StreetName><b:CityName>{city}</b:CityName></a:PostalAddress></a:Party></a:AccountingCustomerParty>
<a:PaymentMeans><a:PayeeFinancialAccount><b:ID>{iban}</b:ID></a:PayeeFinancialAccount></a:PaymentMeans><b:PayableAmount currencyID="EUR">{=84.70}</b:PayableAmount>
</Invoice>`},
	{"cii", "cii", "pii", `<r:CrossIndustryInvoice xmlns:r="urn:r" xmlns="urn:ram">
<SellerTradeParty><Name>{=Waterlicht BV}</Name><DefinedTradeContact><PersonName>{staff}</PersonName></DefinedTradeContact></SellerTradeParty>
<BuyerTradeParty><Name>{given} {family}</Name><PostalTradeAddress><PostcodeCode>{zip}</PostcodeCode><LineOne>{street}</LineOne>
<CountryID>{=NL}</CountryID></PostalTradeAddress><URIUniversalCommunication><URIID schemeID="EM">{email}</URIID></URIUniversalCommunication></BuyerTradeParty>
<ShipToTradeParty><Name>{relative}</Name></ShipToTradeParty><PayerPartyDebtorFinancialAccount><IBANID>{iban}</IBANID></PayerPartyDebtorFinancialAccount>
<GrandTotalAmount>{=84.70}</GrandTotalAmount></r:CrossIndustryInvoice>`},
	{"json", "json", "phi", `{"eventTime":"{=2026-04-07T14:32:15Z}","Patientin":{"Nr":"{id}","Vorname":"{given}","Geburtsdatum":"{born}","Straße":"{street}"},` + "\n" +
		`"APELLIDOS_PACIENTE":"{family}","nomDuMedecin":"{staff}","x9":"told {relative}","scan":"{file}","test":{"name":"{=Troponin I}","value":{=0.040}},` + "\n" +
		`"payload":"{\"homePhone\":\"{phone}\",\"status\":\"{=final}\"}"}`},
	{"ndjson", "ndjson", "pii", `{"buyer":{"name":"{given} {family}","city":"{city}"},"memo":"{iban} or {card}","total":{=10.50}}` + "\n" +
		`{"buyer":{"name":"{=Acme SL}","vatId":"{=ESB12345674}","contact":{"name":"{staff}"}},"memo":"as {family} said, {email}"}` + "\n"},
	{"xml", "xml", "phi", `<Referral created="{=2026-04-07T11:00:00Z}"><Patient mrn="{id}" dob="{born}"><Surname>{family}</Surname></Patient>` + "\n" +
		`<NextOfKin><Name>{relative}</Name></NextOfKin><Why>{given} fell</Why><Specialty code="{=394579002}">{=Cardiology}</Specialty></Referral>`},
	{"csv", "csv", "phi", "MRN,Last Name,Prénom,Date of Birth,E-Mail,Test,Value,Collected,Other\n" +
		"{id},\"{family}\",{given},{born},{email},{=Ferritin},{=41.5},{=2026-04-07 08:10},\"with\n{relative}\"\n"},
	{"note", "text", "pii", "Mrs {given} {family}, born {born}, was seen in the clinic today for a tremor that has grown worse since the spring. She has had " +
		"{=Parkinson's disease} for six years and takes {=carbidopa-levodopa 25/100 mg} three times a day. She has not fallen, sleeps well and eats " +
		"well. {=Blood pressure 128/76}, pulse regular. We have raised the dose and will see her again in eight weeks, with a {=Holter monitor} " +
		"before that. She lives at {street}, {city}, with her daughter {relative}, who can be reached on +{phone}. MRN {id}.\n"},
	{"text", "text", "pii", "{=Paid 1 284.00 EUR for order 4500098123 on 2026-04-07}\nfrom {iban}, card {card} 12/26. Ask {email} or +{phone}.\n"},
}

// plant fills a template with random identifiers, and returns those that it used and what must stay.
func plant(template string, random *rand.Rand) (body string, planted, kept []string) {
	digits := func(n int) string { return fmt.Sprintf("%d%0*d", 3+random.IntN(7), n-1, random.Int64N(1e15))[:n] }
	name := func() string {
		name := "BDGKZ"[random.IntN(5):][:1]
		for range 3 {
			name += []string{"a", "é", "i", "o", "ü"}[random.IntN(5)] + []string{"k", "ñ", "rz", "v", "x"}[random.IntN(5)]
		}
		return name
	}
	year, month, day := 1950+random.IntN(60), 1+random.IntN(12), 1+random.IntN(28)
	values := map[string]string{
		"family": name(), "given": name(), "relative": name(), "staff": name(), "city": name(), "street": digits(2) + " " + name() + " Way",
		"id": "M" + digits(7), "number": digits(9), "zip": digits(5), "phone": "34" + digits(9), "email": "u" + digits(5) + "@mail.example",
		"born": fmt.Sprintf("%d-%02d-%02d", year, month, day), "born8": fmt.Sprintf("%d%02d%02d", year, month, day),
		"iban": iban(digits(15) + digits(5)), "card": card("4" + digits(14)), "file": base64.StdEncoding.EncodeToString([]byte(strings.Repeat(name(), 8))),
	}
	for before, after, found := strings.Cut(template, "{="); found; before, after, found = strings.Cut(template, "{=") {
		value, rest, _ := strings.Cut(after, "}")
		template, kept = before+value+rest, append(kept, value)
	}
	for place, value := range values {
		if strings.Contains(template, "{"+place+"}") {
			template, planted = strings.ReplaceAll(template, "{"+place+"}", value), append(planted, value)
		}
	}
	return template, planted, kept
}

func iban(account string) string {
	rest := 0
	for _, digit := range account + "142800" { // ES00, as numbers
		rest = (rest*10 + int(digit-'0')) % 97
	}
	return fmt.Sprintf("ES%02d%s", 98-rest, account)
}

func card(first15 string) string {
	sum := 0
	for i, c := range first15 {
		digit := int(c-'0') * (2 - i%2)
		sum += digit/10 + digit%10
	}
	return fmt.Sprint(first15, (10-sum%10)%10)
}

func (s sample) redactor() *redact.Redactor {
	return redact.New(redact.Policy{Profile: s.profile}, key)
}

func (s sample) body() string {
	body, _, _ := plant(s.template, rand.New(rand.NewPCG(1, 1)))
	return body
}

func TestPlantedIdentifiersAreGoneAndTheRestStays(t *testing.T) {
	for _, s := range samples {
		t.Run(s.name, func(t *testing.T) {
			detecting, named := s.redactor(), redact.New(redact.Policy{Profile: s.profile, Format: s.format}, key)
			for seed := range uint64(200) {
				body, planted, kept := plant(s.template, rand.New(rand.NewPCG(seed, 0)))
				result := apply(t, detecting, body).Text()
				visible := pseudonym.ReplaceAllString(result, "#")
				for _, value := range planted {
					// Five digits may be part of another number by chance.
					if strings.Count(visible, value) > strings.Count(s.template, value) {
						t.Fatalf("seed %d: %q is left in\n%s", seed, value, result)
					}
				}
				for _, value := range kept {
					if !strings.Contains(result, value) {
						t.Fatalf("seed %d: %q is lost from\n%s", seed, value, result)
					}
				}
				if apply(t, named, body).Text() != result {
					t.Fatalf("seed %d: naming the format changes the result", seed)
				}
			}
		})
	}
}

func TestAFileSavedAnotherWayGivesTheSameResult(t *testing.T) {
	ways := map[string]func(string) string{
		"CRLF": strings.NewReplacer("\n", "\r\n").Replace,
		"CR":   strings.NewReplacer("\n", "\r").Replace,
	}
	for name, e := range map[string]encoding.Encoding{
		"UTF-8 with a mark": unicode.UTF8BOM, "Latin-1": charmap.ISO8859_1,
		"UTF-16": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-16, no mark": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		ways[name] = func(text string) string { return testenv.Must(e.NewEncoder().String(text)) }
	}
	own := map[string]map[string]func(string) string{
		"csv": {
			"semicolons": strings.NewReplacer(",", ";").Replace, "tabs": strings.NewReplacer(",", "\t").Replace,
			"capitals": strings.NewReplacer("Last Name", "LAST NAME", "Prénom", "PRÉNOM", "MRN", "mrn").Replace,
			"a title":  func(text string) string { return "sep=,\n***\n\n" + text },
		},
		"hl7v2":   {"other separators": strings.NewReplacer("|", "!", "^", "$", "~", ";", `\`, "?").Replace, "MLLP": func(s string) string { return "\v" + s + "\x1c\r" }},
		"edifact": {"other separators": strings.NewReplacer("'", "~", ":", ">", "?", "!").Replace, "one line": strings.NewReplacer("\n", "").Replace},
		"json":    {"lower case": strings.NewReplacer("APELLIDOS_PACIENTE", "apellidospaciente", "nomDuMedecin", "NOMDUMEDECIN").Replace},
	}
	for _, s := range samples {
		want := apply(t, s.redactor(), s.body()).Text()
		for _, set := range []map[string]func(string) string{ways, own[s.name]} {
			for name, save := range set {
				if got := apply(t, s.redactor(), save(s.body())).Text(); got != save(want) {
					t.Errorf("%s, %s:\n got %q\nwant %q", s.name, name, got, save(want))
				}
			}
		}
	}
}

func TestOnePatientHasOnePseudonymInEveryFormat(t *testing.T) {
	want := ""
	for _, s := range samples {
		if s.profile != "phi" {
			continue
		}
		result := apply(t, s.redactor(), s.body()).Text()
		if want == "" {
			want = pseudonym.FindString(result)
		}
		if want == "" || !strings.Contains(result, want) {
			t.Errorf("%s does not have %q:\n%s", s.name, want, result)
		}
	}
}
