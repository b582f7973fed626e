package redact

import (
	"cmp"
	"strings"
)

// fhirParties maps a resource type to the kind of party that it describes.
var fhirParties = map[string]party{
	"Patient": patient, "RelatedPerson": person, "Person": person, "FamilyMemberHistory": person,
	"Practitioner": staff, "PractitionerRole": staff,
	"Organization": company, "Location": company, "HealthcareService": company, "Endpoint": company, "InsurancePlan": company,
	"Medication": thing, "Substance": thing, "Observation": thing, "ValueSet": thing, "CodeSystem": thing,
}

var (
	// fhirNumbered are the resources whose identifiers Safe Harbor lists: accounts, plans and devices.
	fhirNumbered = nameSet("Account Claim ClaimResponse Coverage Device Encounter EpisodeOfCare ExplanationOfBenefit Invoice")
)

// fhirFromXML gives FHIR XML the shape of FHIR JSON, by making each element's value attribute the element's own value.
func (t *tree) fhirFromXML(resource int32) {
	for i := range t.within(resource) {
		if value := t.child(i, "value"); value != nowhere && t.isAttribute(value) && !t.nodes[value].settled() {
			n, v := &t.nodes[i], &t.nodes[value]
			n.kind, n.start, n.end, n.escaped = text, v.start, v.end, v.escaped
			v.kind, v.nameEnd = literal, v.nameStart
		}
	}
}

// A fhirGuide is the guide for one FHIR resource. It recognises elements by name, since FHIR uses the same names in all
// resource types.
type fhirGuide struct {
	*tree
	resourceType string
	about        party
}

func (t *tree) fhirResource(i int32, resourceType string) {
	g := fhirGuide{t, resourceType, fhirParties[resourceType]}
	if id := t.child(i, "id"); g.about == patient {
		t.patientID(id)
	} else if g.about == person && resourceType != "FamilyMemberHistory" {
		t.pseudonymise(id, identifier)
	}
	g.elements(i, resourceType, true)
}

// elements handles the children of a group. If all of them are removed it removes the group too, because FHIR allows no
// empty elements.
func (g fhirGuide) elements(i int32, name string, top bool) {
	had, left := false, false
	for child := range g.children(i) {
		n := &g.nodes[child]
		if n.kind == remark || n.kind == literal && n.nameEnd == n.nameStart && g.isXML() {
			continue
		}
		if g.nodes[i].kind == list {
			g.element(child, name, g.name(g.owner(g.nodes[i].parent)), top)
		} else {
			g.element(child, strings.TrimPrefix(g.name(child), "_"), name, top) // _birthDate has birthDate's extensions
		}
		// An extension that has only its URL left counts as empty.
		had, left = true, left || n.fate != removed && (g.name(child) != "url" || !strings.HasSuffix(name, "xtension"))
	}
	if had && !left && g.nodes[i].kind != text && g.nodes[i].parent != root {
		g.drop(i, emptied)
	}
}

func (g fhirGuide) element(i int32, name, parent string, top bool) {
	n := &g.nodes[i]
	switch {
	case n.kind == list:
		g.elements(i, name, top)
	case n.settled() || g.personal(i, name, parent, top):
	case n.kind == group:
		g.group(i, name)
	case n.kind == number:
		n.class = fixed
	case n.kind == text:
		if g.primitive(i, name, parent); n.next > i+1 && n.fate != removed {
			g.elements(i, name, false)
		}
	}
}

// personal handles node i if the element is personal as a whole, and reports whether it did.
func (g fhirGuide) personal(i int32, name, parent string, top bool) bool {
	isGroup := g.nodes[i].kind == group
	switch name {
	case "name", "valueHumanName":
		if strings.HasPrefix(g.resourceType, "Medicinal") || strings.HasPrefix(g.resourceType, "Substance") {
			return false // the names of medicines and substances are structured too
		}
		if !isGroup && (g.about < staff || !top) && parent != "agent" && parent != "contact" {
			return false
		}
		g.remove(i, personName)
	case "telecom", "valueContactPoint":
		g.remove(i, contact)
	case "address", "valueAddress", "locationAddress", "position":
		if g.about == company && top && name == "address" || !isGroup && parent != "network" {
			return false
		}
		g.remove(i, address)
	case "birthDate", "bornDate", "deceasedDateTime", "deceasedDate":
		if g.birth(i); isGroup {
			g.drop(i, birthDate)
		}
	case "valueDate", "valueDateTime":
		if g.about < person {
			return false
		}
		g.birth(i)
	case "photo", "data":
		if name == "data" && (isGroup || parent == "valueSampledData") {
			return false
		}
		g.remove(i, attachment)
	case "note", "valueAnnotation":
		g.prose(i)
		return g.dropsProse
	case "text":
		if !isGroup {
			return false
		}
		g.remove(i, freeText) // the narrative repeats the resource as markup, which cannot be redacted reliably
	case "subscriberId", "dependent", "serialNumber", "distinctIdentifier", "carrierHRF", "preAuthRef":
		if isGroup {
			return false
		}
		g.pseudonymise(i, identifier)
	case "carrierAIDC":
		g.remove(i, attachment)
	default:
		return false
	}
	return true
}

