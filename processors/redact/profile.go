package redact

import (
	"strings"

	"github.com/sakia-go/sakia/internal/jsondoc"
)

// A subject is what an object describes. It decides whether a plain "name" or "id" is personal.
type subject uint8

const (
	thing   subject = iota
	company         // its name, address and numbers stay
	staff           // the name goes, and the ID stays, since an audit needs it
	person          // a patient, a relative, a contact or a private buyer
)

type names map[string]bool

func nameSet(list string) names {
	set := names{}
	for name := range strings.FieldsSeq(list) {
		set[name] = true
	}
	return set
}

var (
	personal = nameSet(`firstname lastname middlename surname forename givenname familyname maidenname fullname
		patientname contactname contactperson accountholder cardholder birthdate dateofbirth dob
		email emailaddress mail phone phonenumber telephone mobile fax telecom ipaddress
		ssn socialsecuritynumber nationalid passport passportnumber dni nie
		iban cardnumber creditcard cvv accountnumber attachment attachments photo authorization cookie`)
	ofAPerson     = nameSet(`name display given family address street city postalcode postcode zip zipcode identifier contact`)
	health        = nameSet(`address street postalcode postcode zip zipcode div note notes comment comments presentedform`)
	patientIDs    = nameSet(`patientid patientnumber subjectid mrn medicalrecordnumber nhsnumber memberid subscriberid insurancenumber`)
	companyIDs    = nameSet(`vat vatid vatnumber companyid companynumber registrationnumber cif siret siren`)
	personRoles   = nameSet(`patient patients subject beneficiary subscriber guarantor nextofkin relative contact contacts person user recipient`)
	staffRoles    = nameSet(`practitioner doctor physician nurse author requester requestedby recorder asserter generalpractitioner resultsinterpreter`)
	buyerRoles    = nameSet(`buyer customer client payer billto shipto`)
	companyRoles  = nameSet(`seller supplier vendor company organization organisation`)
	fhirResources = map[string]subject{
		"Patient": person, "RelatedPerson": person, "Person": person, "Practitioner": staff, "PractitionerRole": staff,
	}
)

// plain reduces patient_id, Patient-ID and X-Patient-Id to one name.
func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.TrimPrefix(strings.ToLower(name), "x-"))
}

func (p Profile) decide(name string, in subject) action {
	if p == "" {
		return inspect
	}
	switch name = plain(name); {
	case personal[name], in >= staff && ofAPerson[name]:
		return remove
	case p == ProfilePHI && health[name]:
		return remove
	case p == ProfilePHI && (patientIDs[name] || in == person && name == "id"):
		return pseudonymise
	}
	return inspect
}

// subjectOf tells what an object describes, from what it says of itself and the name it has.
func (p Profile) subjectOf(name string, object jsondoc.Value) subject {
	if resource := object.Get("resourceType"); resource.Kind() == jsondoc.String {
		return fhirResources[resource.Text()]
	}
	if resource, _, ok := cutReference(object.Get("reference").Text()); ok {
		return fhirResources[resource]
	}
	identified := false
	for member := range object.Children() {
		key := plain(member.Key())
		if companyIDs[key] && member.Kind() != jsondoc.Null && member.Text() != "" {
			return company
		}
		identified = identified || personal[key] || patientIDs[key]
	}
	switch name = plain(name); {
	case companyRoles[name]:
		return company
	case personRoles[name], buyerRoles[name]:
		return person
	case staffRoles[name], identified: // an "id" beside a patient's details may be the message's own
		return staff
	}
	return thing
}

// cutReference finds the resource type and the ID in a FHIR reference such as Patient/123.
func cutReference(reference string) (resource, id string, ok bool) {
	reference, _, _ = strings.Cut(reference, "/_history/")
	slash := strings.LastIndexByte(reference, '/')
	if slash < 0 {
		return "", "", false
	}
	resource, id = reference[strings.LastIndexByte(reference[:slash], '/')+1:slash], reference[slash+1:]
	return resource, id, resource != "" && id != "" && 'A' <= resource[0] && resource[0] <= 'Z'
}
