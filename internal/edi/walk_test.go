package edi_test

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/edi"
	"github.com/sakia-go/sakia/internal/testenv"
)

// faults returns all that is wrong with a text.
func faults(text string) (all []string) {
	for u, err := range edi.Walk(strings.NewReader(text), 1<<20) {
		if err != nil {
			all = append(all, "fatal: "+err.Error())
		} else if u.Fault != nil {
			all = append(all, u.Fault.Error())
		}
	}
	return all
}

func TestAFaultHasItsPlaceAndItsCause(t *testing.T) {
	for _, c := range []struct{ sample, old, new, want string }{
		{"invoices.edi", "UNT+11+1", "UNT+12+1", "not valid EDIFACT at segment 12 (byte 280): UNT-1 counts 12 segments, and the message has 11"},
		{"invoices.edi", "UNT+5+2", "UNT+5+SECRET", "the control number in UNT-2 is not that in UNH-1"},
		{"invoices.edi", "UNT+11+1'\n", "", "UNH has no trailer"},
		{"invoices.edi", "UNZ+2+41'\n", "", "UNB has no trailer"},
		{"invoices.edi", "UNZ+2", "UNZ+SECRET", "UNZ-1 is not a number"},
		{"invoices.edi", "LIN+1", "SECRET+1", "segment 8 (byte 210): expected a segment"},
		{"invoices.edi", "UNZ", "FTX+SECRET'UNZ", "fatal: not valid EDIFACT at segment 18 (byte 360): the segment is in no message"},
		{"invoices.edi", "UNA:+", "UNA++", "fatal: not valid EDIFACT at segment 1 (byte 0): the separators in UNA are not usable"},
		{"groups.edi", "UNE|1", "UNE|2", "UNE-1 counts 2 messages, and the group has 1"},
		{"enrolments.x12", "GE*2*905", "GE*2*906", "GE-2 is not that in GS-6"},
		{"enrolments.x12", "IEA*1", "IEA*2", "IEA-1 counts 2"},
		{"batch.hl7", "BTS#2", "BTS#3", "BTS-1 counts 3 messages, and the batch has 2"},
		{"result.hl7", "PV1|", "SECRET|", "not valid HL7 v2 at segment 4"},
		{"result.hl7", "W2", strings.Repeat("SECRET", 1<<18), "above the limit of 1048576 bytes"},
	} {
		got := faults(strings.Replace(sample(c.sample), c.old, c.new, 1))
		if all := strings.Join(got, "\n"); !strings.Contains(all, c.want) || strings.Contains(all, "SECRET") || len(got) > 1 {
			t.Errorf("%s without %q: %q, want %q", c.sample, c.old, got, c.want)
		}
	}
}

func TestEachMessageCanBeReadByItself(t *testing.T) {
	var got []string
	for _, name := range sampleNames {
		for u, err := range edi.Walk(strings.NewReader(sample(name)), 1<<20) {
			if testenv.Check(t, err); u.Fault != nil {
				t.Errorf("%s: %v", name, u.Fault)
			} else if u.IsMessage() {
				facts := map[string]string{}
				for name, value := range u.Facts() {
					facts[name] = value
				}
				got = append(got, strings.Join([]string{facts["sender"], facts["interchange"], facts["group"], facts["type"], facts["message"]}, " "))
				if wrong := faults(u.Alone()); wrong != nil || !strings.Contains(u.Alone(), u.Bare()) || !strings.Contains(sample(name), u.Bare()) {
					t.Errorf("%q: %q", u.Alone(), wrong)
				}
			}
		}
	}
	const want = "LIS   ORU L-1001,LIS F7 B7 ORU 1,LIS F7 B7 ADT 2,4000001000005 41  INVOIC 1,4000001000005 41  INVOIC 2,S 42 7 ORDERS 1," +
		"SPONSOR 000000905 905 834 0001,SPONSOR 000000905 905 834 0002,123456789 000000017 17 835 0001"
	if strings.Join(got, ",") != want {
		t.Errorf("got %q", got)
	}
}

