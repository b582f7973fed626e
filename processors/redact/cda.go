package redact

import (
	"strings"

	"github.com/sakia-go/sakia/internal/pseudonym"
)

var (
	// cdaPrivateRoles are the elements whose id identifies a patient, a relative, a policy or a device.
	cdaPrivateRoles = nameSet("patientRole patient guardian associatedEntity relatedEntity subject relatedSubject participantRole encompassingEncounter specimenRole")
	cdaParts        = nameSet(`structuredBody component section entry recordTarget patientRole author participant performer informant
		act encounter observation organizer procedure substanceAdministration supply`)
	cdaPersons = nameSet("patient subject informationRecipient")
)

// isCDA reports whether element i is a CDA document or a fragment of one. A fragment may have lost its namespace.
func (t *tree) isCDA(i int32, declares bool) bool {
	const near = 16 // how many nodes to search for a sign of CDA
	if name := t.name(i); name == "ClinicalDocument" || declares && t.declares(i, "urn:hl7-org:v3") && (t.nodes[i].parent == root || cdaParts[name]) {
		return true
	} else if name[0] < 'a' || !cdaParts[name] {
		return false
	}
	for j := i + 1; j < min(i+near, t.nodes[i].next); j++ {
		if name := t.name(j); name == "templateId" || t.isAttribute(j) && (name == "classCode" || name == "codeSystem" || name == "root") {
			return true
		}
	}
	return false
}

// cda is the guide for an element of a CDA document. public is set within an organisation or a facility, whose name and
// address are kept.
func (t *tree) cda(i int32, public bool) {
	name, parent := t.name(i), t.name(t.nodes[i].parent)
	public = public && !strings.HasSuffix(name, "Person") || strings.HasSuffix(name, "Organization") || name == "healthCareFacility"
	switch {
	case name == "name" && t.cdaNamesPerson(i, parent):
		t.cdaMask(i, personName)
	case name == "addr" && !public:
		t.cdaMask(i, address)
	case name == "telecom":
		t.cdaMask(i, contact)
	case (name == "birthTime" || name == "deceasedTime") && t.dates == "":
		t.cdaMask(i, birthDate)
	case name == "birthTime" || name == "deceasedTime":
		t.birth(t.child(i, "value"))
	case name == "id" && (cdaPrivateRoles[parent] && !public || t.value(t.child(i, "root")) == usSocialSecurity):
		id := t.child(i, "extension")
		if id == nowhere && pseudonym.IsUUID(t.value(t.child(i, "root"))) {
			id = t.child(i, "root")
		}
		if t.classify(i, fixed); parent == "patientRole" {
			t.setPatient(t.value(id))
		}
		t.pseudonymise(id, identifier)
	case t.value(t.child(i, "representation")) == "B64" || parent == "nonXMLBody" && name == "text" || parent == "observationMedia" && name == "value":
		t.content(i, func(child int32) { t.remove(child, attachment) })
	case name == "text" && parent == "section" && t.dropsProse:
		t.content(i, t.prose)
	default:
		t.cdaChildren(i, name, public)
	}
}

func isCDACode(attribute string) bool {
	switch attribute {
	case "code", "codeSystem", "codeSystemName", "codeSystemVersion", "root", "classCode", "moodCode", "typeCode", "determinerCode", "nullFlavor", "unit", "use", "mediaType":
		return true
	}
	return false
}

const usSocialSecurity = "2.16.840.1.113883.4.1"

func (t *tree) cdaChildren(i int32, name string, public bool) {
	for child := range t.children(i) {
		switch n, attribute := &t.nodes[child], t.name(child); {
		case n.kind == group:
			t.cda(child, public)
		case n.kind != text || n.settled():
		case isCDACode(attribute) || attribute == "extension" && (name == "templateId" || name == "typeId"):
			n.class = fixed
		case attribute == "value" && name == "reference" || attribute == "ID":
			n.class = link
		case attribute == "value" && (strings.HasSuffix(name, "ime") || strings.HasSuffix(t.name(t.nodes[i].parent), "ime")):
			// Not trusted as a result, since it may be a date of death.
		case attribute == "value" && isResult(t.value(child)):
			n.class = fixed
		case attribute != "":
		case public:
			t.firmName(child)
		case name == "name":
			t.thingName(child)
		case name == "title" || name == "originalText":
			t.label(child)
		default:
			t.result(child)
		}
	}
}

func (t *tree) cdaNamesPerson(i int32, parent string) bool {
	if cdaPersons[parent] || strings.HasSuffix(parent, "Person") || t.child(i, "given") != nowhere || t.child(i, "family") != nowhere {
		return true
	}
	// A playingEntity is a substance, a place or a specimen, unless its role says otherwise.
	role := t.nodes[t.nodes[i].parent].parent
	switch t.value(t.child(role, "classCode")) {
	case "MANU", "SDLOC", "SPEC":
		return false
	}
	return parent == "playingEntity" && t.child(t.nodes[i].parent, "code") == nowhere
}

// cdaMask replaces an element with nullFlavor="MSK", CDA's marker for a withheld value. The templates require many of
// these elements, so masking is better than removing them.
func (t *tree) cdaMask(i int32, r *rule) {
	n := &t.nodes[i]
	if t.child(i, "nullFlavor") != nowhere && n.next == i+2 {
		return
	}
	declares := false // whether the element declares a namespace prefix, which rewriting would lose
	for child := range t.children(i) {
		declares = declares || t.nodes[child].envelope
	}
	if t.remove(i, r); n.fate == removed && !declares {
		t.setFate(i, rewritten, t.text[n.from:n.nameEnd]+` nullFlavor="MSK"/>`, r)
	}
}
