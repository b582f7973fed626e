package redact

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sakia-go/sakia/processors/redact/internal/detect"
)

// takeOut redacts node i if the field is personal as a whole, and reports whether the node needs no further handling.
func (t *tree) takeOut(i int32, f field, about party) bool {
	if f.meaning == unknownField || f.meaning > noteField || !f.sure() && !t.confirms(i, f.meaning) {
		return false
	}
	phi, private := t.profile == ProfilePHI, about >= buyer
	switch m := f.meaning; {
	case m == personsName && f.party != thing && (about != thing || !f.weak() || t.bearerOf(t.first(i)) == detect.Person), m == anyName && t.namesSomebody(i, f, about):
		t.remove(i, personName)
	case (m == streetField || m == townField) && (private && about != staff || phi && about != company && about != trader),
		m == streetField && about <= thing && t.hasStreet(i):
		t.remove(i, address)
	case m == contactField && !t.isNested(i):
		t.remove(i, contact)
	case m == secretField:
		t.remove(i, detail)
	case (m == accountField || m == nationalID) && t.vocabularyOf(i) != nil, m == taxNumber && t.isPersonsTaxNumber(i, about):
		t.pseudonymiseNumber(i, m)
	case m == accountField:
		t.remove(i, account)
	case m == nationalID:
		t.values(i, func(j int32) { t.learnValue(t.value(j), learnValue, t.pseudonym(normalID(t.value(j)))) })
		t.drop(i, identifier)
	case m == patientsID && (phi || private), m == anyID && about == patient:
		id := t.identifying(i)
		t.patientID(id)
		return id == i // if only one member was the ID, the others still need handling
	case m == anyID && private && about != staff:
		id := t.identifying(i)
		t.pseudonymise(id, identifier)
		return id == i
	case m == birthField:
		t.birth(i)
	case m == attachmentField && t.nodes[i].kind != number:
		t.remove(i, attachment)
	case m == noteField && t.dropsProse:
		t.prose(i)
	default:
		return false
	}
	return true
}

// confirms reports whether the value of node i fits meaning m. It decides for names whose main word is not known:
// telPrivate contains a phone number, but mobileApp does not.
func (t *tree) confirms(i int32, m meaning) bool {
	value := t.value(t.textOf(i))
	switch m {
	case contactField:
		return strings.Contains(value, "@") || countDigits(value) >= 7 && !isAnyDate(value)
	case personsName, anyName, streetField, townField:
		return t.bearerOf(value) != detect.Nobody && strings.ToLower(value) != value
	case attachmentField, secretField, noteField:
		return false
	}
	return countDigits(value) >= 4 && !isDecimal(value) && (m == birthField || !isAnyDate(value))
}

// namesSomebody reports whether a generic name field contains a person's name, rather than a company's or a thing's.
func (t *tree) namesSomebody(i int32, f field, about party) bool {
	if about >= person && f.whole() {
		return true
	} else if about == thing || about == company {
		return false
	}
	switch t.bearerOf(t.first(i)) {
	case detect.Person:
		return true
	case detect.Organisation:
		return about >= person
	case detect.Somebody:
		if about == nobody && !f.whole() {
			return true
		}
	case detect.Nobody:
		return about >= buyer && t.textOf(i) == nowhere
	}
	return about >= buyer || t.profile == ProfilePHI && about == nobody && f.exact()
}

// isNested reports whether node i contains objects. That distinguishes a whole e-mail message from an e-mail address or
// a phone number that is given in parts.
func (t *tree) isNested(i int32) bool {
	for element := range t.each(i) {
		for member := range t.children(element) {
			if n := &t.nodes[member]; n.kind == group && t.textOf(member) == nowhere && n.next > member+2 {
				return t.vocabularyOf(i) == nil
			}
		}
	}
	return false
}

// hasStreet reports whether node i looks like a postal address, rather than the address of a server or a wallet.
func (t *tree) hasStreet(i int32) bool {
	value := t.textOf(i)
	return value == nowhere || strings.Contains(t.value(value), " ")
}

func (t *tree) isPersonsTaxNumber(i int32, about party) bool {
	value := t.value(t.textOf(i))
	return t.isPersonalNumber(value, t.nodes[i].vocabulary) || about >= buyer && about != staff && isCompanyNumber(value)
}