func TestAStreamIsReadInConstantMemory(t *testing.T) {
	const count = 40_000
	r, w := io.Pipe()
	go func() {
		fmt.Fprint(w, "UNB+UNOC:3+S+R+260407:1200+1'")
		for n := range count {
			fmt.Fprintf(w, "UNH+%d+INVOIC:D:96A:UN'FTX+AAI+++%s'UNT+3+%[1]d'", n, strings.Repeat("?'", 100+n%400))
		}
		fmt.Fprintf(w, "UNZ+%d+1'", count)
		w.CloseWithError(nil)
	}()
	before, seen := testenv.LiveHeap(), 0
	for u, err := range edi.Walk(r, 1<<20) {
		if testenv.Check(t, err); u.Fault != nil {
			t.Fatal(u.Fault)
		} else if seen++; seen == count && testenv.LiveHeap()-before > 1<<20 {
			t.Errorf("%d bytes are held after 25 MB", testenv.LiveHeap()-before)
		}
	}
	if seen != count+1 {
		t.Errorf("%d units", seen)
	}
}

// answer acknowledges a text, and refuses the messages that have a word.
func answer(text, word, x12Type string) (string, error) {
	var verdicts []*edi.Verdict
	for u, err := range edi.Walk(strings.NewReader(text), 1<<20) {
		if err != nil {
			return "", err
		}
		v := edi.VerdictOn(u)
		if verdicts = append(verdicts, v); word != "" && strings.Contains(u.Bare(), word) {
			v.Reason = "not | wanted"
		}
	}
	return edi.Acknowledge(verdicts, x12Type, noon)
}

var generated = regexp.MustCompile(`\b[1-9]\d{8}\b|[A-Z2-7]{20}`)

func TestAnAcknowledgementAcceptsOrRejectsEachMessage(t *testing.T) {
	for _, c := range []struct{ sample, old, new, refuse, kind, want string }{
		{"result.hl7", "", "", "6.8", "", "MSH|^~\\&|EMR|NORTH|LIS|CENTRAL|20260408120000+0000||ACK^R01^ACK|N|P|2.5.1\rMSA|AE|L-1001|not \\F\\ wanted\r"},
		{"batch.hl7", "", "", "ADT", "", "MSA#AA#1\rMSH#$*@%#EMR#B#LIS#A#20260408120000+0000##ACK$A01#N#P#2.3\rMSA#AE#2#not | wanted\rBTS#2\rFTS#1\r"},
		{"batch.hl7", "BTS#2", "BTS#3", "", "", "MSA#AR#1#BTS-1 counts 3 messages"},
		{"invoices.edi", "", "", "F-119", "", "UNA:+.? '\nUNB+UNOC:3+4000002000004:14+4000001000005:14+260408:1200+N'\nUNH+1+CONTRL:D:3:UN'\nUCI+41+4000001000005:14+4000002000004:14+7'\n" +
			"UCM+1+INVOIC:D:96A:UN+7'\nUCM+2+INVOIC:D:96A:UN+4+18'\nUNT+5+1'\nUNZ+1+N'\n"},
		{"invoices.edi", "UNT+11", "UNT+12", "", "", "UCM+1+INVOIC:D:96A:UN+4+29'\nUCM+2+INVOIC:D:96A:UN+7'"},
		{"invoices.edi", "UNZ+2+41", "UNZ+2+40", "", "", ":14+4+28'\nUNT+3+1'"},
		{"groups.edi", "", "", "", "", "|20260408;1200|N~UNH|1|CONTRL;4;1;UN~UCI|42|S|R|7~UCF|7|S1|R1|7~UCM|1|ORDERS;D;01B;UN|7~UNT|5|1~"},
		{"enrolments.x12", "", "", "M2", "", "GS*FA*PAYER1*SPONSOR1*20260408*1200*N*X*005010X231A1~\nST*999*0001*005010X231A1~\nAK1*BE*905*005010X220A1~\n" +
			"AK2*834*0001*005010X220A1~\nIK5*A~\nAK2*834*0002*005010X220A1~\nIK5*R*5~\nAK9*P*2*2*1~\nSE*8*0001~\nGE*1*N~\nIEA*1*N~\n"},
		{"enrolments.x12", "SE*8*0001", "SE*9*0001", "", "997", "ST*997*0001~\nAK1*BE*905~\nAK2*834*0001~\nAK5*R*4~"},
		{"enrolments.x12", "GE*2", "GE*3", "", "", "X220A1~\nAK9*R*3*2*0*5~"},
		{"enrolments.x12", "IEA*1*000000905", "IEA*1*000000906", "", "", "*T*:~\nTA1*000000905*260407*1200*R*001~\nIEA*0*N~"},
		{"payment.x12", "", "", "", "", "|260408|1200|U|00401|N|0|P|>\nGS|FA|BUYER|SELLER|20260408|1200|N|X|004010\nST|997|0001\nAK1|HP|17\nAK2|835|0001\nAK5|A\nAK9|A|1|1|1\n"},
	} {
		got, err := answer(strings.Replace(sample(c.sample), c.old, c.new, 1), c.refuse, c.kind)
		if !strings.Contains(generated.ReplaceAllString(got, "N"), c.want) || err != nil || faults(got) != nil {
			t.Errorf("%v %q\n got %q\nwant %q", err, faults(got), got, c.want)
		}
		if again, err := answer(got, "", ""); again != "" || err != nil {
			t.Errorf("an answer is answered with %q, %v", again, err)
		}
	}
}

