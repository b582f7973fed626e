package redact

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sakia-go/sakia/processors/redact/internal/detect"
)

// guideByNames is the guide for JSON, XML, CSV and headers. It hands what it recognises as FHIR, CDA
// or an invoice to that format's guide, at any depth. For the rest it goes by a vocabulary, if one
// applies, and by each field's name, its neighbours and its value.
func guideByNames(t *tree) {
	in := t.topSetting()
	for i := range t.children(root) {
		switch n := &t.nodes[i]; {
		case n.kind == remark && !t.isXML():
			t.maskProse(i) // a table's title
		case n.kind == list:
			for element := range t.children(i) {
				t.beginRecord(element)
				t.byName(element, field{}, in)
			}
		default:
			t.beginRecord(i)
			t.byName(i, t.lookUpField(t.name(i)), in)
		}
	}
}

// A setting is what the enclosing objects say of a field.
type setting struct {
	party       party
	companyBuys bool
	// vocabulary is as in a node. complete says that the fields which it does not list are business values.
	vocabulary uint8
	complete   bool
}

// byName handles node i, whose name, or whose array's name, means f.
func (t *tree) byName(i int32, f field, in setting) {
	n := &t.nodes[i]
	if n.kind == remark || n.kind == literal || n.settled() || n.kind == group && t.byStandard(i) {
		return
	}
	if n.kind == group && t.isXML() {
		f, in = t.enter(i, f, in)
	}
	n.vocabulary, in.complete = in.vocabulary, in.complete && f.signs&extensionName == 0
	about := cmp.Or(f.party, in.party)
	switch {
	case about == payer && t.profile == ProfilePHI, in.companyBuys && (f.party == payer || f.party == buyer || f.party == recipient):
		about = trader
	case about == payer:
		about = buyer
	}
	if t.takeOut(i, f, about) {
		return
	}
	switch n.kind {
	case list:
		for element := range t.children(i) {
			t.byName(element, f, in)
		}
	case group, segment:
		in.party = about
		t.members(i, f, in)
	default:
		t.leaf(i, f, about)
	}
}

func (t *tree) byStandard(i int32) bool {
	switch name := t.name(i); {
	case !t.isXML():
		resourceType := t.value(t.child(i, "resourceType"))
		if resourceType == "" || resourceType[0] < 'A' || resourceType[0] > 'Z' {
			return false
		}
		t.fhirResource(i, resourceType)
	case t.declares(i, "http://hl7.org/fhir") && name[0] <= 'Z':
		t.fhirFromXML(i)
		t.fhirResource(i, name)
	case t.isCDA(i):
		t.cda(i, false)
	case t.declares(i, "urn:oasis:names:specification:ubl") && t.child(i, "ID") != nowhere, strings.HasPrefix(name, "CrossIndustry"):
		t.invoice(i)
	default:
		return false
	}
	return true
}