// identifying returns the member of an identifier that contains its value, as opposed to its system or type. It returns
// i if there is no such member.
func (t *tree) identifying(i int32) int32 {
	for _, name := range [...]string{"value", "number"} {
		if value := t.child(i, name); value != nowhere {
			return value
		}
	}
	return i
}

// leaf handles a single value that takeOut did not treat as personal.
func (t *tree) leaf(i int32, f field, about party) {
	n, value := &t.nodes[i], t.value(i)
	const oldestAge, longNationalID = 89, 15 // a code shorter than 15 may pass as a national ID by chance
	switch m := f.meaning; {
	case n.kind == text && t.readEmbedded(i, value):
	case m == codeField && t.vocabularyOf(i) != nil && !strings.Contains(value, " "):
		n.class = fixed
	case isBlob(value):
		t.hide(i, attachment)
	case m == ageField && len(value) <= 3:
		if age, _ := strconv.Atoi(value); age > oldestAge && t.profile == ProfilePHI {
			t.remove(i, personal)
		}
	case m == partyField && about >= buyer && t.partyValue(i, value, f, about):
	case m == codeField && len(value) >= longNationalID && t.finder.IsPersonalNumber(value):
		t.pseudonymiseNumber(i, nationalID)
	case m == resultField && (n.kind == number || isResult(value) || !f.weak() && isDigits(value)), m == codeField && f.sure() && !strings.Contains(value, " "),
		m == taxNumber && f.sure() && countDigits(value) > 0 && !isAnyDate(value):
		n.class = fixed
	case about == thing && (m == labelField || m == proseField && t.dropsProse && strings.Count(value, " ") < 2):
		t.thingName(i)
	case m == noteField, m == proseField, m == partyField && f.weak():
		t.maskProse(i)
	case m == partyField && about == trader && t.bearerOf(value) == detect.Person:
		t.remove(i, personName)
	case m == businessField:
		t.business(i, value)
	case m == anyName && t.bearerOf(value) == detect.Organisation, (m == anyName || m == partyField && f.whole()) && (about == company || about == trader):
		t.firmName(i)
	case (m == anyName || m == partyField && f.whole() || m == streetField || m == townField) && about >= thing && about <= trader:
		t.thingName(i)
	case m == labelField, m == codeField && f.sure():
		t.label(i)
	case m == timeField && (isAnyDate(value) || isResult(value) || isDigits(value)),
		(m == anyID && f.whole() || (m == anyName || m == partyField) && about == paper) && countDigits(value) > 0 && !strings.Contains(value, " "):
	case about >= buyer && detect.IsCitizenNumber(value):
		t.pseudonymiseNumber(i, nationalID)
	case f.whole() && m != unknownField && m != namePart && t.profile != ProfilePHI:
		t.maskProse(i)
	default:
		t.unknown(i)
	}
}

// partyValue handles a field such as "patient" if its value is an ID or a name, and reports whether it handled the
// field.
func (t *tree) partyValue(i int32, value string, f field, about party) bool {
	sure := f.exact() && about != recipient && !f.weak() || (about == patient || about == staff) && f.whole() && !f.weak()
	isID := countDigits(value) > 0 && !strings.Contains(value, " ")
	if isAnyDate(value) || isResult(value) && !isID {
		return sure
	}
	switch bearer := t.bearerOf(value); {
	case isID && !sure && (!f.weak() || about != patient || strings.Count(value, "/") > 1 || strings.Contains(value, ".")):
		return false
	case isID && about == patient:
		t.patientID(i)
	case isID && about != staff:
		t.pseudonymise(i, identifier)
	case isID:
	case bearer == detect.Organisation && about < person:
		t.firmName(i)
	case bearer == detect.Person && isCapitalised(value), sure && (bearer != detect.Nobody || about != staff),
		!f.weak() && bearer == detect.Anybody && isCapitalised(value), bearer == detect.Somebody:
		t.remove(i, personName)
	default:
		return false
	}
	return true
}

// isCapitalised reports whether text has several words, of which the first and the last start with a capital.
func isCapitalised(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	last, _ := utf8.DecodeRuneInString(text[strings.LastIndexByte(text, ' ')+1:])
	return strings.Contains(text, " ") && unicode.IsUpper(first) && unicode.IsUpper(last)
}
