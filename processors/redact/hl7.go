package redact

import (
	"strconv"
	"strings"

	"github.com/sakia-go/sakia/internal/edi"
)

// hl7Segments gives the type of each field that needs special handling, by segment, following HL7 v2.3 to v2.8. Each
// entry is a type letter and a field number:
//
//	N name       C staff, by ID and name    L the same, in subcomponents    A address    T phone
//	I identifier P the patient's own ID     B birth or death    X other detail    F free text    K code
//
// The other fields of these segments are codes, times and numbers.
var hl7Segments = hl7Table(`
	MSH X8 K9 K11 K12
	FHS X8 F10
	BHS X8 F10
	BTS F2
	FTS F2
	SFT F5
	UAC X2
	MSA F3
	ERR F7 F8
	EVN C5
	PID P3 I2 I4 I18 I19 I20 I21 N5 N6 N9 B7 B29 A11 X12 X23 T13 T14 T40
	PD1 C4 I10 X14
	ARV F5
	MRG I1 I2 I3 I4 I5 I6 N7
	NK1 N2 N26 N30 A4 A32 T5 T6 T31 T40 T41 X10 X13 X38 I12 I33 I37 B16
	PV1 C7 C8 C9 C17 C52 I5 I19 I50 I54 F53
	PV2 C13 F5 F6 F12
	DB1 I3
	PDA B4 C5 C8
	ACC X3 C7 F8 F9 A11 I13
	GT1 I2 I12 I19 N3 N4 N16 N42 N45 A5 A17 T6 T7 T18 T46 B8 B24 X21 X29 X49 X51 X56
	IN1 I8 I10 I14 I36 I49 N6 N16 T7 A19 A44 B18 X9 X11 X52 C30
	IN2 I1 I2 I6 I8 I10 I25 I26 I61 N7 N9 N22 N40 N49 N52 C3 T50 T53 T58 T63 T64 X13 X46 X69 X70
	IN3 I2 C3 C8 C14 C25 N15 T16 T19
	ORC C10 C11 C12 C19 T14 T23 A24
	OBR K4 C10 C16 C28 T17 L32 L33 L34 L35 F13 F39
	OBX K3 K6 K7 C16 C25
	NTE F3 C5
	SPM F14 I31
	SAC
	TQ1 F10 F11
	TQ2
	AL1 K3
	IAM K3 N14 C18
	DG1 K3 C16
	DRG N12
	PR1 K3 C8 C11 C12
	ROL C4 A11 T12
	PRT C5 I10 A14 T15 I20 I21
	PRD N2 A3 T5
	CTD N2 A3 T5 X7
	STF N3 B6 T10 A11 X15 X22
	RXA K5 K6 C10
	RXO K1 F6 F7 C14 C15
	RXE K2 F7 C13 C14 F21
	RXD K2 F9 C10 F15
	RXG K4 F9
	RXR
	RXC
	FT1 K7 K10 K11 K12 C20 C21 C24
	TXA C5 C9 C10 C11 C22 C23 F16 F21 F25
	SCH C12 C16 C20 T13 T17 T21 A14 A18
	ARQ C15 C19 T16 T20 A17 A21
	RGS
	AIS
	AIG
	AIL
	AIP C3
	RF1 F12
	AUT
	BLG I3
	CTI
	UB1
	UB2
	ABS C1 C5 C8
	PRB K3 F17 F24
	QRD X8
	QRF X5
	QPD X3 X4 X5 X6 X7 X8 X9
	QAK
	RCP`)

func hl7Table(table string) map[string][]byte {
	segments := map[string][]byte{}
	for line := range strings.Lines(strings.TrimSpace(table)) {
		items, types := strings.Fields(line), make([]byte, 80)
		for _, item := range items[1:] {
			position, _ := strconv.Atoi(item[1:])
			types[position] = item[0]
		}
		segments[items[0]] = types
	}
	return segments
}

func isHL7Header(name string) bool { return name == "MSH" || name == "FHS" || name == "BHS" }

func readHL7(t *tree) (func(*tree), error) {
	batches := 0
	last, err := t.addSegments(edi.HL7, func(i int32) string {
		switch name := t.name(i); {
		case name == "MSH" && t.at(i, 9) == nowhere:
			return "MSH ends before its message type"
		case name == "BHS" || name == "FHS":
			batches++
		case name == "BTS" || name == "FTS":
			batches--
		}
		return ""
	})
	if err == nil && (last == "" || batches > 0) {
		err = t.errorAt(len(t.text), "HL7 v2", "it ends before its first message, or before the BTS or FTS segment that closes a batch")
	}
	return guideHL7, err
}