func (g fhirGuide) group(i int32, name string) {
	if resourceType := g.value(g.child(i, "resourceType")); resourceType != "" {
		g.fhirResource(i, resourceType)
		return
	}
	switch {
	case g.isXML() && name != "" && name[0] <= 'Z':
		g.fhirResource(i, name)
		return
	case name == "entry" && g.resourceType == "Bundle":
		g.beginRecord(i)
		g.entry(i)
	case name == "identifier" || name == "valueIdentifier":
		about := max(g.about, g.refersTo(g.owner(g.nodes[g.owner(i)].parent)))
		if about == patient {
			g.patientID(g.child(i, "value"))
		} else if about == person || fhirNumbered[g.resourceType] && g.profile == ProfilePHI {
			g.pseudonymise(g.child(i, "value"), identifier)
		}
	case name == "attachment" || name == "presentedForm" || name == "content" && g.child(i, "attachment") == nowhere || strings.HasSuffix(name, "Attachment"):
		g.attachment(i)
	default:
		g.display(i)
	}
	g.elements(i, name, false)
}

// entry learns the UUID in the fullUrl of a person's bundle entry, since other entries may refer to the person by it.
func (g fhirGuide) entry(i int32) {
	resource := g.child(i, "resource")
	resourceType := g.value(g.child(resource, "resourceType"))
	for child := range g.children(resource) {
		if g.isXML() && g.nodes[child].kind == group {
			resourceType = g.name(child)
		}
	}
	if id, ok := strings.CutPrefix(g.value(g.child(i, "fullUrl")), "urn:uuid:"); ok && fhirParties[resourceType] >= person {
		g.setPatient(id)
		g.learnID(id)
	}
}

// attachment removes the members that contain, name or point to a file. It leaves one member in place, because some
// resources require the attachment element.
func (g fhirGuide) attachment(i int32) {
	keepsOne := g.child(i, "contentType") != nowhere
	for _, name := range [...]string{"title", "url", "data", "hash"} {
		switch part := g.child(i, name); {
		case part == nowhere || g.nodes[part].settled():
		case keepsOne:
			g.remove(part, attachment)
		default:
			keepsOne = true
			g.setFate(part, replaced, maskedBase64, attachment) // this text is valid in all four members
		}
	}
}

func (g fhirGuide) primitive(i int32, name, parent string) {
	switch name {
	case "resourceType", "system", "status", "code", "unit", "gender", "use", "intent", "method", "contentType", "version", "profile", "valueCode", "comparator", "currency":
		g.nodes[i].class = fixed
	case "reference", "fullUrl", "location", "ifNoneExist", "valueUri", "valueUrl":
		g.link(i, name == "ifNoneExist", fhirPatientRoles[parent])
	case "url":
		if strings.HasSuffix(parent, "xtension") {
			g.nodes[i].class = fixed
		} else {
			g.link(i, false, false)
		}
	case "id":
		g.nodes[i].class = link
	case "display":
	case "name":
		if g.about == company {
			g.firmName(i)
		} else {
			g.thingName(i)
		}
	case "authorString":
		g.mask(i, personName)
	case "text", "title", "category", "interpretation":
		g.label(i)
	case "value":
		if value := g.value(i); !strings.HasSuffix(parent, "dentifier") && isResult(value) {
			g.nodes[i].class = fixed
		} else if strings.Contains(value, " ") {
			g.maskProse(i)
		}
	case "valueString", "valueMarkdown":
		if g.about >= staff {
			g.mask(i, detail) // such as a mother's maiden name
		} else {
			g.result(i)
		}
	case "comment", "description", "conclusion", "patientInstruction", "contentString", "diagnostics", "detail":
		g.maskProse(i)
	default:
		// Senders add members of their own, such as patientName.
		f, value := g.lookUpField(name), g.value(i)
		if (f.meaning.isPersonal() || f.meaning == anyID) && (f.exact() || f.party >= staff) && f.sure() && g.takeOut(i, f, cmp.Or(f.party, company)) {
			return
		}
		switch _, isDate := parseDate(value); {
		case isBlob(value):
			g.remove(i, attachment)
		case isDate:
		case strings.Contains(value, " "):
			if !g.readEmbedded(i, value) {
				g.unknown(i)
			}
		case !f.sure() && value != "true" && value != "false":
			if g.nodes[i].unknown = true; g.masksUnknown {
				g.drop(i, notKnown)
			}
		}
	}
}
