package redact_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/processors/redact"
)

// In each document, «a→b» is a value that must become what matches b. The patterns are those of the vocabulary's schema.
func TestEachVocabularyLosesItsPeopleAndKeepsItsShape(t *testing.T) {
	const gone, hash = `\*\*\*`, `HASH-[0-9a-f]{16}`
	for name, document := range map[string]string{
		"ISO 20022": `<Document xmlns="urn:iso:std:iso:20022:tech:xsd:pain.001.001.09"><MsgId>M-1</MsgId>
			<Dbtr><Nm>«Zorb Flarn→` + gone + `»</Nm><PstlAdr><PstCd>«2000→0000»</PstCd><Ctry>NL</Ctry></PstlAdr><Id><PrvtId>
			<DtAndPlcOfBirth><BirthDt>«1961-02-03→1900-01-01»</BirthDt><CityOfBirth>«Gent→` + gone + `»</CityOfBirth><CtryOfBirth>BE</CtryOfBirth></DtAndPlcOfBirth>
			<Othr><Id>«A77→` + hash + `»</Id><SchmeNm><Cd>NIDN</Cd></SchmeNm></Othr></PrvtId></Id><CtctDtls><PhneNb>«+32-470123456→\+0-0»</PhneNb></CtctDtls></Dbtr>
			<DbtrAcct><Id><IBAN>«NL91ABNA0417164300→XX00[A-Z]{16}»</IBAN></Id></DbtrAcct><DbtrAgt><FinInstnId><Nm>Snarf</Nm><PstlAdr><AdrLine>Dam 1</AdrLine></PstlAdr></FinInstnId></DbtrAgt>
			<UltmtDbtr><Nm>«Quirina→` + gone + `»</Nm></UltmtDbtr><Cdtr><Nm>Blorp</Nm><Id><OrgId><Othr><Id>455454654</Id></Othr></OrgId></Id></Cdtr><Sts>BOOK</Sts>
			<EndToEndId>RENT-2026-04-APRIL-«12345678Z→[0-9a-f]{9}»</EndToEndId><Ustrd>Rent of «Flarn→` + gone + `», «12345678Z→` + hash + `»</Ustrd>
			<SplmtryData><surname>«Vlasek→` + gone + `»</surname></SplmtryData></Document>`,
		"FatturaPA, signed": `<p:FatturaElettronica xmlns:p="urn:f" xmlns:ds="http://www.w3.org/2000/09/xmldsig#">
			<CedentePrestatore><DatiAnagrafici><IdFiscaleIVA><IdCodice>12345678903</IdCodice></IdFiscaleIVA><Anagrafica><Denominazione>Blorp</Denominazione></Anagrafica>
			</DatiAnagrafici><Sede><Indirizzo>Via Dante</Indirizzo><CAP>00100</CAP></Sede></CedentePrestatore>
			<CessionarioCommittente><DatiAnagrafici><CodiceFiscale>«MRTMTT91D08F205J→X{6}[A-Z]{10}»</CodiceFiscale><Anagrafica><Nome>«ZORB→` + gone + `»</Nome>
			<Cognome>«FLARN→` + gone + `»</Cognome></Anagrafica></DatiAnagrafici><Sede><CAP>«50100→00000»</CAP><Provincia>FI</Provincia></Sede></CessionarioCommittente>
			<Attachment>«QUJD→Kioq»</Attachment><ds:Signature Id="S-1"><ds:SignatureValue>` + strings.Repeat("aB3+", 30) + `</ds:SignatureValue>
			<ds:X509Certificate>«MIIH→Kioq»</ds:X509Certificate></ds:Signature></p:FatturaElettronica>`,
		"Facturae": `<Facturae><SellerParty><TaxIdentification><TaxIdentificationNumber>«12345678Z→HASH-bbed27f41db50f7a»</TaxIdentificationNumber></TaxIdentification>
			<Individual><Name>«Zorb→` + gone + `»</Name><AddressInSpain><PostCode>«28023→00000»</PostCode><CountryCode>ESP</CountryCode></AddressInSpain></Individual></SellerParty>
			<BuyerParty><LegalEntity><CorporateName>Blorp</CorporateName><AddressInSpain><PostCode>«28023→00000»</PostCode><Town>Nombela</Town></AddressInSpain>
			</LegalEntity></BuyerParty><LanguageName>es</LanguageName></Facturae>`,
		"KSeF": `<Faktura xmlns="http://crd.gov.pl/wzor/2025/06/25/13775/"><Podmiot1><DaneIdentyfikacyjne><NIP>5265877635</NIP><Nazwa>Blorp</Nazwa></DaneIdentyfikacyjne></Podmiot1>
			<Podmiot2><DaneIdentyfikacyjne><BrakID>1</BrakID><Nazwa>«Zorb Flarn→` + gone + `»</Nazwa></DaneIdentyfikacyjne>
			<Adres><KodKraju>PL</KodKraju><AdresL1>«ul. Długa 5→` + gone + `»</AdresL1></Adres></Podmiot2><NrRB>«61109010140000071219812874→[0-9]{26}»</NrRB></Faktura>`,
		"CFDI": `<c:Comprobante xmlns:c="http://www.sat.gob.mx/cfd/4" Certificado="«MIIF→Kioq»"><c:Emisor Rfc="EKU9003173C9" Nombre="BLORP"/>
			<c:Receptor Rfc="«KAHO641101B39→[A-Z]{4}[0-9]{2}0101[A-Z]{2}[0-9]»" Nombre="«ZORB FLARN→` + gone + `»" DomicilioFiscalReceptor="«86991→00000»" UsoCFDI="G01"/></c:Comprobante>`,
		"any other schema": `<order xmlns="urn:x"><buyer id="«7→` + hash + `»"><name>«Zorb→` + gone + `»</name><dob>«1961-02-03→1900-01-01»</dob>
			<email>«z@f.example→x@x\.invalid»</email><address><zip>«SW1A→XX0X»</zip><country>GB</country></address></buyer></order>`,
	} {
		body, want := "", "^"
		for before, rest, found := strings.Cut(document, "«"); ; before, rest, found = strings.Cut(rest, "«") {
			if body, want = body+before, want+regexp.QuoteMeta(before); !found {
				break
			}
			var value, pattern string
			value, rest, _ = strings.Cut(rest, "→")
			pattern, rest, _ = strings.Cut(rest, "»")
			body, want = body+value, want+pattern
		}
		if got := apply(t, redact.PII(key), body).Text(); !regexp.MustCompile(want + "$").MatchString(got) {
			t.Errorf("%s became\n%s", name, got)
		}
	}
}