func TestANewEnvelopeHasRightCountsAndNumbers(t *testing.T) {
	e := edi.Envelope{Sender: "US:14", Receiver: "THEM", ControlNumber: "7", Test: true}
	got, err := e.Wrap(edi.EDIFACT, []string{"UNH+1+ORDERS:D:96A:UN'BGM+220'", "UNH+1+ORDERS:D:96A:UN'BGM+220'DTM+1'UNT+9+9'"}, noon)
	if want := "UNA:+.? 'UNB+UNOC:3+US:14+THEM+260408:1200+7++++++1'UNH+1+ORDERS:D:96A:UN'BGM+220'UNT+3+1'UNH+0001+ORDERS:D:96A:UN'BGM+220'DTM+1'UNT+4+0001'UNZ+2+7'"; got != want {
		t.Errorf("%v\n got %q\nwant %q", err, got, want)
	}
	if _, err = e.Wrap(edi.X12, []string{"ST*810*1~BIG*1~"}, noon); err == nil || !strings.Contains(err.Error(), "give groupType") {
		t.Errorf("with no version: %v", err)
	}
	e.Version = "004010"
	got, err = e.Wrap(edi.X12, []string{"ST*810*1~BIG*1~ST*850*2~BEG*1~"}, noon)
	if want := "ISA*00*          *00*          *14*US             *ZZ*THEM           *260408*1200*U*00401*000000007*0*T*:~GS*IN*US*THEM*20260408*1200*7*X*004010~" +
		"ST*810*1~BIG*1~SE*3*1~GE*1*7~GS*PO*US*THEM*20260408*1200*8*X*004010~ST*850*2~BEG*1~SE*3*2~GE*1*8~IEA*2*000000007~"; got != want {
		t.Errorf("%v\n got %q\nwant %q", err, got, want)
	}
	if _, err = e.Wrap(edi.X12, []string{sample("payment.x12"), sample("enrolments.x12")}, noon); err == nil || !strings.Contains(err.Error(), "other separators") {
		t.Errorf("with two syntaxes: %v", err)
	}
}
