package redact

import (
	"cmp"
	"strings"
)

// guideByNames is the guide for JSON, XML, CSV and headers. When it recognises FHIR, CDA or an invoice at any depth, it
// hands that part to the format's own guide. For other fields it uses a vocabulary, if one applies, and the field's
// name, neighbours and value.
func guideByNames(t *tree) {
	in := setting{vocabulary: t.forAll}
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

// A setting is the context that a field inherits from its enclosing objects.
type setting struct {
	party       party
	companyBuys bool
	// vocabulary is encoded like node.vocabulary. complete is set if the fields that the vocabulary does not list are
	// business values.
	vocabulary uint8
	complete   bool
}

// byName handles node i. f is the interpretation of the node's name or, for an array element, of the array's name.
func (t *tree) byName(i int32, f field, in setting) {
	n := &t.nodes[i]
	switch {
	case n.kind == remark || n.kind == literal || n.settled():
		return
	case n.kind == group && !t.isXML():
		if resourceType := t.value(t.child(i, "resourceType")); resourceType != "" && 'A' <= resourceType[0] && resourceType[0] <= 'Z' {
			t.fhirResource(i, resourceType)
			return
		}
	case n.kind == group:
		declares := t.declares(i, "")
		if t.byStandard(i, declares) {
			return
		}
		f, in = t.enter(i, declares, f, in)
	}
	n.vocabulary, in.complete = in.vocabulary, in.complete && f.signs&extensionName == 0
	about := cmp.Or(f.party, in.party)
	switch {
	case about == payer && t.profile == ProfilePHI:
		about = trader
	// A company's purchase is delivered to a company's address. A second buyer in the same document, or a debtor's
	// creditor, is classified by its own fields.
	case in.companyBuys && (f.party == recipient || (f.party == buyer || f.party == payer) && f.meaning != partyField):
		about = trader
	case about == payer:
		about = buyer
	case about == paper && in.party >= person && t.profile == ProfilePHI:
		// The number of a patient's claim or plan identifies the patient.
		about = in.party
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

// byStandard hands element i to the guide for its standard, and reports whether there is such a guide. declares is set
// if the element declares a namespace or a schema.
func (t *tree) byStandard(i int32, declares bool) bool {
	switch name := t.name(i); {
	case declares && t.declares(i, "http://hl7.org/fhir") && name[0] <= 'Z':
		t.fhirFromXML(i)
		t.fhirResource(i, name)
	case t.isCDA(i, declares):
		t.cda(i, false)
	case declares && t.declares(i, "urn:oasis:names:specification:ubl") && t.child(i, "ID") != nowhere, strings.HasPrefix(name, "CrossIndustry"):
		t.invoice(i)
	default:
		return false
	}
	return true
}

// members first gathers evidence from all members of object i about whom the object describes, and then handles each
// member accordingly.
func (t *tree) members(i int32, f field, in setting) {
	if only := i + 1; t.nodes[i].next == only+1 && t.name(only) == "" && t.isXML() { // an element that contains only text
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
		t.stack = append(t.stack, mf)
		hasValue = hasValue || mf.meaning == resultField || mf.isBareNumber() || t.nodes[member].nameEnd == 0
		t.weigh(&e, member, mf, in, depth)
	}
	var pair field
	if hasValue && t.nodes[i].kind == group {
		pair = t.pairedField(i)
	}
	in, whose := t.judgeObject(i, f, &e, in)
	isXML := t.isXML()
	for member, k := i+1, base; member < t.nodes[i].next; member, k = t.nodes[member].next, k+1 {
		mf, inner := t.stack[k], in
		switch {
		case isXML && t.nodes[member].nameEnd == 0: // the text of an element
			mf = cmp.Or(pair, f)
		case mf.meaning == resultField, mf.isBareNumber() && (pair.meaning == nationalID || pair.meaning == taxNumber):
			mf = cmp.Or(pair, mf)
		}
		if !isXML && t.nodes[i].kind == group && t.dropPersonalKey(member, t.name(member)) {
			continue
		}
		switch m := mf.meaning; {
		case m == townField && e.street && whose == nobody: // a town is removed along with its street
			inner.party = buyer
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

// dropPersonalKey removes a member whose name is itself personal data, as in a map keyed by e-mail address. It reports
// whether the name was personal.
func (t *tree) dropPersonalKey(member int32, name string) bool {
	found := t.findAll(name, fixed)
	if len(found) > 0 {
		t.drop(member, found[0].rule)
	}
	return len(found) > 0
}

// isBareNumber reports whether a field has a generic name such as "number" or "code", so that a neighbouring field may
// say what kind of number it is.
func (f field) isBareNumber() bool {
	return (f.meaning == anyID || f.meaning == codeField) && f.exact()
}

// pairedField interprets an object such as {"key": "surname", "value": "Li"}, in which one member names the value of
// another. It returns the zero field unless that name denotes personal data.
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
