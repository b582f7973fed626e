package redact

import (
	"cmp"
	"net/url"
	"strings"
)

// fhirParties says whom a type of resource is about.
var fhirParties = map[string]party{
	"Patient": patient, "RelatedPerson": person, "Person": person, "FamilyMemberHistory": person,
	"Practitioner": staff, "PractitionerRole": staff,
	"Organization": company, "Location": company, "HealthcareService": company, "Endpoint": company, "InsurancePlan": company,
	"Medication": thing, "Substance": thing, "Observation": thing, "ValueSet": thing, "CodeSystem": thing,
}

var (
	// fhirNumbered are the resources whose identifiers Safe Harbor lists: accounts, plans and devices.
	fhirNumbered = nameSet("Account Claim ClaimResponse Coverage Device Encounter EpisodeOfCare ExplanationOfBenefit Invoice")
	// fhirPatientRoles and fhirStaffRoles are the elements whose reference is, or may be, to a person.
	fhirPatientRoles = nameSet("subject patient beneficiary subscriber policyHolder for other target")
	fhirStaffRoles   = nameSet(`actor agent asserter assessor attester authenticator author authorReference collector contributor doctor enterer
		generalPractitioner individual informant informationSource member onBehalfOf operator owner party payor performer practitioner
		prescriber provider receiver recipient recorder referrer reportedReference requestedBy requester requestor responsible
		resultsInterpreter sender source user who`)
	organisationWords = nameSet(`lab labs laboratory laboratorio laboratoire labor hospital hopital krankenhaus klinik clinic clinica clinique
		centre center centro pharmacy university department healthcare insurance inc ltd llc gmbh`)
)

// fhirFromXML makes FHIR's XML look like its JSON: an element takes its value attribute as its own.
func (t *tree) fhirFromXML(resource int32) {
	for i := range t.within(resource) {
		if value := t.child(i, "value"); value != nowhere && t.isAttribute(value) && !t.nodes[value].settled() {
			n, v := &t.nodes[i], &t.nodes[value]
			n.kind, n.start, n.end, n.escaped = text, v.start, v.end, v.escaped
			v.kind, v.nameEnd = literal, v.nameStart
		}
	}
}

// A fhirGuide knows elements by their names, which FHIR uses alike in all its resources.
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

// elements handles the children of a group, and removes it if none is left: FHIR has no empty elements.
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
		// An extension's URL is nothing without its value.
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