// takeOut handles the fields that are personal as a whole, and reports whether i is one.
func (t *tree) takeOut(i int32, f field, about party) bool {
	if f.meaning == unknownField || f.meaning > noteField || !f.sure() && !t.confirms(i, f.meaning) {
		return false
	}
	phi, private := t.profile == ProfilePHI, about >= buyer
	switch m := f.meaning; {
	case m == personsName && f.party != thing && (about != thing || !f.weak() || t.bearerOf(t.first(i)) == detect.Person), m == anyName && t.namesSomebody(i, f, about):
		t.remove(i, personName)
	case (m == streetField || m == townField) && (private && about != staff || phi && about != company && about != trader),
		m == streetField && about <= paper && t.hasStreet(i):
		t.remove(i, address)
	case m == contactField:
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
		t.patientID(t.identifying(i))
	case m == anyID && private && about != staff:
		t.pseudonymise(t.identifying(i), identifier)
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

// confirms reports whether a value fits what a lesser word of its name means, as in mobileApp or telPrivate.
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

// namesSomebody reports whether a name that could be anybody's or anything's is a person's.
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

// hasStreet tells a postal address from that of a server or a wallet.
func (t *tree) hasStreet(i int32) bool {
	value := t.textOf(i)
	return value == nowhere || strings.Contains(t.value(value), " ")
}

func (t *tree) isPersonsTaxNumber(i int32, about party) bool {
	value := t.value(t.textOf(i))
	return t.isPersonalNumber(value, t.nodes[i].vocabulary) || about >= buyer && about != staff && isCompanyNumber(value)
}

// identifying returns the part of an identifier that is its value, and not its system or type.
func (t *tree) identifying(i int32) int32 {
	for _, name := range [...]string{"value", "number"} {
		if value := t.child(i, name); value != nowhere {
			return value
		}
	}
	return i
}

func (t *tree) members(i int32, f field, in setting) {
	if only := i + 1; t.nodes[i].next == only+1 && t.name(only) == "" && t.isXML() { // an element with nothing but text
		t.byName(only, f, in)
		return
	}
	var e evidence
	base, depth, hasValue := len(t.stack), 0, false
	if f.party >= trader {
		depth = partyDepth
	}
	for member := range t.children(i) {
		mf := t.fieldOf(member, in)
		t.stack, hasValue = append(t.stack, mf), hasValue || mf.meaning == resultField || mf.meaning == anyID && mf.exact() || t.nodes[member].nameEnd == 0
		t.weigh(&e, member, mf, in, depth)
	}
	var pair field
	if hasValue && t.nodes[i].kind == group {
		pair = t.pairedField(i)
	}
	if f.meaning == labelField || f.meaning == resultField && f.whole() && !e.named && !e.contact || f.meaning == codeField {
		in.party = thing
	} else if in.party == paper {
		in.party = nobody
	}
	// What the members show holds for all below a party. Of any other object, it holds for its name and address alone.
	whose := in.party
	if f.party != company {
		whose = e.judge(in.party)
	}
	if f.party >= trader || e.mark != nobody && in.party == nobody {
		in.party = whose
	}
	e.buyerIsCompany = e.buyerIsCompany || e.buyer != root && e.buyerSide > 1 && t.isCompany(e.buyer, in)
	in.companyBuys = in.companyBuys || e.buyerIsCompany && (whose < buyer || f.party == nobody)
	isXML := t.isXML()
	for member, k := i+1, base; member < t.nodes[i].next; member, k = t.nodes[member].next, k+1 {
		mf, inner := t.stack[k], in
		switch {
		case isXML && t.nodes[member].nameEnd == 0: // the text of an element
			mf = cmp.Or(pair, f)
		case mf.meaning == resultField, mf.meaning == anyID && mf.exact() && (pair.meaning == nationalID || pair.meaning == taxNumber):
			mf = cmp.Or(pair, mf)
		}
		if !isXML && t.nodes[i].kind == group && t.dropPersonalKey(member, t.name(member)) {
			continue
		}
		switch m := mf.meaning; {
		case m == anyName && mf.exact(), m == personsName, m == taxNumber && whose == company, m == streetField, m == townField:
			inner.party = whose
		case m == namePart && whose >= buyer:
			mf.meaning, mf.signs = personsName, 0
		case m == anyID && mf.exact() && t.profile == ProfilePHI && e.personal && !e.patientsID: // a row of a table of patients
			inner.party = max(in.party, person)
		}
		t.byName(member, mf, inner)
	}
	t.stack = t.stack[:base]
}

// dropPersonalKey removes a member of a map that is keyed by e-mail address, say, and reports whether it is one.
func (t *tree) dropPersonalKey(member int32, name string) bool {
	found := t.findAll(name, fixed)
	if len(found) > 0 {
		t.drop(member, found[0].rule)
	}
	return len(found) > 0
}

// pairedField reads an object such as {"key": "surname", "value": "Li"}, in which a value is named
// by its neighbour. It returns the zero field unless that name is a personal one.
func (t *tree) pairedField(i int32) field {
	for member := range t.children(i) {
		switch t.name(member) {
		case "key", "name", "field", "label", "type", "tipo":
			if f := t.lookUpField(t.value(member)); (f.meaning.isPersonal() || f.meaning == anyID || f.meaning == taxNumber) && (f.whole() || f.party >= buyer) {
				return f
			}
		}
	}
	return field{}
}

func (t *tree) leaf(i int32, f field, about party) {
	n, value := &t.nodes[i], t.value(i)
	const oldestAge = 89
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
	case m == resultField && isResult(value), m == codeField && f.sure() && !strings.Contains(value, " "), m == taxNumber && f.sure():
		n.class = fixed
	case about == thing && (m == labelField || m == proseField && t.dropsProse && strings.Count(value, " ") < 2):
		t.thingName(i)
	case m == noteField, m == proseField, m == partyField && f.weak():
		t.maskProse(i)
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

// partyValue handles a field such as "patient" that holds an ID or a name, and reports whether it does.
func (t *tree) partyValue(i int32, value string, f field, about party) bool {
	sure := f.exact() && about != recipient && !f.weak() || about == patient && f.whole() && !f.weak()
	isID := countDigits(value) > 0 && !strings.Contains(value, " ")
	if isAnyDate(value) || isResult(value) && !isID {
		return sure
	}
	switch bearer := t.bearerOf(value); {
	case isID && !sure && (!f.weak() || strings.Count(value, "/") > 1 || strings.Contains(value, ".")):
		return false
	case isID && about == patient:
		t.patientID(i)
	case isID && about != staff:
		t.pseudonymise(i, identifier)
	case isID:
	case bearer == detect.Organisation && about < person:
		t.firmName(i)
	case bearer == detect.Person && isCapitalised(value), sure && (bearer != detect.Nobody || about != staff), !f.weak() && (bearer == detect.Anybody || bearer == detect.Somebody) && isCapitalised(value):
		t.remove(i, personName)
	default:
		return false
	}
	return true
}

// isCapitalised reports whether text is several words that start and end as a name does.
func isCapitalised(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	last, _ := utf8.DecodeRuneInString(text[strings.LastIndexByte(text, ' ')+1:])
	return strings.Contains(text, " ") && unicode.IsUpper(first) && unicode.IsUpper(last)
}