func guideHL7(t *tree) {
	for s := range t.children(root) {
		name := t.name(s)
		types := hl7Segments[name]
		if name == "MSH" || name == "PID" && len(t.records) > 0 && t.records[len(t.records)-1].patient != "" {
			t.beginRecord(s)
		}
		for f := range t.children(s) {
			switch position := int(t.nodes[f].position); {
			case name[0] == 'Z' && t.profile == ProfilePHI:
				t.nodes[f].unknown = !t.nodes[f].pinned
				t.remove(f, freeText)
			case types == nil || position >= len(types):
				t.values(f, t.unknown)
			case name == "OBX" && position == 5:
				t.hl7Observation(f, t.first(t.at(s, 2)))
			default:
				t.hl7Field(f, types[position])
			}
		}
	}
}

func (t *tree) hl7Observation(f int32, valueType string) {
	switch valueType {
	case "CE", "CWE", "CNE", "CF":
		t.hl7Field(f, 'K')
	case "ID", "IS", "DT", "DTM", "TS", "TM", "DR", "MO", "CP":
		t.hl7Field(f, 0)
	case "NM":
		for v := range t.each(f) {
			if isDigits(t.value(v)) { // a count, which is kept however large it is
				t.classify(v, fixed)
			} else {
				t.result(v)
			}
		}
	case "ED", "RP":
		t.remove(f, attachment)
	case "XPN", "PN":
		t.hl7Field(f, 'N')
	case "XCN", "CN":
		t.hl7Field(f, 'C')
	case "XAD", "AD":
		t.hl7Field(f, 'A')
	case "XTN", "TN":
		t.hl7Field(f, 'T')
	case "CX", "CK":
		t.hl7Field(f, 'I')
	default:
		t.result(f)
	}
}

func (t *tree) hl7Field(f int32, fieldType byte) {
	if t.value(f) == `""` { // HL7's null, which tells the receiver to clear the field
		return
	}
	for v := range t.each(f) {
		switch fieldType {
		case 'N':
			t.fields(v, t.learn, personName, 1, 2, 3)
			t.drop(v, personal)
			if n := &t.nodes[v]; n.fate == removed && t.edits[n.edit].rule == personal {
				// PID-5 is required, so leave a mask.
				t.setFate(v, rewritten, t.syntax.mask(), personName)
			}
		case 'C':
			t.hl7Staff(v)
		case 'L':
			t.hl7Staff(t.at(v, 1))
			// Senders often put the name in components instead of subcomponents.
			t.fields(v, t.removeWords, personName, 2, 3, 4)
		case 'A':
			t.fields(v, t.learn, address, 1, 2, 3, 5)
			t.drop(v, address)
		case 'T':
			t.fields(v, t.learn, contact, 1, 4, 7, 12)
			t.drop(v, contact)
		case 'P':
			t.patientID(t.at(v, 1))
		case 'I':
			t.pseudonymise(t.at(v, 1), identifier)
		case 'B':
			t.birth(v)
		case 'X':
			t.learn(t.at(v, 1), detail)
			t.drop(v, detail)
		case 'F':
			t.prose(v)
		case 'K':
			t.classify(t.at(v, 1), fixed)
		default:
			if t.nodes[v].kind == text && strings.Count(t.value(v), " ") > 3 {
				t.prose(v) // a sentence in a field where the standard has a code
			}
		}
	}
}

// hl7Staff keeps a staff member's ID, for audit, and removes the name that follows it.
func (t *tree) hl7Staff(v int32) {
	if id := t.at(v, 1); strings.Contains(t.first(id), " ") || countDigits(t.first(id)) == 0 {
		t.remove(id, personName) // the sender put a name where the ID belongs
	}
	t.fields(v, t.remove, personName, 2, 3, 4)
	t.fields(v, t.remove, personal, 5, 6)
}

// removeWords removes a value unless it is a number or a time.
func (t *tree) removeWords(i int32, r *rule) {
	if countDigits(t.first(i)) == 0 {
		t.remove(i, r)
	}
}
