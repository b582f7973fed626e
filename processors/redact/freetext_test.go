package redact_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/route"
)

// In each note, what stands in [brackets] is masked and what stands in {braces} gets a pseudonym. All else stays.
func TestNotes(t *testing.T) {
	r := redact.New(redact.Policy{Profile: "pii", Format: "text"}, key)
	for _, note := range []string{
		"Pt is a [93]-year-old woman, [Gwendolyn Achterberg], with Clostridioides difficile colitis. [Achterberg] takes vancomycin 125 mg QID.",
		"Spoke with son [Thaddeus Okonjo] (cell: [415.555.0199]) re: DNR. Insurance ID {XQH449271083}. She is 89 years old.",
		"[JOHN Q. PUBLIC] SEEN TODAY FOR GRAVES DISEASE. LIVES AT [220 W 42ND ST APT 9, NEW YORK NY 10036]. WIFE [BERNADETTE].",
		"Nurse [Oyelaran-Whitby] gave Tylenol 650 mg at 14:30. Wells score 3. D-dimer 1200 ng/mL. Swan-Ganz removed by Dr. [O'Brien].",
		"Ship to [Ngozi Adeyemi], [Flat 4, 19 Marlborough Road, London N19 4NA]. Order 4500098123, 2 x Dyson V11 at $499.00. Carrier: Royal Mail.",
		"fu w/ mrs [delacroix] re warfarin, inr 2.4. daughter [simone] [555-0134]. dob [4/2/48]",
		"Patient: [WHITFIELD, Cornelius]  MRN: {A-0099812}  DOB: [1944-07-09]  Attending: [Hallvard Brekke], MD",
		"Left message for [Anneliese] on [07700 900123]. Results sent to Quest Diagnostics and St. Mary's Hospital on March 3, 2025.",
		"Hope to see improvement. Bill was paid in April. Will call back. Normal Sinus Rhythm. Follow up with Internal Medicine in 2 weeks.",
		"Invoice 20240311 for Blue Mountain Coffee, 12 x 250 g, shipped by Deutsche Post. Total 1.234.567,00 EUR. Ref 000123456789.",
		"[D. Anselmo Quiroga], con domicilio en [Pza. Mayor 3, 2º dcha, 37002 Salamanca]. TSI {CYL1234567890}. Fractura de Colles, toma Adiro 100.",
		"Habló con [Yeray Betancor], de Mercadona, sobre el albarán 55821. GOT 57 U/L; LDH 284 U/L; glucosa 90 mg/dl (normal entre 70-110).",
		"Mme [Ouedraogo], [94] ans, demeurant [3 bis avenue Jean Jaurès 69007 Lyon]. Maladie d'Alzheimer, sous Aricept.",
		"Herr Dr. [Wolfram Eichelberger], geb. [03.05.1951], wohnhaft [Lindenstraße 14, 80331 München], Morbus Bechterew. Rechnung der Siemens AG.",
		"La sig.ra [Ottavia Bellandi], nata il [1 gennaio 1980], residente in [via dei Gelsi 14, Viterbo]. Morbo di Crohn, Tachipirina 1000.",
		"O utente [Joaquim Figueiredo], NIF {123456789}, mora na [Rua das Flores 25, 1200-195 Lisboa]. Telemóvel [912 345 678].",
		"Mevrouw [De Vries-Hoekstra], BSN {111222333}, woont [Kerkstraat 12a, 1017 GB Amsterdam]. Dochter [Femke] belt.",
		"Pacjent [Bogumił Trzaskoma], PESEL {44051401359}, zam. [ul. Długa 5/7, 00-238 Warszawa], tel. [601-234-567]. Choroba Hashimoto.",
		"mom [lupe] says fever x3d, cb [2135550114]. born [11 feb 1931], now [94]",
		"Copy to [Tahmid], her son, or [Bérangère] ([07 81 22 45 90]). Reviewer: [K. Nakagawa]. Culture: E. Coli. Yogurt Whips, Key Lime Pie, 4 oz.",
		"[ITZEL CUAUHTLE], NSS {43108912345}. DOMICILIO [AV JUAREZ 120]. PARACETAMOL VIA ORAL 1 CADA DIA.",
		"Dr. [Vu] saw [Rose Tyler] and her partner, [Jun Takeda]. [Rose] was born in [Quimper]. Policy no. {BC-7781245}, paid by Wells Fargo.",
		"Cliente: [Herminia Olivé Prats], [Gran Vía 45, 3.º A, 28013 Madrid]. Nota para [Leopold Van der Merwe] de Leroy Merlin.",
		"Signed by [John Smith] of Acme Ltd and [Ana Li], Zorb Ltd, for Robert Schneider SA and [María Fernández del Campo].",
		"Seen by Dr.\n[Achterberg] with [Eleanor\r\nWhitcombe].",
		"Mother is [97] and lives at [14 Heron's Wharf, Ely CB7 4QT]. She lives with 2 cats.",
		"Statement 253EUR{NL91ABNA0417164300} and {NL91ABNA0417164300}EUR",
	} {
		var body, want strings.Builder
		hidden := false
		for _, c := range note {
			if mark := strings.IndexRune("[{]}", c); mark >= 0 {
				hidden = mark < 2
				want.WriteString([]string{"***", "#", "", ""}[mark])
			} else if body.WriteRune(c); !hidden {
				want.WriteRune(c)
			}
		}
		expect(t, r, body.String(), want.String())
		unbroken := strings.NewReplacer(" ", "\u00a0").Replace
		expect(t, r, unbroken(body.String()), unbroken(want.String()))
	}
}

