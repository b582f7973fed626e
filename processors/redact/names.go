package redact

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// guideByNames is the guide for JSON, XML, CSV and headers. It hands what it recognises as FHIR, CDA
// or an invoice to that format's guide, at any depth, and goes by the fields' names for the rest.
func guideByNames(t *tree) {
	for i := range t.children(root) {
		switch n := &t.nodes[i]; {
		case n.kind == remark && !t.isXML():
			t.maskProse(i) // a table's title
		case n.kind == list:
			for element := range t.children(i) {
				t.beginRecord(element)
				t.byName(element, field{}, setting{})
			}
		default:
			t.beginRecord(i)
			t.byName(i, t.lookUpField(t.name(i)), setting{})
		}
	}
}

// A setting is what the enclosing objects say of a field.
type setting struct {
	party       party
	companyBuys bool
}

// byName handles node i, whose name, or whose array's name, means f.
func (t *tree) byName(i int32, f field, in setting) {
	n := &t.nodes[i]
	if n.kind == remark || n.kind == literal || n.settled() || n.kind == group && t.byStandard(i) {
		return
	}
	about := cmp.Or(f.party, in.party)
	if in.companyBuys && (about == buyer || about == recipient) {
		about = company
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
	case name == "ClinicalDocument" || t.declares(i, "urn:hl7-org:v3") && t.nodes[i].parent == root:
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
	phi, private := t.profile == ProfilePHI, about >= buyer
	switch m := f.meaning; {
	case m == personsName && about != thing, m == anyName && (private || phi && about == nobody && f.exact):
		t.remove(i, personName)
	case m == addressPart && (private && about != staff || phi && about != company):
		t.remove(i, address)
	case m == contactField:
		t.remove(i, contact)
	case m == accountField:
		t.remove(i, account)
	case m == secretField:
		t.remove(i, detail)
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
	case m == noteField && phi:
		t.prose(i)
	default:
		return false
	}
	return true
}

// identifying returns the part of an identifier that is its value, and not its system or type.
func (t *tree) identifying(i int32) int32 {
	if value := t.child(i, "value"); value != nowhere {
		return value
	}
	return i
}

func (t *tree) members(i int32, f field, in setting) {
	identified, pair := false, t.pairedField(i)
	for member := range t.children(i) {
		switch mf := t.lookUpField(t.name(member)); {
		case mf.meaning == companyNumber && cmp.Or(mf.party, in.party) != company && t.isCompanyNumber(member),
			mf.party == buyer && mf.meaning == partyField && t.hasCompanyNumber(member):
			in.companyBuys = true
		case mf.party == nobody && mf.meaning != anyName && mf.meaning != addressPart && mf.meaning != anyID && mf.meaning != unknownField && mf.meaning <= birthField:
			identified = true
		}
	}
	if f.meaning == labelField || f.meaning == resultField || f.meaning == codeField {
		in.party = thing
	}
	for member := range t.children(i) {
		name := t.name(member)
		mf, inner := t.lookUpField(name), in
		if name == "" { // the text of an XML element
			mf = cmp.Or(pair, f)
		} else if mf.meaning == resultField && pair.meaning != unknownField {
			mf = pair
		} else if _, r := t.scrub(name, fixed, masked); r != nil && !t.isXML() && t.nodes[i].kind == group {
			t.drop(member, r) // a map keyed by e-mail address, say
			continue
		}
		// A name or an address beside a phone number or a birth date is a person's. An ID may be the row's.
		if identified && in.party == nobody && !in.companyBuys && (mf.meaning == anyName && mf.exact || mf.meaning == addressPart) {
			inner.party = person
		}
		t.byName(member, mf, inner)
	}
}

// pairedField reads an object such as {"key": "surname", "value": "Li"}, in which a value is named
// by its neighbour. It returns the zero field unless that name is a personal one.
func (t *tree) pairedField(i int32) field {
	for _, key := range [...]string{"key", "name", "field", "label", "type"} {
		if f := t.lookUpField(t.value(t.child(i, key))); f.meaning != unknownField && f.meaning <= birthField && (f.exact || f.party >= buyer) {
			return f
		}
	}
	return field{}
}

// isCompanyNumber tells a VAT number from a VAT rate or amount, which goes by the same names.
func (t *tree) isCompanyNumber(i int32) bool {
	value := t.first(i)
	return countDigits(value) >= 7 && (!strings.ContainsAny(value, ".,") || isLetter(value[0]))
}

func (t *tree) hasCompanyNumber(i int32) bool {
	for member := range t.children(i) {
		if t.lookUpField(t.name(member)).meaning == companyNumber && t.isCompanyNumber(member) {
			return true
		}
	}
	return false
}

func (t *tree) leaf(i int32, f field, about party) {
	value := t.value(i)
	const oldestAge = 89
	switch m := f.meaning; {
	case t.nodes[i].kind == text && t.readEmbedded(i):
	case isBlob(value):
		t.mask(i, attachment)
	case t.profile == ProfilePHI && len(value) <= 3 && isAgeField(t.name(t.owner(i))):
		if age, _ := strconv.Atoi(value); age > oldestAge {
			t.remove(i, personal)
		}
	case m == partyField && about >= buyer && (f.exact && about != recipient || about == patient || isCapitalised(value)):
		t.partyValue(i, value, about)
	case m == resultField && isResult(value), m == codeField && !strings.Contains(value, " "), m == companyNumber:
		t.nodes[i].class = fixed
	case m == labelField, m == codeField:
		t.label(i)
	case (m == anyName || m == partyField || m == addressPart) && (about == thing || about == company):
		t.label(i)
	case t.nodes[i].kind == text:
		t.unknown(i)
	}
}

// isCapitalised reports whether text is several words that start and end as a name does.
func isCapitalised(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	last, _ := utf8.DecodeRuneInString(text[strings.LastIndexByte(text, ' ')+1:])
	return strings.Contains(text, " ") && unicode.IsUpper(first) && unicode.IsUpper(last)
}

func isAgeField(name string) bool {
	name = plain(name)
	return name == "age" || name == "edad" || name == "alter" || name == "patientage"
}

// partyValue handles a field such as "patient" that holds an ID or a name.
func (t *tree) partyValue(i int32, value string, about party) {
	isID := countDigits(value) > 0 && !strings.Contains(value, " ")
	switch {
	case isAnyDate(value) || isResult(value) && !isID:
	case isID && about == patient:
		t.patientID(i)
	case isID && about != staff:
		t.pseudonymise(i, identifier)
	case !isID:
		t.remove(i, personName)
	}
}