func TestAStandInJoinsAsAPseudonymDoes(t *testing.T) {
	standIn := func(r *redact.Redactor, iban string) string {
		return apply(t, r, `<Document xmlns="urn:iso:std:iso:20022"><IBAN>`+iban+`</IBAN></Document>`).Text()
	}
	one := standIn(redact.PII(key), "NL91ABNA0417164300")
	if one != standIn(redact.PHI(key), "nl91 abna 0417 1643 00") || one == standIn(redact.PII(key), "NL50BANK1234567890") ||
		one == standIn(redact.PII([]byte("another key of some length")), "NL91ABNA0417164300") {
		t.Errorf("%s does not depend on the account and the key alone", one)
	}
}

func TestAUsersVocabulary(t *testing.T) {
	v := redact.Vocabulary{
		Name: "ledger", Parties: []string{"gp"}, CompanyIf: []string{"gp.kz"}, Names: []string{"gp.n1"}, NationalIDs: []string{"q7"},
		Business: []string{"bukrs"}, StandIns: map[string]string{"q7": "00000"},
	}
	r := redact.New(redact.Policy{Profile: "pii", Unknown: "mask", Vocabularies: []redact.Vocabulary{v}}, key)
	expect(t, r, `{"BUKRS":"1000","gp":[{"n1":"Zorb"},{"n1":"Blorp","kz":"1"}],"q7":"81","email":"x"}`, `{"BUKRS":"1000","gp":[{},{"n1":"Blorp","kz":"***"}],"q7":"00000"}`)

	for want, wrong := range map[string]redact.Vocabulary{
		"no name": {}, "listed twice": {Name: "v", Names: []string{"a"}, Codes: []string{"A"}}, "no prefix": {Name: "v", Names: []string{"ns:a"}},
		"give roots": {Name: "v", Complete: true}, "is empty": {Name: "v", StandIns: map[string]string{"a": ""}},
	} {
		if err := redact.New(redact.Policy{Profile: "pii", Vocabularies: []redact.Vocabulary{wrong}}, key).Check(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
