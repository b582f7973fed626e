package redact_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/route"
)

func TestAFieldIsJudgedByItsWordsInAnyLetterCase(t *testing.T) {
	const goes = `dtNasc dataDiNascita data_urodzenia geboortedatum gebDat fecNac anneeDateDeNaissance nomNaissance comuneNascita cognomePaziente
		nrTelefonu numTel telPrivat homePhone e-mail_2 cellulare telemovel achternaam nomeDaMae billing_address_line_1 customerZip Kundenname
		pt_last_nm emergencyContactName acct_no numeroDeSecuriteSociale`
	const stays = `phoneType email_verified birthWeight isMobile tipoDocumento ethnicity hotel fileName productName serviceName orderNumber
		numeroFattura supplierName shippingMethod addressCountry`
	for want, names := range map[string]string{"{}": goes, "": stays} {
		for name := range strings.FieldsSeq(names) {
			for _, name := range []string{name, strings.ToUpper(name), strings.ToLower(name)} {
				body := `{"` + name + `":"Zorb 5550134"}`
				if strings.Contains(strings.ToLower(name), "name") {
					body = `{"` + name + `":"Zorb"}`
				}
				if got := apply(t, redact.PII(key), body).Text(); want == "" && got != body || want != "" && got != want {
					t.Errorf("%s became %s", body, got)
				}
			}
		}
	}
}

func TestAFieldIsJudgedByItsNeighboursAndItsValue(t *testing.T) {
	phi, pii := redact.PHI(key), redact.PII(key)
	for name, tt := range map[string]struct {
		redactor   *redact.Redactor
		body, want string
	}{
		"an order's name":       {pii, `{"email":"x","name":"#1001"}`, `{"name":"#1001"}`},
		"a name beside a phone": {pii, `{"items":[{"name":"Zorb Flarn","phone":"1","address":"1 High St"},{"name":"Calvin Klein"}]}`, `{"items":[{},{"name":"Calvin Klein"}]}`},
		"an object that says what it is": {
			pii, `{"object":"card","name":"Zorb"}`, `{"object":"card"}`,
		},
		"a corporate buyer, and its delivery address": {pii, `{"buyer":{"name":"Zorb Ltd","street":"5 Quay St"},"shipTo":{"street":"5 Quay St"}}`, ""},
		"a seller's VAT number makes no company of the buyer": {
			pii, `{"seller":{"vatId":"ESB12345674"},"buyer":{"name":"Zorb"}}`, `{"seller":{"vatId":"ESB12345674"},"buyer":{}}`,
		},
		"a person's tax number, and a company's": {
			pii, `[{"cpfCnpj":"529.982.247-25","razaoSocial":"Zorb"},{"cpfCnpj":"11.222.333/0001-81","razaoSocial":"Flarn"}]`,
			`[{"cpfCnpj":"#"},{"cpfCnpj":"11.222.333/0001-81","razaoSocial":"Flarn"}]`,
		},
		"a number that is named by its type": {pii, `{"identification":{"type":"CPF","number":"19119119100"}}`, `{"identification":{"type":"CPF"}}`},
		"a postal address, and a server's":   {pii, `[{"address":"1 High St"},{"address":"db1:5432","city":"Paris"}]`, `[{},{"address":"db1:5432","city":"Paris"}]`},
		"a subject and a signature":          {pii, `{"subject":"storage.example/jobs/job1","signature":"v1=52a8","a":"storage jobs v1"}`, ""},
		"a name field that holds a team":     {pii, `{"contact":{"name":"Sales Department"},"memo":"for sales"}`, `{"contact":{},"memo":"for sales"}`},
		"a whole mail is no address":         {pii, `{"mail":{"id":"m1","headers":{"to":"a@b.example","n":1}},"phone":{"area":"11","rest":"9"}}`, `{"mail":{"id":"m1","headers":{"to":"#","n":1}}}`},
		"words that may or may not be people": {
			pii, `{"driver":"postgres","card":"Visa","tenantId":"t1","owner":"Zorb Flarn","driverName":"Blorp","createdBy":"jsmith"}`, `{"driver":"postgres","card":"Visa","tenantId":"t1"}`,
		},
		"names that sound like a firm's": {
			pii, `[{"buyer":"Maria de Sá"},{"buyer":"ANA SANTA CRUZ"},{"source":{"name":"Ana Li"}},{"buyer":"Zorb SA"}]`, `[{},{},{"source":{}},{"buyer":"Zorb SA"}]`,
		},
		"what stands beside a number": {pii, `{"buyer":{"document":{"number":"77","type":"id","surname":"Zorb"}}}`, `{"buyer":{"document":{"number":"#","type":"id"}}}`},
		"a company makes no company of the other party": {
			pii, `{"creditor":{"name":"Zorb"},"buyer":{"name":"Flarn"},"debtor":{"name":"Blorp Ltd"}}`, `{"creditor":{},"buyer":{},"debtor":{"name":"Blorp Ltd"}}`,
		},
		"a company's people": {
			pii, `{"supplier":{"name":"Blorp","team":[{"name":"ZORB FLARN","phone":"1"}],"address":{"name":"Blorp","phone":"1"}}}`, `{"supplier":{"name":"Blorp","team":[{}],"address":{"name":"Blorp"}}}`,
		},
		"first and last, and a town with its street": {
			pii, `[{"first":"Zorb","last":"Flarn"},{"first":"/a?page=1","last":"/a?page=9"},{"street":"1 High St","city":"Ely"}]`, `[{},{"first":"/a?page=1","last":"/a?page=9"},{}]`,
		},
		"a patient's papers":                  {phi, `{"patient":{"insurance":{"id":"W1"},"documentNumber":"77","claim":{"id":"C1"}}}`, `{"patient":{"insurance":{"id":"#"},"documentNumber":"#","claim":{"id":"#"}}}`},
		"a payer, and results":                {phi, `{"payer":{"name":"Aetna","id":"60054"},"value":"1769.859285","count":"12345678901","total":12345678901,"x1":210000,"x3":"227.761,06","x2":"E11.9"}`, ""},
		"unknown numbers and dates under phi": {phi, `{"x1":"3471234599","x2":"1961-02-04","x3":"Curt84","x4":"19610204","seenAt":"2026-04-07"}`, `{"x1":"#","x2":"***","x3":"#","x4":"***","seenAt":"2026-04-07"}`},
		"a table of patients":                 {phi, "Id,BIRTHDATE,FIRST,LAST,EXPENSES\n17,2014-10-06,Zorb46,Flarn958,12.50\n", "Id,BIRTHDATE,FIRST,LAST,EXPENSES\n#,,,,12.50\n"},
		"a hospital with its doctor's name": {
			phi, x12Header + "NM1*85*2*JONES HOSPITAL~NM1*71*1*JONES~NM1*87*2*JONES~IEA*1~", x12Header + "NM1*85*2*JONES HOSPITAL~NM1*71*1*XXX~NM1*87*2*XXX~IEA*1~",
		},
		"a section of a C-CDA document": {
			phi, `<section><templateId root="1.2"/><subject><name>Zorb</name><deceasedTime value="200301"/></subject><effectiveTime value="200301"/></section>`,
			`<section><templateId root="1.2"/><subject><name nullFlavor="MSK"/><deceasedTime nullFlavor="MSK"/></subject><effectiveTime/></section>`,
		},
	} {
		if tt.want == "" {
			tt.want = tt.body
		}
		t.Run(name, func(t *testing.T) { expect(t, tt.redactor, tt.body, tt.want) })
	}
}

