package redact

import (
	"net/url"
	"strings"

	"github.com/sakia-go/sakia/processors/redact/internal/detect"
)

var (
	// fhirPatientRoles and fhirStaffRoles are the elements whose reference is, or may be, to a person.
	fhirPatientRoles = nameSet("subject patient beneficiary subscriber policyHolder for other target")
	fhirStaffRoles   = nameSet(`actor agent asserter assessor attester authenticator author authorReference collector contributor doctor enterer
		generalPractitioner individual informant informationSource member onBehalfOf operator owner party payor performer practitioner
		prescriber provider receiver recipient recorder referrer reportedReference requestedBy requester requestor responsible
		resultsInterpreter sender source user who`)
)

// refersTo returns the kind of party that a Reference points to. It uses the target's type if the Reference gives one,
// and otherwise the element's name.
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

// display handles a Reference's display text, which describes its target.
func (g fhirGuide) display(i int32) {
	display := g.child(i, "display")
	if display == nowhere || g.child(i, "code") != nowhere {
		return
	}
	to, linked := g.refersTo(i), g.child(i, "reference") != nowhere
	r := personName
	switch {
	case to == staff && g.bearerOf(g.value(display)) == detect.Organisation && !strings.Contains(g.value(display), ",") &&
		!strings.Contains(g.value(g.child(i, "reference")), "Practitioner"):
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

// cutReference returns the type, the ID and the ID's offset in a link such as https://host/Patient/7/_history/2. A
// search URL has a type but no ID.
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

// link replaces the IDs of people in a URL's path and query with their pseudonyms, so that the link still resolves.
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

// publicParameters are the search parameters whose values identify nobody.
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
			// The part before the last | or / is a system or a type, and is kept.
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