// personal handles the elements that go as a whole, and reports whether i is one.
func (g fhirGuide) personal(i int32, name, parent string, top bool) bool {
	isGroup := g.nodes[i].kind == group
	switch name {
	case "name", "valueHumanName":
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
		return g.profile == ProfilePHI
	case "text":
		if !isGroup {
			return false
		}
		g.remove(i, freeText) // narrative repeats the resource in markup, which cannot be followed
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

// entry handles the UUID by which a bundle's other entries may know a person.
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

// attachment takes out what holds, names or points to a file. Something is left, since some
// resources must have the element.
func (g fhirGuide) attachment(i int32) {
	keepsOne := g.child(i, "contentType") != nowhere
	for _, name := range [...]string{"title", "url", "data", "hash"} {
		switch part := g.child(i, name); {
		case part == nowhere || g.nodes[part].settled():
		case keepsOne:
			g.remove(part, attachment)
		default:
			keepsOne = true
			g.setFate(part, replaced, "Kioq", attachment) // *** in base64, and valid in all four
		}
	}
}

// refersTo tells whom a Reference is to: by its target's type if it gives one, or else by its role.
func (g fhirGuide) refersTo(i int32) party {
	resourceType, _, _ := cutReference(g.value(g.child(i, "reference")))
	if resourceType == "" {
		resourceType = g.value(g.child(i, "type"))
	}
	switch role := g.name(g.owner(i)); {
	case resourceType != "" && resourceType[0] <= 'Z':
		return fhirParties[resourceType]
	case fhirPatientRoles[role]:
		return patient
	case fhirStaffRoles[role]:
		return staff
	}
	return nobody
}

// display handles the text that a Reference has for its target.
func (g fhirGuide) display(i int32) {
	display := g.child(i, "display")
	if display == nowhere || g.child(i, "code") != nowhere {
		return
	}
	to, linked := g.refersTo(i), g.child(i, "reference") != nowhere
	r := personName
	switch {
	case to == staff && namesOrganisation(g.value(display)) && !strings.Contains(g.value(g.child(i, "reference")), "Practitioner"):
		return
	case to == nobody && linked && g.profile == ProfilePHI:
		r = freeText // such as "Ana's second visit"
	case to < staff:
		return
	}
	if linked || g.child(i, "identifier") != nowhere {
		g.remove(display, r)
	} else {
		g.mask(display, r)
	}
}

func namesOrganisation(display string) bool {
	words := strings.Fields(display)
	for _, w := range words {
		if organisationWords[plain(w)] {
			return !isTitle(plain(words[0])) && !strings.Contains(display, ",")
		}
	}
	return false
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
	case "text", "title", "name", "category", "interpretation":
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
	case "comment", "description", "conclusion", "patientInstruction", "authorString", "contentString", "diagnostics", "detail":
		g.maskProse(i)
	default:
		// Senders add members of their own, such as patientName.
		if f := g.lookUpField(name); f.meaning <= birthField && (f.exact || f.party >= staff) && g.takeOut(i, f, cmp.Or(f.party, company)) {
			return
		}
		if value := g.value(i); strings.Contains(value, " ") && !g.readEmbedded(i) {
			g.unknown(i)
		} else if isBlob(value) {
			g.remove(i, attachment)
		}
	}
}

// cutReference finds the type and the ID in a link such as https://host/Patient/7/_history/2, and
// returns where the ID starts. A search has a type and no ID.
func cutReference(reference string) (resourceType, id string, at int) {
	path, _, _ := strings.Cut(reference, "?")
	for rest := path; rest != ""; {
		part, after, _ := strings.Cut(rest, "/")
		if part != "" && 'A' <= part[0] && part[0] <= 'Z' && !strings.ContainsAny(part, ".:-") {
			if id, _, _ = strings.Cut(after, "/"); strings.HasPrefix(id, "$") || strings.HasPrefix(id, "_") {
				id = ""
			}
			if resourceType, at = part, len(path)-len(after); fhirParties[part] >= person {
				break
			}
		}
		rest = after
	}
	return resourceType, id, at
}

// link pseudonymises the people in a URL, in its path and its search, so that it still resolves.
func (g fhirGuide) link(i int32, isSearch, toPatient bool) {
	original := g.value(i)
	g.nodes[i].class = link
	path, search, found := strings.Cut(original, "?")
	if isSearch && !found {
		path, search = "", original
	}
	resourceType, id, at := cutReference(path)
	if local, ok := strings.CutPrefix(path, "urn:uuid:"); ok && toPatient {
		resourceType, id, at = "Patient", local, len("urn:uuid:")
	} else if strings.HasPrefix(path, "#") && g.containsPerson(i, path[1:]) {
		resourceType, id, at = "Person", path[1:], 1
	}
	if about := fhirParties[resourceType]; id != "" && about >= person && resourceType != "FamilyMemberHistory" {
		if about == patient {
			g.setPatient(id)
		}
		path = path[:at] + g.learnID(id) + path[at+len(id):]
	}
	if about := fhirParties[resourceType]; search != "" && about != company && about != staff {
		search = g.search(search)
	}
	if found {
		path += "?"
	}
	if changed := path + search; changed != original {
		g.setFate(i, replaced, changed, identifier)
	}
}

// containsPerson reports whether the resource around node i contains a person with the given ID.
func (g fhirGuide) containsPerson(i int32, id string) bool {
	for ; i > root; i = g.nodes[i].parent {
		if g.nodes[i].kind == list {
			continue
		}
		for child := range g.children(i) {
			if g.name(child) != "contained" {
				continue
			}
			for resource := range g.children(child) {
				if g.value(g.child(resource, "id")) == id {
					return fhirParties[g.name(resource)+g.value(g.child(resource, "resourceType"))] >= person
				}
			}
		}
		if g.name(i) == "resource" {
			break
		}
	}
	return false
}

// publicParameters are the search parameters that say nothing of anybody.
var publicParameters = nameSet("code status category gender date type")

func (g fhirGuide) search(query string) string {
	parameters := strings.Split(query, "&")
	for n, parameter := range parameters {
		name, value, _ := strings.Cut(parameter, "=")
		if value == "" || publicParameters[name] || strings.HasPrefix(name, "_") && name != "_id" && name != "_content" && name != "_text" {
			continue
		}
		alternatives := strings.Split(value, ",")
		for k, token := range alternatives {
			// What comes before the last bar or slash is a system or a type.
			at := strings.LastIndexAny(token, "|/") + 1
			for _, encoded := range [...]string{"%7C", "%2F"} {
				if found := strings.LastIndex(strings.ToUpper(token), encoded); found >= at && found+3 <= len(token) {
					at = found + 3
				}
			}
			if id, err := url.QueryUnescape(token[at:]); err != nil {
				alternatives[k] = token[:at] + g.pseudonym(token[at:])
			} else if id != "" {
				alternatives[k] = token[:at] + g.learnID(id)
			}
		}
		parameters[n] = name + "=" + strings.Join(alternatives, ",")
	}
	return strings.Join(parameters, "&")
}