func TestFreeTextIsDroppedOrScrubbedAsThePolicySays(t *testing.T) {
	const (
		report = `{"resourceType":"DiagnosticReport","conclusion":"Told Mrs Okonjo on 2026-04-07: normal."}`
		hl7    = msh + "NTE|1||Told Mrs Okonjo\rZPI|Quirina"
	)
	scrubs := redact.New(redact.Policy{Profile: "phi", FreeText: redact.FreeTextScrub, Dates: "year"}, key)
	expect(t, redact.PHI(key), report, `{"resourceType":"DiagnosticReport","conclusion":"***"}`)
	expect(t, scrubs, report, `{"resourceType":"DiagnosticReport","conclusion":"Told Mrs *** on 2026: normal."}`)
	expect(t, scrubs, hl7, msh+"NTE|1||Told Mrs ***\rZPI|")
	expect(t, scrubs, `{"note":"told Mrs Okonjo","x9":"Quirina"}`, `{"note":"told Mrs ***","x9":"***"}`)
	expect(t, redact.New(redact.Policy{Profile: "pii", FreeText: redact.FreeTextDrop}, key), `{"note":"a b","memo":"c d","x9":"A-1"}`, `{"memo":"***","x9":"A-1"}`)
}

type detectorFunc func(text string) ([]redact.Span, error)

func (f detectorFunc) Detect(_ context.Context, text string) ([]redact.Span, error) { return f(text) }

func TestAnOutsideDetectorAddsToTheSearchAndFailsClosed(t *testing.T) {
	const body = `{"sku":"zorb","note":"ask zorb or Mrs Okonjo é"}`
	with := func(f detectorFunc) *redact.Redactor {
		return redact.New(redact.Policy{Profile: "pii", Detector: f}, key)
	}
	expect(t, with(func(text string) ([]redact.Span, error) {
		at := strings.Index(text, "zorb")
		return []redact.Span{{Start: at, End: at + 4}}, nil
	}), body, `{"sku":"zorb","note":"ask *** or Mrs *** é"}`)

	down := errors.New("connection refused")
	for want, f := range map[string]detectorFunc{
		"detector":    func(string) ([]redact.Span, error) { return nil, down },
		"count bytes": func(text string) ([]redact.Span, error) { return []redact.Span{{Start: 0, End: len(text) - 1}}, nil },
	} {
		ex := route.NewExchange([]byte(body))
		if err := with(f).Process(t.Context(), ex); !strings.Contains(fmt.Sprint(err), want) || route.IsPermanent(err) || ex.Text() != body {
			t.Errorf("got %v and %s, want a passing error with %q, and no change", err, ex.Text(), want)
		}
	}
}