// The first release gave these. A lake can be joined across an upgrade only if they never change.
func TestPseudonymsAreThoseOfTheFirstRelease(t *testing.T) {
	for body, want := range map[string]string{
		`["12345678Z"]`: "bbed27f41db50f7a", `{"nif":"12.345.678-z"}`: "bbed27f41db50f7a", `["X-1234567-L"]`: "eb96d7f366c5e7ca",
		`["1 84 12 76 451 089 46"]`: "d33a83ae5dfb52b0", `["15 070649 C 103"]`: "ed9e4b1b330cb072", `["078-05-1120"]`: "b1b6a17792a64ffc",
		`["AB 12 34 56 C"]`: "d826a8b9dc2f1102", `["de89 3704 0044 0532 0130 00"]`: "6d70d2cd22b2fa38", `["Ana.Li@a.example"]`: "4752da57744c96d2",
		`{"patient":{"id":"P-7"}}`: "afce1c96d3ba4828", `{"patientId":"00482917"}`: "857dd27d67181220", `["see MRN 00482917"]`: "857dd27d67181220",
	} {
		if got := apply(t, redact.PII(key), body).Text(); !strings.Contains(got, "HASH-"+want) {
			t.Errorf("%s became %s, want HASH-%s", body, got, want)
		}
	}
}

func TestExplainAllListsEachFieldAndNoValue(t *testing.T) {
	ex := route.NewExchange([]byte(`{"surname":"Zorb","total":1.5,"paid":true,"note":"fine","pin":1,"seller":"Acme","x9":"a","by":{"Zorb":1,"Maria":2,"4711004":3}}`))
	var got []string
	for _, c := range testenv.Must(redact.New(redact.Policy{Profile: "pii", Keep: []string{"pin"}}, key).ExplainAll(t.Context(), ex)) {
		got = append(got, strings.TrimPrefix(c.Place, "line 1: ")+" "+c.Action+": "+c.Rule)
	}
	const unknown = " kept: an unknown field, in which nothing personal was found\n"
	want := "surname removed: a person's name\ntotal kept: a code, a result or an amount\npaid kept: true, false or null\n" +
		"note kept: text in which nothing personal was found\npin kept: a path in the policy\nseller kept: a company's name\nx9" + unknown + strings.Repeat("by.*"+unknown, 3)
	if got := strings.Join(got, "\n") + "\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestUnknownFieldsAreCountedAndCanBeMasked(t *testing.T) {
	const body = `{"total":5,"x9":[7,"a"],"extra":{"Maria Li":"b","20260001":"c"},"known":"d"}`
	r := redact.New(redact.Policy{Profile: "pii", Unknown: redact.UnknownMask, Keep: []string{"known"}}, key).Counting()
	expect(t, r, body, `{"total":5,"x9":["***","***"],"extra":{"Maria Li":"***","20260001":"***"},"known":"d"}`)
	expect(t, r, msh+"ZPI|a", msh+"ZPI|***")
	expect(t, r, `{"resourceType":"Encounter","status":"x","zorb":"y"}`, `{"resourceType":"Encounter","status":"x"}`)
	if got := fmt.Sprint(r.Unknown()); got != "{4 [x9 extra.* ZPI.1 zorb]}" {
		t.Errorf("the count is %s", got)
	}

	var senders sync.WaitGroup
	for sender := range 3 {
		senders.Go(func() {
			for i := range 50 {
				if err := r.Process(t.Context(), route.NewExchange(fmt.Appendf(nil, `{"k%d_%d%s":1}`, sender, i, strings.Repeat("q", 300)))); err != nil {
					t.Error(err)
				}
			}
		})
	}
	senders.Wait()
	if got := r.Unknown(); got.Count != 154 || len(got.Paths) != 100 || len(got.Paths[0]) != 200 {
		t.Errorf("%d are counted and %d shown, the first of %d bytes; want 154, 100 and 200", got.Count, len(got.Paths), len(got.Paths[0]))
	}
}
